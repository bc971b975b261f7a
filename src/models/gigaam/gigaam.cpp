#include "models/gigaam/gigaam.h"

#include <algorithm>

#include "models/conformer/clients.h"
#include "models/conformer/model.h"
#include "models/conformer/recognizer.h"
#include "models/gigaam/config.h"

namespace voxport::gigaam {
namespace {

using conformer::Network;

// The makers refuse longer clips.
constexpr double kClipSeconds = 25;
constexpr const char* kHome = "https://github.com/salute-developers/GigaAM";

Graph onnx_asr_decoder(const Network& network, std::string name) {
  Graph graph(std::move(name));
  const Value tokens = graph.input("x", DType::i64, {Dim::named("N"), 1});
  const RecurrentStep step =
      network.predict(squeeze(tokens, 1), state_inputs(graph, network, tokens.dim(0), {"h.1", "c.1"}));
  graph.output("dec", unsqueeze(step.output, 1));
  graph.output("h", step.states[0]);
  graph.output("c", step.states[1]);
  return graph;
}

// onnx-asr knows no v1, but finds its files and runs them as v2, which has the same front end.
Layout onnx_asr_layout(const Network& network, bool multilingual) {
  const conformer::Settings& c = network.settings();
  const int version = version_of(c);
  const bool is_ctc = network.head() == conformer::Head::ctc;
  const bool is_e2e = version == 3 && !multilingual && !c.vocabulary.find(" ");
  const std::string series = multilingual && is_ctc ? "multilingual" : fmt("v{}", version);
  const std::string name = fmt("{}{}_{}", series, is_e2e ? "_e2e" : "", is_ctc ? "ctc" : "rnnt");

  Layout layout{.files = {{(is_e2e ? name : series) + "_vocab.txt", conformer::onnx_asr_vocabulary(c.vocabulary)}}};
  std::string limit;
  if (is_ctc) {
    layout.graphs = {ctc_graph(network, {name, "features", "feature_lengths", "log_probs"})};
  } else {
    layout.graphs = {encoder_graph(network, {name + "_encoder", "encoded", "encoded_len", DType::i32}),
                     onnx_asr_decoder(network, name + "_decoder"),
                     whole_joint_graph(network, name + "_joint", {"enc", "dec", "joint"})};
    limit = fmt(R"(, "max_tokens_per_step": {})", network.transducer().max_symbols);
  }
  layout.files["config.json"] = fmt(
      "{{\"model_type\": \"gigaam-{}\", \"version\": \"v{}\", \"features_size\": {}, \"subsampling_factor\": {}{}}}\n",
      replace_all(replace_all(name, "v1", "v2"), "_", "-"), std::max(version, 2), c.front_end.mels(),
      c.encoder.subsampling.factor(), limit);
  return layout;
}

std::unique_ptr<Model> open(const Checkpoint& checkpoint) {
  conformer::Settings settings = read_settings(checkpoint);
  const int version = version_of(settings);
  const bool multilingual = is_multilingual(checkpoint);
  const std::string terms = fmt("{}/blob/main/{}", kHome, version == 1 ? "GigaAM%20License_NC.pdf" : "LICENSE");
  if (version == 1) {
    settings.warnings.push_back(
        fmt("The weights of GigaAM v1 were issued under a non-commercial licence ({}); v2 and v3 are MIT.", terms));
  }
  return make_model(
      checkpoint, std::move(settings),
      {.license = version == 1 ? "GigaAM License NC (non-commercial)" : "MIT",
       .credit = fmt("GigaAM v{}, by SaluteDevices: {}", version, kHome),
       .metadata = {{"is_giga_am", "1"},
                    {"model_author", kHome},
                    {"url", kHome},
                    {"license", terms},
                    {"language", multilingual ? "Multilingual" : "Russian"},
                    {"comment", fmt("v{}", version)}},
       .onnx_asr_layout = [multilingual](const Network& network) { return onnx_asr_layout(network, multilingual); }});
}

}  // namespace

Family family() {
  return {
      .name = "gigaam",
      .loader = {kRecognize,
                 [](const GraphSource& graphs) { return conformer::load_recognizer(graphs, "GigaAM", kClipSeconds); }},
      .layouts = {conformer::for_sherpa_onnx(), conformer::for_onnx_asr(), {"coreml", kWindowLayout}},
      .architectures = {"gigaam*"},
      .is_checkpoint = is_checkpoint,
      .open = open,
      .is_export = [](const Metadata& metadata) { return metadata.text_or("is_giga_am", "") == "1"; }};
}

}  // namespace voxport::gigaam
