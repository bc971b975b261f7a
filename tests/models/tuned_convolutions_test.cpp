// The families' convolutions in tuned int8 builds.
#include <cmath>

#include "formats/onnx/onnx.h"
#include "formats/onnx/translate.h"
#include "graph/quantize.h"
#include "models/parity.h"
#include "models/qwen3/codec/codec.h"
#include "models/qwen3/codec/runner.h"

namespace voxport {
namespace {

std::vector<std::string> tuned_operations(const Layout& layout) {
  std::vector<std::string> types;
  for (const Graph& graph : layout.graphs) {
    if (graph.keeps_fp32()) continue;
    for (const auto& node : translate_to_onnx(quantize(graph, Precision::int8), {.tuned = true, .int8 = true}).nodes)
      types.push_back(node.type);
  }
  return types;
}

// The rules know these networks by their shape, and a change to either would only show as lost speed.
TEST(TunedFronts, LeaveNoStockConvolution) {
  const std::map<std::string, std::string> needed = {{"gigaam-v1", "GatheredLinear"},
                                                     {"gigaam-v3-ctc", "Convolution"},
                                                     {"parakeet-tdt", "Depthwise2d"},
                                                     {"wav2vec2-group", "Standardize"}};
  for (const auto& [name, type] : needed) {
    const std::vector<std::string> types = tuned_operations(Oracle(name).layout(kTunedLayout));
    EXPECT_THAT(types, testing::AllOf(testing::Contains(type), testing::Not(testing::Contains("Conv")))) << name;
  }
}

class WrittenCodec : public GraphSource {
 public:
  WrittenCodec(const Oracle& oracle, Precision precision, bool tuned) {
    Monitor silent;
    for (const Graph& graph : qwen3::Codec::of_model(oracle.checkpoint()).graphs({})) {
      const OnnxOptions options{.tuned = tuned, .int8 = tuned};
      write_onnx(quantize(graph, precision), folder_ / (graph.name() + ".onnx"), options, silent);
    }
  }

  bool has_graph(std::string_view name) const override { return fs::exists(folder_ / fmt("{}.onnx", name)); }
  std::unique_ptr<Session> load(std::string_view name) const override {
    return engine_->load(folder_ / fmt("{}.onnx", name));
  }
  bool has_file(std::string_view /*name*/) const override { return false; }
  Bytes file(std::string_view /*name*/) const override { return {}; }
  const Engine& engine() const override { return *engine_; }

  std::vector<float> decode(std::span<const int64_t> codes, size_t frames_per_call) const {
    const qwen3::CodecDecoder decoder(*this);
    qwen3::DecoderState state = decoder.start();
    std::vector<float> samples;
    while (!codes.empty()) {
      const size_t count = std::min(frames_per_call * decoder.groups(), codes.size());
      std::ranges::copy(decoder.decode(state, codes.first(count)), std::back_inserter(samples));
      codes = codes.subspan(count);
    }
    return samples;
  }

 private:
  std::shared_ptr<Engine> engine_ = Engine::open();
  TemporaryFolder folder_;
};

double decibels(const std::vector<float>& actual, const std::vector<float>& expected) {
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    signal += std::pow(expected[i], 2);
    noise += std::pow(expected[i] - actual.at(i), 2);
  }
  return 10 * std::log10(signal / noise);
}

TEST(TunedCodec, KeepsItsQualityAndStreamsTheBitsOfOnePass) {
  const Oracle oracle("qwen3-base");
  const std::vector<int64_t> codes = oracle.ids("reference.codes");
  const std::vector<float> exact = WrittenCodec(oracle, Precision::fp32, /*tuned=*/false).decode(codes, 32);
  const WrittenCodec tuned(oracle, Precision::int8, /*tuned=*/true);
  const std::vector<float> whole = tuned.decode(codes, 32);
  std::puts(fmt("the tuned codec's signal to noise: {:.1f} dB", decibels(whole, exact)).c_str());
  // The released size has wider layers, and so coarser steps, than the tiny one.
  EXPECT_GT(decibels(whole, exact), 50);
  EXPECT_TRUE(tuned.decode(codes, 3) == whole);
}

}  // namespace
}  // namespace voxport
