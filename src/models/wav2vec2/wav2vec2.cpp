#include "models/wav2vec2/wav2vec2.h"

#include "models/common/optimum.h"
#include "models/common/transformers_files.h"
#include "models/common/window.h"
#include "models/wav2vec2/network.h"
#include "models/wav2vec2/optimum_layout.h"
#include "models/wav2vec2/recognizer.h"

namespace voxport::wav2vec2 {
namespace {

constexpr std::string_view kModelType = "wav2vec2-ctc";

class Wav2Vec2Model : public Model {
 public:
  explicit Wav2Vec2Model(const Checkpoint& checkpoint) : checkpoint_(checkpoint), settings_(checkpoint) {}

  ModelFacts facts() const override {
    const Settings& c = settings_;
    ModelFacts facts{.config = {{"width", fmt("{}", c.width)},
                                {"heads", fmt("{}", c.heads)},
                                {"feed-forward", fmt("{}", c.hidden)},
                                {"layers", fmt("{}", c.layers)},
                                {"norms", c.norm_first ? "before each block" : "after each block"}},
                     .front_end = {{"kind", c.normalize_audio ? "normalised samples, 16 kHz" : "samples, 16 kHz"},
                                   {"convolutions", fmt("{}, with {} norm", c.convolutions.size(),
                                                        c.conv_layer_norm ? "layer" : "group")},
                                   {"hop", fmt("{} samples", c.hop())}},
                     .vocabulary_size = c.vocabulary.size(),
                     .license = "Apache-2.0",
                     .credit = c.model_type == "hubert" ? "HuBERT, by Meta AI" : "wav2vec 2.0, by Meta AI"};
    if (!c.language.empty()) facts.config.emplace_back("language", c.language);
    if (c.adapter_width > 0) {
      facts.config.emplace_back("adapter width", fmt("{}", c.adapter_width));
      facts.license = "CC-BY-NC-4.0";
      facts.credit = "MMS, by Meta AI";
    }
    return facts;
  }

  Layout layout(const LayoutRequest& request) const override {
    const bool windowed = request.layout == kWindowLayout;
    const Weights weights(checkpoint_);
    Layout layout = request.layout == kOptimum
                        ? optimum_layout(request, checkpoint_, weights, settings_)
                        : Layout{{windowed ? window_graph(window_of(request), weights) : onnx_asr_graph(weights)}};
    weights.check_all_used();
    layout.graphs[0].metadata().insert({{"model_type", std::string(kModelType)},
                                        {"vocab_size", fmt("{}", settings_.vocabulary.size())},
                                        {"blank_id", fmt("{}", settings_.blank)},
                                        {"subsampling_factor", fmt("{}", settings_.hop())},
                                        {"receptive_field", fmt("{}", settings_.receptive_field())}});
    if (!settings_.language.empty()) layout.graphs[0].metadata().emplace(kAdapterLanguageKey, settings_.language);
    layout.files["vocab.txt"] = settings_.vocabulary.token_list();
    const std::string config = fmt("{{\"model_type\": \"wav2vec2\", \"subsampling_factor\": {}}}\n", settings_.hop());
    if (!windowed && request.layout != kOptimum) layout.files["config.json"] = config;
    return layout;
  }

 private:
  // onnx-asr's signature serves as the tuned one too.
  Graph onnx_asr_graph(const Weights& weights) const {
    Graph graph("model");
    const Value audio = graph.input("input_values", DType::f32, {Dim::named("N"), Dim::named("S")});
    const Frames result = logits(audio, graph.input("input_lengths", DType::i64, {audio.dim(0)}), weights, settings_);
    graph.output("logprobs", log_softmax(result.values));
    graph.output("output_lengths", result.lengths);
    return graph;
  }

  // The network starts from the samples, so it needs no preprocessor.
  Graph window_graph(int64_t window, const Weights& weights) const {
    Graph graph("model");
    const auto [audio, length] = window_inputs(graph, window);
    const Frames result = logits(audio, length, weights, settings_);
    graph.output("logprobs", log_softmax(result.values));
    graph.output("encoded_length", cast(result.lengths, DType::i32));
    return graph;
  }

  Checkpoint checkpoint_;
  Settings settings_;
};

bool is_checkpoint(const Checkpoint& checkpoint) {
  return has_model_type(checkpoint, "wav2vec2") || has_model_type(checkpoint, "hubert");
}

}  // namespace

Family family() {
  return {.name = "wav2vec2",
          .loader = {kRecognize, load_recognizer},
          // The usual ONNX files follow onnx-asr's names, but it has no loader for them.
          .layouts = {{"onnx", "onnx-asr"},
                      {"onnx",
                       kOptimum,
                       {"optimum.onnxruntime.ORTModelForCTC.from_pretrained({plain_folder})",
                        "optimum.onnxruntime.ORTModelForCTC.from_pretrained({folder}, file_name={model.name})"}},
                      {"openvino", kTunedLayout},
                      {"openvino",
                       kOptimum,
                       {"optimum.intel.OVModelForCTC.from_pretrained({plain_folder})",
                        "optimum.intel.OVModelForCTC.from_pretrained({folder}, file_name={openvino_model.name})"}},
                      {"coreml", kWindowLayout}},
          .architectures = {"wav2vec2", "hubert"},
          .is_checkpoint = is_checkpoint,
          .open = open_as<Wav2Vec2Model>,
          .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "") == kModelType; }};
}

}  // namespace voxport::wav2vec2
