// Counts the nodes of each family's tuned int8 build. A network that falls off the fast path still gives the right
// results, so no other test would notice.
#include "formats/onnx/translate.h"
#include "fusion/fusion.h"
#include "graph/quantize.h"
#include "models/conformer/nemo_config.h"
#include "models/gigaam/config.h"
#include "models/parity.h"

namespace voxport {
namespace {

// By a tuned operator's name; by "with INPUT", for a neighbour that one absorbed; and by "stock TYPE", for a standard
// operator that does what a tuned one could.
using NodeCounts = std::map<std::string, int64_t>;

void count_tuned_node(const OnnxModel::Node& node, NodeCounts& counts) {
  const std::set<std::string_view> absorbed = {"residual", "second_residual", "x_mask",      "y_mask",
                                               "past",     "first_filters",   "first_output"};
  ++counts[node.type];
  for (const fusion::Operator& op : fusion::operators()) {
    const auto schema = std::ranges::find(op.schemas, node.type, &fusion::Schema::name);
    if (schema == op.schemas.end() || node.type == "LatestFrames") continue;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::string_view name = schema->inputs[i].name;
      if (!node.inputs[i].empty() && absorbed.contains(name)) ++counts[fmt("with {}", name)];
    }
    if (node.type == "Attention" && fusion::Attributes(*schema, node.attributes).flag("by_distance"))
      ++counts["with relative shift"];
  }
}

class TunedNodes {
 public:
  explicit TunedNodes(const Oracle& oracle, std::optional<Checkpoint> vocoder = {})
      : layout_(SourceModel({.path = oracle.path()}, oracle.checkpoint(), std::move(vocoder))
                    .layout({.layout = std::string(kTunedLayout), .precision = Precision::int8})) {}

  void expect(const std::string& graph_name, NodeCounts expected) const {
    const std::set<std::string> watched = {"Conv", "MatMul",  "MatMulInteger", "LayerNormalization", "Softmax",
                                           "Relu", "Sigmoid", "Erf",           "LeakyRelu",          "ScatterND",
                                           "Sin"};
    const auto graph = std::ranges::find(layout_.graphs, graph_name, &Graph::name);
    ASSERT_NE(graph, layout_.graphs.end()) << graph_name;
    NodeCounts counts;
    for (const auto& node : translate_to_onnx(quantize(*graph, Precision::int8), {.tuned = true, .int8 = true}).nodes) {
      if (node.domain == fusion::kDomain) count_tuned_node(node, counts);
      if (watched.contains(node.type)) ++counts["stock " + node.type];
    }
    std::erase_if(expected, [](const auto& entry) { return entry.second == 0; });
    EXPECT_EQ(counts, expected) << graph_name;
  }

 private:
  Layout layout_;
};

TEST(FusedNodes, SpeakerNetworks) {
  const Oracle segmenter("pyannet");
  const int64_t layers = segmenter.checkpoint().inner_settings()["hyper_parameters"]["lstm"]["num_layers"].size();
  TunedNodes(segmenter).expect(
      "model", {{"PoolAndNorm", 3}, {"Lstm", layers}, {"Linear", 4}, {"stock LeakyRelu", 2}, {"stock MatMul", 1}});

  const Oracle embedder("wespeaker");
  const int64_t blocks = std::ranges::count_if(embedder.checkpoint().tensors(),
                                               [](const auto& entry) { return entry.first.ends_with("conv2.weight"); });
  TunedNodes(embedder).expect("model",
                              {{"Depthwise2d", 1}, {"Convolution2d", (2 * blocks) + 3}, {"with residual", blocks}});
}

TEST(FusedNodes, Whisper) {
  const Oracle oracle("whisper");
  const int64_t encoder = oracle.checkpoint().config("config.json")["encoder_layers"].size();
  const int64_t decoder = oracle.checkpoint().config("config.json")["decoder_layers"].size();
  std::set<int64_t> layers;
  for (const Config& head : oracle.checkpoint().config("generation_config.json")["alignment_heads"].items())
    layers.insert(head.integers()[0]);
  // Their queries have a second reader, and so are cast to f16 by a node of their own.
  const int64_t aligned = std::ssize(layers);
  const TunedNodes nodes(oracle);
  nodes.expect("encoder", {{"Convolution", 1},
                           {"Linear", 1 + (2 * encoder)},
                           {"HalfLinear", (2 * encoder) + (2 * decoder)},
                           {"PackKeys", encoder + decoder},
                           {"PackedAttention", encoder},
                           {"Rowwise", 1},
                           {"with residual", 2 * encoder}});
  nodes.expect("decoder", {{"Embedding", 1},
                           {"Linear", (5 * decoder) + aligned + 1},
                           {"HalfLinear", decoder - aligned},
                           {"Attention", decoder},
                           {"PackedAttention", decoder},
                           {"Rowwise", 1},
                           {"HalfRowwise", (2 * decoder) + aligned},
                           {"with residual", 3 * decoder}});
}

TEST(FusedNodes, SenseVoice) {
  const Oracle oracle("sensevoice");
  const Config config = oracle.checkpoint().config("config.yaml")["encoder_conf"];
  const int64_t blocks = config["num_blocks"].size() + config["tp_blocks"].size();
  TunedNodes(oracle).expect("model", {{"Linear", (4 * blocks) + 1},
                                      {"Attention", blocks},
                                      {"Depthwise", blocks},
                                      {"Rowwise", 1},
                                      {"with residual", 2 * blocks},
                                      {"with x_mask", blocks},
                                      {"with y_mask", blocks},
                                      {"stock Sin", 1}});
}

// The fixtures' convolutions are too narrow for Linear, which a released model's run as.
TEST(FusedNodes, Wav2Vec2) {
  for (const bool group_norm : {true, false}) {
    const Oracle oracle(group_norm ? "wav2vec2-group" : "wav2vec2-layer");
    const Config config = oracle.checkpoint().config("config.json");
    const int64_t layers = config["num_hidden_layers"].size();
    const int64_t convolutions = config["num_feat_extract_layers"].size();
    int64_t wide = 0;  // A window of 64 numbers or more goes to Linear.
    for (int64_t i = 1; i < convolutions; ++i)
      wide += config["conv_kernel"].integers()[i] * config["conv_dim"].integers()[i - 1] >= 64 ? 1 : 0;
    TunedNodes(oracle).expect("model", {{group_norm ? "Standardize" : "Depthwise", 1},
                                        {"Convolution", convolutions - wide},
                                        {"Linear", (4 * layers) + 2 + wide},
                                        {"Attention", layers},
                                        {"Rowwise", group_norm ? 2 * layers : convolutions},
                                        {"with residual", (2 * layers) + 1},
                                        {"stock Erf", group_norm ? 0 : convolutions},  // GELU after a layer norm.
                                        {"stock MatMul", 2}});                         // The audio's mean and variance.
  }
}

NodeCounts conformer_counts(const conformer::Settings& settings) {
  const ConformerConfig& c = settings.encoder;
  const bool relative = c.rotary_base == 0;
  NodeCounts counts = {
      {"Linear", 9 * c.layers},
      {"Attention", c.layers},
      {"Depthwise", c.layers},
      {"Rowwise", (relative ? 1 : 3) * c.layers},
      {"with residual", 4 * c.layers},
      {"with x_mask", c.layers},
      {"with relative shift", relative ? c.layers : 0},
      // The scores by distance, and a CTC head that is small enough to stay exact.
      {"stock MatMul", (relative ? c.layers : 0) + (settings.transducer ? 0 : 1)},
      // The linear kernel gates only whole panels of 16 outputs.
      {"stock Sigmoid", c.width % 16 == 0 ? 0 : c.layers},
      {"stock Sin", 1},
  };
  const int64_t stages = c.subsampling.stages;
  switch (c.subsampling.kind) {
    case SubsamplingConfig::Kind::conv1d:
      counts["Convolution"] = stages;
      break;
    case SubsamplingConfig::Kind::conv2d:
      counts["GatheredLinear"] = counts["Convolution"] = 1;
      break;
    case SubsamplingConfig::Kind::separable:
      counts["Depthwise2d"] = counts["Convolution"] = stages - 1;
      counts["with first_filters"] = 1;
      counts["with x_mask"] += stages - 1;
      ++counts["Linear"];
      break;
  }
  return counts;
}

TEST(FusedNodes, Conformers) {
  for (const char* name : {"gigaam-v1", "gigaam-v2-rnnt", "gigaam-v3-ctc", "parakeet-ctc", "parakeet-tdt", "haas"}) {
    SCOPED_TRACE(name);
    const Oracle oracle(name);
    const Checkpoint& checkpoint = oracle.checkpoint();
    const conformer::Settings settings =
        gigaam::is_checkpoint(checkpoint)
            ? gigaam::read_settings(checkpoint)
            : conformer::read_nemo_settings(conformer::nemo_config(checkpoint, "model_config.yaml"), checkpoint,
                                            conformer::MelExtractor::nemo);
    TunedNodes(oracle).expect(settings.transducer ? "encoder" : "model", conformer_counts(settings));
  }
}

// The fixture's vocoder with 256 channels in place of 16, since narrow layers do not go through spectra.
Checkpoint wide_vocoder(const TemporaryFolder& folder) {
  Monitor silent;
  const fs::path path = folder / "vocoder";
  fs::copy(source_path("tests/fixtures/speecht5/vocoder"), path);
  std::vector<ZeroTensor> widened;
  const Checkpoint narrow = Checkpoint::open(path, std::nullopt, silent);
  for (const auto& [name, stored] : narrow.tensors()) {
    Sizes sizes = stored.sizes;
    if (name.find('.') != std::string::npos && !name.starts_with("conv_post")) sizes[0] *= 16;
    if (sizes.size() == 3 && !name.starts_with("conv_pre")) sizes[1] *= 16;
    widened.push_back({name, sizes});
  }
  add_zero_tensors(path / "pytorch_model.bin", widened);
  const std::string key = "\"upsample_initial_channel\": ";
  folder.write("vocoder/config.json", replace_all(narrow.file("config.json").view(), key + "16", key + "256"));
  return Checkpoint::open(path, std::nullopt, silent);
}

TEST(FusedNodes, SpeechT5) {
  const Oracle oracle("speecht5");
  const TemporaryFolder folder;
  const Checkpoint vocoder = wide_vocoder(folder);
  const TunedNodes nodes(oracle, vocoder);
  const Config config = oracle.checkpoint().config("config.json");
  const int64_t encoder = config["encoder_layers"].size();
  const int64_t decoder = config["decoder_layers"].size();
  nodes.expect("encoder_model", {{"Linear", 4 * encoder},
                                 {"Attention", encoder},
                                 {"Convolution", encoder},  // The relative bias.
                                 {"Rowwise", (2 * encoder) + 1},
                                 {"HalfLinear", 2 * decoder},
                                 {"with residual", 2 * encoder}});
  nodes.expect("decoder_model", {{"Convolution", config["speech_decoder_prenet_layers"].size() + 4},
                                 {"Linear", 6 * decoder},
                                 {"Attention", 2 * decoder},
                                 {"Rowwise", 3 * decoder},
                                 {"HalfRowwise", 2 * decoder},
                                 {"with residual", (3 * decoder) + 1},
                                 {"stock Sigmoid", 1}});
  nodes.expect("postnet", {{"Convolution", config["speech_decoder_postnet_layers"].size()}, {"with residual", 1}});

  // A stage has blocks of 3, 7 and 11 taps, each of three pairs of layers. Spectra suit the first layer, and the long
  // blocks of every stage but the last, which has 16 channels.
  const int64_t stages = std::ssize(vocoder.config("config.json")["upsample_rates"].integers());
  const int64_t spectral = 1 + ((stages - 1) * 2 * 6);
  nodes.expect("vocoder", {{"SpectralConvolution", spectral},
                           {"Convolution", 2 + (stages * (1 + (3 * 6))) - spectral},
                           {"with residual", stages * 3 * 3},
                           {"with second_residual", stages * 2}});
}

TEST(FusedNodes, Qwen3) {
  const Oracle oracle("qwen3-base");
  const TunedNodes nodes(oracle);
  const Config config = oracle.checkpoint().config("config.json")["talker_config"];
  const int64_t talker = config["num_hidden_layers"].size();
  nodes.expect("talker_step", {{"Linear", (4 * talker) + 1},
                               {"Attention", talker},
                               {"Rowwise", talker + 1},
                               {"HalfRowwise", 2 * talker},
                               {"with residual", 2 * talker},
                               {"stock Sin", 1}});
  const int64_t predictor = config["code_predictor_config"]["num_hidden_layers"].size();
  nodes.expect("code_predictor_step", {{"Linear", (4 * predictor) + 1},
                                       {"Attention", predictor},
                                       {"Rowwise", (3 * predictor) + 1},
                                       {"with residual", 2 * predictor},
                                       {"with first_output", 1},
                                       {"stock Sin", 1}});

  const Config codec = oracle.checkpoint().subfolder("speech_tokenizer").config("config.json")["decoder_config"];
  const int64_t layers = codec["num_hidden_layers"].size();
  nodes.expect("tok_decoder_latent", {{"Convolution", (4 * layers) + 5},
                                      {"Attention", layers},
                                      {"Rowwise", (4 * layers) + 1},
                                      {"LatestFrames", (2 * layers) + 2},
                                      {"with past", 1},
                                      {"with residual", 1},
                                      {"stock Sigmoid", layers},  // Convolution has no gate.
                                      {"stock Sin", 2}});
  const int64_t convnext = std::ssize(codec["upsampling_ratios"].integers());
  const int64_t stages = std::ssize(codec["upsample_rates"].integers());
  nodes.expect("tok_decoder_wave", {{"Convolution", (3 * convnext) + (7 * stages) + 2},
                                    {"Depthwise", convnext},
                                    {"Rowwise", convnext},
                                    {"LatestFrames", convnext + (4 * stages) + 2},
                                    {"with past", (4 * stages) + 2},
                                    {"with residual", 3 * stages}});
}

}  // namespace
}  // namespace voxport
