// A tuned build must be no further from fp32 than the portable int8 file is.
#include <cmath>

#include "base/os/system.h"
#include "formats/onnx/onnx.h"
#include "models/parity.h"

namespace voxport {
namespace {

struct Case {
  std::string fixture;
  std::string graph;   // The first of the layout, if empty.
  int64_t length = 0;  // Of every dynamic axis but the batch.
  int64_t batch = 2;
  bool speech = false;  // The makers' features of the sample, in place of noise.

  std::string name() const { return speech ? fixture + "-speech" : fixture; }
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name(); }

// Noise, whole lengths, empty caches and small ids.
Tensor input_for(const Port& port, const Case& each) {
  Sizes sizes = port.sizes;
  if (sizes[0] < 0) sizes[0] = each.batch;
  std::ranges::replace(sizes, -1, each.length);
  if (port.dtype == DType::f32) return random_tensor(sizes, 1);
  Tensor numbers = Tensor::zeros(DType::i64, sizes);
  for (int64_t index = 0; int64_t& number : numbers.values<int64_t>()) {
    if (port.name != "offset") number = port.name.find("length") != std::string::npos ? each.length : 4 + (index++ % 7);
  }
  return numbers;
}

// The root of the mean square error, over that of the expected values' deviation.
double noise_in(const Tensor& actual, const Tensor& expected) {
  double mean = 0;
  for (const float value : expected.values<float>()) mean += value / static_cast<double>(expected.count());
  double noise = 0;
  double signal = 0;
  for (const float* found = actual.values<float>().data(); const float value : expected.values<float>()) {
    noise += std::pow(*found++ - value, 2);
    signal += std::pow(value - mean, 2);
  }
  return std::sqrt(noise / signal);
}

class TunedAccuracy : public testing::TestWithParam<Case> {};

TEST_P(TunedAccuracy, IsNoWorseThanThePortableFile) {
  const Case& each = GetParam();
  const Oracle oracle(each.fixture);
  const std::vector<Graph> graphs = oracle.layout(kTunedLayout).graphs;
  const auto graph = each.graph.empty() ? graphs.begin() : std::ranges::find(graphs, each.graph, &Graph::name);
  ASSERT_NE(graph, graphs.end());
  const auto first_output = [&](const WriteOptions& options) {
    const TemporaryFolder folder;
    Monitor silent;
    const auto engine = Engine::open();
    const auto session = engine->load(folder / onnx_format().write(*graph, folder.path(), options, silent)[0]);
    std::vector<Tensor> inputs;
    for (const Port& port : session->inputs()) inputs.push_back(input_for(port, each));
    if (each.speech) inputs = {oracle["audio_features"], oracle["audio_feature_length"]};
    return session->run(inputs)[0];
  };
  const Tensor exact = first_output({.tuned = true});
  const double portable = noise_in(first_output({.precision = Precision::int8}), exact);
  const double tuned = noise_in(first_output({.precision = Precision::int8, .tuned = true}), exact);
  std::puts(fmt("noise {}: portable int8 {:.2f}%, tuned {:.2f}%", each.name(), 100 * portable, 100 * tuned).c_str());
  EXPECT_LE(tuned, portable);
}

std::vector<Case> cases() {
  std::vector<Case> all = {{"sensevoice", "", 40}, {"gigaam-v1", "", 160},    {"gigaam-v3-ctc", "", 160},
                           {"gigaam-v2", "", 160}, {"parakeet-ctc", "", 320}, {"parakeet-tdt", "", 320},
                           {"haas", "", 320},      {"speecht5", "", 40}};
  for (const char* name : {"gigaam-v1", "gigaam-v2", "gigaam-v3-ctc", "parakeet-ctc", "parakeet-tdt", "haas"})
    all.push_back({.fixture = name, .speech = true});
  // In the tiny Qwen3-TTS, which is one group of inputs wide, the two are level.
  if (environment("VOXPORT_FIXTURES")) all.push_back({"qwen3-base", "talker_step", 4, 8});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Families, TunedAccuracy, testing::ValuesIn(cases()),
                         [](const auto& each) { return replace_all(each.param.name(), "-", "_"); });

}  // namespace
}  // namespace voxport
