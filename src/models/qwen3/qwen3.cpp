#include "models/qwen3/qwen3.h"

#include <algorithm>
#include <array>

#include "models/common/transformers_files.h"
#include "models/qwen3/codec/audio_codec.h"
#include "models/qwen3/codec/codec.h"
#include "models/qwen3/codec/speaker_encoder.h"
#include "models/qwen3/exercise.h"
#include "models/qwen3/layouts.h"
#include "models/qwen3/options.h"
#include "models/qwen3/synthesizer.h"

namespace voxport::qwen3 {
namespace {

constexpr std::string_view kModelType = "qwen3_tts";
constexpr const char* kModelTypeKey = "model_type";
constexpr const char* kLicense = "Apache-2.0";
constexpr const char* kCredit = "Qwen3-TTS, by the Qwen team of Alibaba Cloud";

constexpr std::array kNeededFiles = {"config.json", "vocab.json", "merges.txt"};
constexpr std::array kOptionalFiles = {"generation_config.json", "tokenizer_config.json"};

void append(std::vector<Graph>& graphs, std::vector<Graph> more) {
  std::ranges::move(more, std::back_inserter(graphs));
}

class Qwen3Model : public Model {
 public:
  explicit Qwen3Model(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint), settings_(checkpoint.config("config.json")), codec_(Codec::of_model(checkpoint)) {
    require(codec_.groups() == settings_.groups && codec_.codebook_size() == settings_.predictor.vocabulary,
            "the model makes frames of {} codes below {}, and its codec takes {} below {}; do they belong together?",
            settings_.groups, settings_.predictor.vocabulary, codec_.groups(), codec_.codebook_size());
    const int64_t tokens =
        ByteBpe::from_qwen2(checkpoint.file("vocab.json").view(), checkpoint.file("merges.txt").view()).size();
    require(tokens <= settings_.text_vocabulary,
            "vocab.json has {} tokens, and the model only {}; do they belong together?", tokens,
            settings_.text_vocabulary);
  }

  ModelFacts facts() const override {
    const Settings& c = settings_;
    Facts config = {{"kind", c.name()}, {"talker", describe(c.talker)}, {"code predictor", describe(c.predictor)}};
    std::vector<std::string> languages;
    languages.reserve(c.languages.size());
    for (const auto& [name, id] : c.languages) languages.push_back(name);
    config.emplace_back("languages", join(languages));
    if (!c.presets.empty()) config.emplace_back("voices", join(capabilities_of(c).voices));
    std::ranges::copy(codec_.facts(), std::back_inserter(config));
    return {.config = config,
            .front_end = {{"kind", "Qwen2's byte-level BPE"}},
            .vocabulary_size = c.text_vocabulary,
            .license = kLicense,
            .credit = kCredit};
  }

  Layout layout(const LayoutRequest& request) const override {
    const bool olive = request.layout == kOliveLayout;
    const bool clones = settings_.kind == Kind::base;
    const Weights weights(checkpoint_);
    Layout layout{common_graphs(weights, settings_), files()};
    const DType cache_type = request.precision == Precision::fp32 ? DType::f32 : DType::f16;
    append(layout.graphs,
           olive ? olive_graphs(weights, settings_) : std::vector{tuned_talker(cache_type, weights, settings_)});
    if (clones) {
      layout.graphs.push_back(speaker_encoder_graph(weights["speaker_encoder"],
                                                    checkpoint_.config("config.json")["speaker_encoder_config"]));
    } else {
      // The makers' fine-tuning turns a Base model into a CustomVoice one.
      weights.ignore("speaker_encoder");
    }
    weights.check_all_used();
    append(layout.graphs, codec_.graphs({.one_pass = olive, .encoder = olive || clones}));
    layout.graphs[0].metadata()[kModelTypeKey] = kModelType;
    return layout;
  }

 private:
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> files;
    for (const char* name : kNeededFiles) files[name] = checkpoint_.text(name);
    for (const char* name : kOptionalFiles) {
      if (checkpoint_.has_file(name)) files[name] = checkpoint_.text(name);
    }
    return files;
  }

  Checkpoint checkpoint_;
  Settings settings_;
  Codec codec_;
};

class CodecModel : public Model {
 public:
  explicit CodecModel(const Checkpoint& checkpoint) : codec_(checkpoint) {}

  ModelFacts facts() const override {
    return {.config = codec_.facts(),
            .front_end = {{"kind", "the waveform"}},
            .vocabulary_size = codec_.codebook_size(),
            .license = kLicense,
            .credit = kCredit};
  }

  Layout layout(const LayoutRequest& /*request*/) const override {
    return {codec_.graphs({.one_pass = true, .encoder = true})};
  }

 private:
  Codec codec_;
};

// The presets of the released CustomVoice models. Each speaks all their languages.
std::vector<ListedVoice> list_voices(std::string_view /*language*/, const SmallFiles& /*files*/) {
  std::vector<ListedVoice> voices;
  for (const std::string_view name : split("aiden dylan eric ono_anna ryan serena sohee uncle_fu vivian", ' ')) {
    voices.push_back({.model = "qwen3-tts-0.6b",
                      .voice = std::string(name),
                      .language = "de,en,es,fr,it,ja,ko,pt,ru,zh",
                      .license = kLicense});
  }
  return voices;
}

}  // namespace

Family family() {
  return {.name = "qwen3-tts",
          .loader = {kSynthesize, load_synthesizer},
          .layouts = {{"onnx", kOliveLayout}, {"openvino", kTunedLayout}, {"openvino", kOliveLayout}},
          .architectures = {kModelType},
          .is_checkpoint = [](const Checkpoint& checkpoint) { return has_model_type(checkpoint, kModelType); },
          .open = open_as<Qwen3Model>,
          .is_export = [](const Metadata& metadata) { return metadata.text_or(kModelTypeKey, "") == kModelType; },
          .exercise = exercise,
          .list_voices = list_voices,
          .options = &option_table()};
}

Family codec_family() {
  return {.name = "qwen3-tts-codec",
          .loader = {kEncodeAudio, load_audio_codec},
          .layouts = {{"onnx", kOliveLayout}},
          .architectures = {kCodecModelType},
          .is_checkpoint = [](const Checkpoint& checkpoint) { return has_model_type(checkpoint, kCodecModelType); },
          .open = open_as<CodecModel>};
}

}  // namespace voxport::qwen3
