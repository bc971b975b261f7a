#include "models/parakeet/parakeet.h"

#include "models/conformer/clients.h"
#include "models/conformer/model.h"
#include "models/conformer/nemo_config.h"
#include "models/conformer/recognizer.h"
#include "models/parakeet/transformers_config.h"

namespace voxport::parakeet {
namespace {

using conformer::Network;

constexpr double kClipSeconds = 30;
constexpr const char* kHaasUrl = "https://huggingface.co/third-intelligence/Haas-ja-v1.0";

Config config_of(const Checkpoint& checkpoint) { return conformer::nemo_config(checkpoint, "model_config.yaml"); }

// parakeet-tdt_ctc-0.6b-ja leaves out whole sentences of longer clips, in NeMo too. Its vocabulary is what every
// form of it has, another tool's export and a fine-tune included.
std::optional<double> usual_clip(const Vocabulary& vocabulary) {
  constexpr int64_t kJapanesePieces = 3072;
  constexpr double kJapaneseClipSeconds = 12;
  const bool is_japanese = vocabulary.size() == kJapanesePieces + 1 && vocabulary.find("の");
  return is_japanese ? std::optional(kJapaneseClipSeconds) : std::nullopt;
}

Graph decoder_joint_graph(const Network& network) {
  Graph graph("decoder_joint-model");
  const Dim batch = Dim::named("N");
  const Value frame = graph.input("encoder_outputs", DType::f32, {batch, network.settings().encoder.width, 1});
  const Value tokens = graph.input("targets", DType::i32, {batch, 1});
  const Value lengths = graph.input("target_length", DType::i32, {batch});
  const RecurrentStep step =
      network.predict(squeeze(tokens, 1), state_inputs(graph, network, batch, {"input_states_1", "input_states_2"}));
  graph.output("outputs", whole_joint(network, frame, step.output));
  graph.output("prednet_lengths", lengths);
  graph.output("output_states_1", step.states[0]);
  graph.output("output_states_2", step.states[1]);
  return graph;
}

Layout onnx_asr_layout(const Network& network) {
  const conformer::Settings& c = network.settings();
  Layout layout{.files = {{"vocab.txt", conformer::onnx_asr_vocabulary(c.vocabulary)}}};
  std::string_view kind = "ctc";
  std::string limit;
  if (network.head() == conformer::Head::ctc) {
    layout.graphs = {ctc_graph(network)};
  } else {
    require_plain_durations(network, "onnx-asr");
    layout.graphs = {encoder_graph(network, {.graph = "encoder-model"}), decoder_joint_graph(network)};
    kind = c.is_tdt() ? "tdt" : "rnnt";
    limit = fmt(R"(, "max_tokens_per_step": {})", network.transducer().max_symbols);
  }
  layout.files["config.json"] =
      fmt("{{\"model_type\": \"nemo-conformer-{}\", \"features_size\": {}, \"subsampling_factor\": {}{}}}\n", kind,
          c.front_end.mels(), c.encoder.subsampling.factor(), limit);
  return layout;
}

bool has_nemo_encoder(const Checkpoint& checkpoint) {
  return conformer::class_name(config_of(checkpoint)["encoder"]) == "ConformerEncoder";
}

// A repository may have both forms, and then the tensors tell which was taken.
conformer::Settings read_settings(const Checkpoint& checkpoint) {
  if (is_transformers_port(checkpoint) &&
      !(has_nemo_encoder(checkpoint) && Weights(checkpoint).has("encoder.pre_encode")))
    return read_transformers_settings(checkpoint);
  return read_nemo_settings(config_of(checkpoint), checkpoint, conformer::MelExtractor::nemo);
}

std::unique_ptr<Model> open(const Checkpoint& checkpoint, conformer::Release release) {
  release.onnx_asr_layout = onnx_asr_layout;
  return make_model(checkpoint, read_settings(checkpoint), std::move(release));
}

std::unique_ptr<Model> open_parakeet(const Checkpoint& checkpoint) {
  // An archive does not name its publisher.
  return open(checkpoint, {.license = "CC-BY-4.0 for NVIDIA's Parakeet; other NeMo models have their own",
                           .credit = "Parakeet and NeMo, by NVIDIA: https://huggingface.co/nvidia",
                           .metadata = {{"model_author", "NeMo"}, {"url", "https://huggingface.co/nvidia"}}});
}

std::unique_ptr<Model> open_haas(const Checkpoint& checkpoint) {
  return open(
      checkpoint,
      {.license = "Apache-2.0",
       .credit = fmt("Haas-ja, by Third Intelligence, Inc.: {}", kHaasUrl),
       .metadata = {{"model_author", "Third Intelligence, Inc."}, {"url", kHaasUrl}, {"language", "Japanese"}}});
}

bool is_haas(const Checkpoint& checkpoint) {
  return conformer::class_name(config_of(checkpoint)["decoder"]) == "KDATransducerDecoder";
}

bool is_parakeet(const Checkpoint& checkpoint) {
  // Canary and Sortformer have the same encoder, and a Transformer after it.
  const Config config = config_of(checkpoint);
  if (config["transf_decoder"] || config["sortformer_modules"]) return false;
  return (has_nemo_encoder(checkpoint) && !is_haas(checkpoint)) || is_transformers_port(checkpoint);
}

bool is_nemo_export(const Metadata& metadata) {
  const std::string type = metadata.text_or("model_type", "");
  return type.starts_with("EncDecCTC") || type.starts_with("EncDecRNNT") || type.starts_with("EncDecHybridRNNTCTC");
}

bool is_haas_export(const Metadata& metadata) {
  return is_nemo_export(metadata) && metadata.text_or("url", "").find("/Haas") != std::string::npos;
}

}  // namespace

Family family() {
  return {.name = "parakeet",
          .loader = {kRecognize,
                     [](const GraphSource& graphs) {
                       return conformer::load_recognizer(graphs, "Parakeet", kClipSeconds, usual_clip);
                     }},
          .layouts = {conformer::for_sherpa_onnx(),
                      conformer::for_onnx_asr(),
                      conformer::for_sherpa_onnx("sherpa-onnx-ctc"),
                      conformer::for_onnx_asr("onnx-asr-ctc"),
                      {"coreml", kWindowLayout},
                      {"coreml", "fixed-window-ctc"}},
          .architectures = {"parakeet_ctc", "parakeet_rnnt", "parakeet_tdt"},
          .is_checkpoint = is_parakeet,
          .open = open_parakeet,
          .is_export = [](const Metadata& metadata) { return is_nemo_export(metadata) && !is_haas_export(metadata); }};
}

Family haas_family() {
  return {
      .name = "haas",
      .loader = {kRecognize,
                 [](const GraphSource& graphs) { return conformer::load_recognizer(graphs, "Haas", kClipSeconds); }},
      .layouts = {conformer::for_sherpa_onnx(), conformer::for_onnx_asr(), {"coreml", kWindowLayout}},
      .is_checkpoint = is_haas,
      .open = open_haas,
      .is_export = is_haas_export};
}

}  // namespace voxport::parakeet
