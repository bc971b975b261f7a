#include "models/sensevoice/sensevoice.h"

#include "models/common/window.h"
#include "models/sensevoice/network.h"
#include "models/sensevoice/recognizer.h"
#include "models/sensevoice/window_layout.h"

namespace voxport::sensevoice {
namespace {

constexpr std::string_view kArchitecture = "SenseVoiceSmall";
constexpr std::string_view kModelType = "sense_voice_ctc";

class SenseVoiceModel : public Model {
 public:
  explicit SenseVoiceModel(const Checkpoint& checkpoint) : checkpoint_(checkpoint), settings_(checkpoint) {}

  ModelFacts facts() const override {
    const Settings& c = settings_;
    return {.config = {{"width", fmt("{}", c.width)},
                       {"heads", fmt("{}", c.heads)},
                       {"feed-forward", fmt("{}", c.hidden)},
                       {"blocks", fmt("{} + {}", c.blocks, c.tp_blocks)},
                       {"memory kernel", fmt("{}", c.kernel)}},
            .front_end = {{"kind", "Kaldi filter bank, 16 kHz, 25 ms every 10 ms"},
                          {"mels", fmt("{}", c.front_end.mels())},
                          {"stacking", fmt("{} frames every {}", c.front_end.stacked, c.front_end.skipped)}},
            .vocabulary_size = c.vocabulary.size(),
            .license = "FunASR Model Open Source License 1.1",
            .credit =
                "SenseVoiceSmall, by FunAudioLLM (Alibaba Group): https://huggingface.co/FunAudioLLM/SenseVoiceSmall"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const Weights weights(checkpoint_);
    std::vector<Graph> graphs = request.layout == kWindowLayout ? window_graphs(window_of(request), weights, settings_)
                                                                : std::vector{sherpa_graph(weights)};
    weights.check_all_used();
    graphs.back().metadata() = metadata();
    return {std::move(graphs), {{"tokens.txt", settings_.vocabulary.token_list()}}};
  }

 private:
  // sherpa-onnx's signature serves as the tuned one too.
  Graph sherpa_graph(const Weights& weights) const {
    Graph graph("model");
    const Dim batch = Dim::named("N");
    const Value x = graph.input("x", DType::f32, {batch, Dim::named("T"), settings_.front_end.width()});
    const Value lengths = graph.input("x_length", DType::i32, {batch});
    const Value language = graph.input("language", DType::i32, {batch});
    const Value text_norm = graph.input("text_norm", DType::i32, {batch});
    graph.output("logits", logits({x, lengths}, language, text_norm, weights, settings_));
    return graph;
  }

  std::map<std::string, std::string> metadata() const {
    const FrontEnd& front_end = settings_.front_end;
    std::map<std::string, std::string> entries = {
        {"model_type", std::string(kModelType)},
        {"version", "2"},
        {"model_author", "iic"},
        {"maintainer", "voxport"},
        {"comment", "iic/SenseVoiceSmall"},
        {"url", "https://huggingface.co/FunAudioLLM/SenseVoiceSmall"},
        {"vocab_size", fmt("{}", settings_.vocabulary.size())},
        {"blank_id", "0"},
        {"lfr_window_size", fmt("{}", front_end.stacked)},
        {"lfr_window_shift", fmt("{}", front_end.skipped)},
        {"normalize_samples", "0"},
        {"neg_mean", join(front_end.shift, ",")},
        {"inv_stddev", join(front_end.scale, ",")},
        {"with_itn", fmt("{}", kWithItn)},
        {"without_itn", fmt("{}", kWithoutItn)},
    };
    for (const auto& [code, row] : kLanguageQueries) entries[fmt("lang_{}", code)] = fmt("{}", row);
    return entries;
  }

  Checkpoint checkpoint_;
  Settings settings_;
};

bool is_checkpoint(const Checkpoint& checkpoint) {
  const Config model = main_config(checkpoint)["model"];
  return model.is_text() && model.text() == kArchitecture;
}

}  // namespace

Family family() {
  return {
      .name = "sensevoice",
      .loader = {kRecognize, load_recognizer},
      .layouts = {{"onnx", "sherpa-onnx", {"sherpa_onnx.OfflineRecognizer.from_sense_voice({model}, {tokens.txt})"}},
                  {"coreml", kWindowLayout}},
      .architectures = {kArchitecture},
      .is_checkpoint = is_checkpoint,
      .open = open_as<SenseVoiceModel>,
      .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "") == kModelType; }};
}

}  // namespace voxport::sensevoice
