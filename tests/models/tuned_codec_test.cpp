// Qwen3-TTS's codec, whose convolutions a tuned int8 build runs in 16 bits.
#include <cmath>

#include "formats/onnx/onnx.h"
#include "graph/quantize.h"
#include "models/parity.h"
#include "models/qwen3/codec/codec.h"
#include "models/qwen3/codec/runner.h"

namespace voxport {
namespace {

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
      const size_t count = std::min<size_t>(frames_per_call * decoder.groups(), codes.size());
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
