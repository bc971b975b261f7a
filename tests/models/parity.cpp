#include "models/parity.h"

#include <cmath>

#include "audio/source.h"
#include "base/output.h"
#include "base/system.h"
#include "base/text_file.h"
#include "bundle/open.h"
#include "checkpoint/npz.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

Checkpoint open_quietly(const fs::path& path) {
  Monitor silent;
  return Checkpoint::open(path, std::nullopt, silent);
}

}  // namespace

const Tensor& sample_audio() {
  static const std::vector<float> samples = read_audio(source_path("samples/hello.flac"), kRecognizerSampleRate);
  static const Tensor audio = Tensor::of<float>(samples, {1, std::ssize(samples)});
  return audio;
}

Tensor sample_length() { return Tensor::of(std::vector{sample_audio().size(1)}); }

const Engine& test_engine() {
  static const std::shared_ptr<Engine> engine = [] {
    const std::string device = environment("VOXPORT_TEST_DEVICE").value_or("cpu");
    if (environment("VOXPORT_TEST_ENGINE") != "openvino") return Engine::open({.device = device});
    return Engine::open({.name = "openvino", .device = device, .properties = {{"CACHE_DIR", ""}}});
  }();
  return *engine;
}

Oracle::Oracle(std::string fixture_name)
    : name_(std::move(fixture_name)),
      path_(fixture(name_) / "checkpoint"),
      checkpoint_(open_quietly(path_)),
      expected_(read_npz(fixture(name_) / "expected.npz")) {}

std::vector<int64_t> Oracle::ids(const std::string& key) const {
  const Tensor tensor = (*this)[key].to(DType::i64);
  const std::span<const int64_t> values = tensor.values<int64_t>();
  return {values.begin(), values.end()};
}

void Oracle::expect_close(const Tensor& actual, const Tensor& expected, std::string_view what, double bar) const {
  const double difference = relative_difference(actual, expected);
  std::puts(fmt("parity {} {}: {:.1e} of the largest value", name_, what, difference).c_str());
  EXPECT_LE(difference, bar) << name_ << " " << what;
}

void Oracle::expect_features(const Tensor& actual, const Tensor& expected) const {
  float largest = 0;
  for (const float value : expected.values<float>()) largest = std::fmax(largest, std::fabs(value));
  const double difference = relative_difference(actual, expected) * largest;
  std::puts(fmt("parity {} features: {:.1e}", name_, difference).c_str());
  EXPECT_LE(difference, kFeatureParity) << name_;
}

Layout Oracle::layout(std::string_view name) const {
  return SourceModel({.path = path_}, checkpoint_).layout({.layout = std::string(name)});
}

std::unique_ptr<Session> Oracle::compile(const Graph& graph) const {
  Monitor silent;
  const fs::path folder = scratch_ / fmt("{}", std::distance(fs::directory_iterator(scratch_.path()), {}));
  fs::create_directory(folder);
  if (const Format& format = format_named(test_engine().format()); format.name != "onnx")
    return test_engine().load(folder / format.write(graph, folder, {}, silent)[0]);
  const fs::path file = folder / "graph.onnx";
  write_onnx(graph, file, {.max_inline_bytes = 0}, silent);
  return test_engine().load(file);
}

std::unique_ptr<Recognizer> Oracle::tuned(Precision precision) const {
  const ScopedVariable cache("VOXPORT_CACHE", (scratch_ / "cache").string());
  Monitor silent;
  return open_recognizer({.path = path_}, precision, test_engine(), silent);
}

Recognition recognize(const Recognizer& recognizer, std::span<const float> samples, const RecognitionOptions& options) {
  RecordingContext recording{options};
  return recognizer.recognize(std::array{Clip{samples, &recording}}, Monitor()).at(0);
}

std::string text_of(const Recognition& recognition) {
  std::vector<std::string> texts;
  texts.reserve(recognition.phrases.size());
  for (const Phrase& phrase : recognition.phrases) texts.push_back(phrase.text);
  return join(texts, " ");
}

fs::path edited_checkpoint(const TemporaryFolder& folder, const std::string& fixture_name, const std::string& file,
                           std::string_view from, std::string_view to) {
  fs::path copy = folder / "edited";
  fs::remove_all(copy);
  fs::copy(source_path("tests/fixtures") / fixture_name / "checkpoint", copy);
  const std::string text = read_text(copy / file);
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  write_file(copy / file, replace_all(text, from, to));
  return copy;
}

std::string conversion_error(const fs::path& checkpoint) {
  return error_of([&] {
    SourceModel({.path = checkpoint}, open_quietly(checkpoint)).layout({.layout = std::string(kTunedLayout)});
  });
}

}  // namespace voxport
