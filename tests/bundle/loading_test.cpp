// Loading on several threads at once. These also run under ThreadSanitizer.
#include <future>
#include <latch>
#include <thread>

#include "audio/source.h"
#include "base/error.h"
#include "bundle/open.h"
#include "convert/export/export.h"
#include "engine/openvino/openvino.h"
#include "graph/graph.h"
#include "graph/ops.h"
#include "models/tasks/recognizer.h"
#include "support/support.h"

namespace voxport {
namespace {

// Much of loading happens once in a process, so each trial has a new process, and a new cache. It fails by throwing.
void in_new_process(const std::function<void(const TemporaryFolder&)>& trial) {
  const auto run = [&] {
    const TemporaryFolder folder;
    const ScopedVariable cache("VOXPORT_CACHE", (folder / "cache").string());
    trial(folder);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((run(), std::_Exit(0)), testing::ExitedWithCode(0), "");
}

// Starts the tasks together, and requires that each gives what it gives alone afterwards.
void require_same_as_alone(size_t count, const std::function<std::string(size_t)>& task) {
  std::latch start(static_cast<std::ptrdiff_t>(count));
  // Not std::async, whose tasks run inside pthread_once: ThreadSanitizer is told to ignore all accesses in such calls.
  std::vector<std::promise<std::string>> results(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      try {
        results[i].set_value(task(i));
      } catch (...) {
        results[i].set_exception(std::current_exception());
      }
    });
  }
  threads.clear();
  for (size_t i = 0; i < count; ++i) {
    const std::string together = results[i].get_future().get();
    const std::string alone = task(i);
    require(!alone.empty() && together == alone, "task {} gave '{}', and alone '{}'", i, together, alone);
  }
}

ModelSource checkpoint(const std::string& name) {
  return {.path = source_path("tests/fixtures") / name / "checkpoint"};
}

// ThreadSanitizer cannot follow the runtimes' own thread pools, so they get one thread.
std::shared_ptr<Engine> open_engine(const std::string& name) { return Engine::open({.name = name, .threads = 1}); }

std::string transcribe(const std::string& name, const Engine& engine) {
  Monitor silent;
  const OpenModel<Recognizer> model = open_model(kRecognize, checkpoint(name), {}, engine, silent);
  const std::vector<float> samples = read_audio(source_path("samples/hello.flac"), kRecognizerSampleRate);
  RecordingContext recording;
  return model.loop->recognize(std::array{Clip{samples, &recording}}, silent).at(0).phrases.at(0).text;
}

TEST(Loading, TheFirstSessionsOfAProcessMayBeMadeAtOnce) {
  for (int trial = 0; trial < 20; ++trial) {
    in_new_process([](const TemporaryFolder& /*folder*/) {
      const std::shared_ptr<Engine> engine = open_engine("onnxruntime");
      require_same_as_alone(8, [&](size_t i) {
        Graph graph("sum");
        graph.output("y", graph.input("x", DType::f32, {1}) + static_cast<double>(i));
        return fmt("{}", engine->compile(graph)->run({Tensor::of(std::vector{1.0F})})[0].values<float>()[0]);
      });
    });
  }
}

class LoadingOn : public testing::TestWithParam<std::string> {
 public:
  void SetUp() override {
    if (GetParam() == "openvino" && !has_openvino()) GTEST_SKIP() << "built without OpenVINO";
  }
};

// Two threads want each model, so that one waits for the other's tuned build.
TEST_P(LoadingOn, EnginesOfTheirOwnShareOneCache) {
  in_new_process([](const TemporaryFolder& /*folder*/) {
    const std::vector<std::string> names = {"sensevoice", "gigaam-v2", "parakeet-tdt"};
    require_same_as_alone(2 * names.size(),
                          [&](size_t i) { return transcribe(names[i / 2], *open_engine(GetParam())); });
  });
}

TEST_P(LoadingOn, OneEngineTakesSeveralModels) {
  in_new_process([](const TemporaryFolder& /*folder*/) {
    const std::shared_ptr<Engine> engine = open_engine(GetParam());
    const std::vector<std::string> names = {"wav2vec2-group", "wav2vec2-group", "gigaam-v3-ctc"};
    require_same_as_alone(names.size(), [&](size_t i) { return transcribe(names[i], *engine); });
  });
}

// The check itself loads each fp32 graph on a second thread.
TEST_P(LoadingOn, CheckedExportsRunSideBySide) {
  in_new_process([](const TemporaryFolder& folder) {
    const std::vector<std::string> names = {"wav2vec2-layer", "wav2vec2-layer", "gigaam-v2-rnnt"};
    const ExportOptions options{.format = GetParam() == "openvino" ? "openvino" : "onnx", .threads = 1};
    require_same_as_alone(names.size(), [&](size_t i) {
      Monitor silent;
      const Manifest manifest = export_model(checkpoint(names[i]), folder / fmt("{}", i), options, silent);
      return fmt("{}", manifest.graphs.at(0).differences.at(0).max_difference);
    });
  });
}

INSTANTIATE_TEST_SUITE_P(Loading, LoadingOn, testing::Values("onnxruntime", "openvino"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace voxport
