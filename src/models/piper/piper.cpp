#include "models/piper/piper.h"

#include <algorithm>
#include <cmath>

#include "base/files/text_file.h"
#include "checkpoint/tensors/onnx_file.h"
#include "formats/onnx/noise.h"
#include "formats/onnx/onnx.h"
#include "models/piper/catalogue.h"
#include "models/piper/files.h"
#include "models/piper/layouts.h"
#include "models/piper/runner.h"
#include "models/piper/synthesizer.h"
#include "models/piper/voice.h"
#include "text/unicode/language.h"

namespace voxport::piper {
namespace {

bool is_voice_graph(const Checkpoint& checkpoint) {
  const std::string name = checkpoint.weights_name();
  return name.ends_with(kOnnxExtension) && checkpoint.has_file(name + ".json");
}

// For sherpa-onnx, which takes one character and one id from each line.
std::string token_list(const Voice& voice) {
  std::string list;
  for (const auto& [symbol, ids] : voice.symbols) {
    if (symbol.size() == 1 && symbol[0] >= U' ' && !ids.empty()) list += fmt("{} {}\n", to_utf8(symbol), ids[0]);
  }
  return list;
}

class PiperModel : public Model {
 public:
  explicit PiperModel(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint),
        json_(checkpoint.text(voice_file_of(checkpoint))),
        voice_(Voice::parse(checkpoint.config(voice_file_of(checkpoint)))) {}

  ModelFacts facts() const override {
    const std::string license = license_in_folder(checkpoint_.weights_files().at(0).parent_path());
    return {
        .config = {{"language", voice_.locale},
                   {"speakers", fmt("{}", voice_.speaker_count)},
                   {"sample rate", fmt("{} Hz", voice_.sample_rate)}},
        .front_end = {{"kind", voice_.espeak_voice.empty() ? "letters" : "espeak-ng's voice " + voice_.espeak_voice}},
        .vocabulary_size = std::ssize(voice_.symbols),
        .license = license.empty() ? kUnstatedLicense : license,
        .credit = "a Piper voice (VITS); its MODEL_CARD names its makers"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const Weights weights = generator_weights(checkpoint_);
    const Settings settings(checkpoint_, weights);
    require(std::max<int64_t>(settings.speakers, 1) == voice_.speaker_count && settings.speakers != 1,
            "its weights are for {} speakers, and its JSON file for {}", std::max<int64_t>(settings.speakers, 1),
            voice_.speaker_count);
    Layout layout{.files = {{kVoiceFile, json_}}};
    if (request.layout == kPiperLayout) {
      layout.graphs = {whole_graph(weights, settings)};
      layout.graphs[0].metadata().merge(sherpa_metadata());
      layout.files["tokens.txt"] = token_list(voice_);
      layout.sidecars[".json"] = json_;
    } else {
      layout.graphs = split_graphs(weights, settings);
    }
    weights.check_all_used();
    return layout;
  }

  // Somebody may have changed the graph and not its weights. Both are given the same number for all their noise.
  void confirm(const Engine& engine) const override {
    if (!is_voice_graph(checkpoint_)) return;
    const std::vector<int64_t> ids = probe_ids();
    std::vector<Tensor> inputs = {Tensor::of<int64_t>(ids, {1, std::ssize(ids)}),
                                  Tensor::of(std::vector<int64_t>{std::ssize(ids)}),
                                  Tensor::of(std::vector{0.6F, 1.1F, 0.7F})};
    if (voice_.speaker_count > 1) inputs.push_back(Tensor::of(std::vector{voice_.speaker_count - 1}));
    inputs.push_back(Tensor::of(std::vector{0.2F}));
    const Tensor wanted =
        load_published_graph(checkpoint_.weights_files().at(0), engine)->run(inputs).at(0).to(DType::f32);
    const Graph rebuilt = layout({.layout = std::string(kPiperLayout)}).graphs.at(0);
    const Tensor found = engine.load_unoptimized(with_noise_as_input(onnx_bytes(rebuilt)))->run(inputs).at(0);
    double signal = 0;
    double noise = 0;
    for (int64_t i = 0; i < std::min(found.count(), wanted.count()); ++i) {
      signal += std::pow(wanted.values<float>()[i], 2);
      noise += std::pow(found.values<float>()[i] - wanted.values<float>()[i], 2);
    }
    require(found.count() == wanted.count() && noise <= 1e-4 * signal, "its graph computes something else than VITS");
  }

 private:
  std::vector<int64_t> probe_ids() const {
    const int64_t known = generator_weights(checkpoint_).size("enc_p.emb.weight", 0);
    std::vector<int64_t> ids = voice_.ids(U"ala mino.").ids;
    for (int64_t& id : ids) id = std::clamp<int64_t>(id, 0, known - 1);
    return ids;
  }

  std::map<std::string, std::string> sherpa_metadata() const {
    return {{"model_type", "vits"},
            {"comment", "piper"},
            {"language", language_name(voice_.language)},
            {"voice", voice_.espeak_voice},
            {"has_espeak", voice_.espeak_voice.empty() ? "0" : "1"},
            {"n_speakers", fmt("{}", voice_.speaker_count)},
            {"sample_rate", fmt("{}", voice_.sample_rate)}};
  }

  Checkpoint checkpoint_;
  std::string json_;
  Voice voice_;
};

}  // namespace

Family family() {
  return {.name = "piper",
          .loader = {kSynthesize, load_synthesizer},
          .layouts = {{"onnx", kPiperLayout, {"piper.PiperVoice.load({model})"}}, {"onnx", "voxport"}},
          .is_checkpoint =
              [](const Checkpoint& checkpoint) {
                return is_voice_graph(checkpoint) || checkpoint.tensors().contains("model_g.enc_p.emb.weight");
              },
          .open = open_as<PiperModel>,
          .published = {.find = find_voice,
                        .advice = "for a Piper voice put NAME.onnx.json beside NAME.onnx",
                        .runs_as_it_is = true},
          .samples_noise = true,
          .list_voices = list_voices};
}

}  // namespace voxport::piper
