#include "models/speecht5/speecht5.h"

#include <array>

#include "formats/openvino/tokenizer.h"
#include "models/common/transformers_files.h"
#include "models/speecht5/layouts.h"
#include "models/speecht5/options.h"
#include "models/speecht5/synthesizer.h"
#include "models/speecht5/voice.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport::speecht5 {
namespace {

// What transformers' tokenizer, processor and model read beside the weights.
constexpr std::array kCopiedFiles = {"config.json",           "generation_config.json",   "added_tokens.json",
                                     "tokenizer_config.json", "preprocessor_config.json", "special_tokens_map.json"};

class SpeechT5Model : public Model {
 public:
  explicit SpeechT5Model(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint),
        settings_(checkpoint.config("config.json")),
        tokenizer_(checkpoint.file(kTokenizerFile)) {
    const int64_t pieces =
        with_context(kTokenizerFile, [&] { return Vocabulary::from_sentencepiece(tokenizer_).size(); });
    require(pieces <= settings_.vocabulary, "{} has {} pieces, and the model only {}; do they belong together?",
            kTokenizerFile, pieces, settings_.vocabulary);
  }

  ModelFacts facts() const override {
    const Settings& c = settings_;
    return {.config = {{"width", fmt("{}", c.width)},
                       {"encoder", describe(c.encoder)},
                       {"decoder", describe(c.decoder)},
                       {"step", fmt("{} frames of {} mels", c.step_frames, c.mels)},
                       {"speaker", fmt("an x-vector of {}", c.speaker_size)}},
            .front_end = {{"kind", "characters, by SentencePiece"}},
            .vocabulary_size = c.vocabulary,
            .license = "MIT",
            .credit = "SpeechT5 and its HiFi-GAN, by Microsoft"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const bool optimum = request.layout == kOptimumLayout;
    const std::string_view prefix = optimum ? kOptimumPrefix : "";
    const Weights weights(checkpoint_);
    const DType memory_type = request.precision == Precision::fp32 ? DType::f32 : DType::f16;
    Layout layout{optimum ? optimum_graphs(weights, settings_) : own_graphs(memory_type, weights, settings_), files()};
    layout.graphs.push_back(postnet_graph(prefix, weights, settings_));
    weights.check_all_used();
    if (request.vocoder) layout.graphs.push_back(vocoder(*request.vocoder, prefix));
    layout.graphs[0].metadata()["architecture"] = kArchitecture;
    if (optimum) layout.files.merge(sentencepiece_ir_files(tokenizer_, settings_.pad_token, settings_.end_token));
    return layout;
  }

 private:
  Graph vocoder(const Checkpoint& checkpoint, std::string_view prefix) const {
    return with_context(fmt("the vocoder {} does not fit", checkpoint.path()), [&] {
      const VocoderSettings settings(checkpoint, settings_.mels, feature_extractor_config(checkpoint_));
      const Weights weights(checkpoint);
      Graph graph = vocoder_graph(prefix, settings_.mels, weights, settings);
      weights.check_all_used();
      return graph;
    });
  }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> files = {
        {std::string(kTokenizerFile), std::string(tokenizer_.view())},
        {"generation_config.json",
         fmt("{{\"eos_token_id\": {}, \"pad_token_id\": {}}}\n", settings_.end_token, settings_.pad_token)}};
    for (const char* name : kCopiedFiles) {
      if (checkpoint_.has_file(name)) files[name] = checkpoint_.text(name);
    }
    return files;
  }

  Checkpoint checkpoint_;
  Settings settings_;
  Bytes tokenizer_;
};

std::vector<ListedVoice> list_voices(std::string_view /*language*/, const SmallFiles& /*files*/) {
  std::vector<ListedVoice> voices;
  for (const std::string& name : speaker_names())
    voices.push_back({.model = "speecht5", .voice = name, .language = "en", .license = "MIT"});
  return voices;
}

}  // namespace

Family family() {
  return {.name = "speecht5",
          .loader = {kSynthesize, load_synthesizer},
          .layouts = {{"openvino",
                       kOptimumLayout,
                       {"optimum.intel.OVModelForTextToSpeechSeq2Seq.from_pretrained({folder})"}},
                      {"onnx", "voxport"}},
          .architectures = {"speecht5"},
          .is_checkpoint = [](const Checkpoint& checkpoint) { return has_model_type(checkpoint, "speecht5"); },
          .open = open_as<SpeechT5Model>,
          .is_export = [](const Metadata& metadata) { return metadata.text_or("architecture", "") == kArchitecture; },
          .usual_vocoder = "microsoft/speecht5_hifigan",
          .vocoder_architectures = {"speecht5_hifigan", "hifigan"},
          .voice_library = kArcticVoices,
          .list_voices = list_voices,
          .options = &option_table()};
}

}  // namespace voxport::speecht5
