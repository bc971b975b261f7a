#include "convert/reference.h"

#include <algorithm>
#include <cmath>

#include "audio/source.h"
#include "base/output.h"
#include "bundle/bundle.h"
#include "formats/onnx/onnx.h"
#include "models/registry.h"

namespace voxport {

// samples/hello.flac, embedded by the build.
std::string_view speech_sample();

namespace {

// A decoder's later calls have a filled cache, which says more than its first.
constexpr int kLaterCalls = 4;

// Stops the loop once it has run every graph, and a few calls more.
class Recording : public Monitor {
 public:
  Recording(size_t graph_count, const Monitor& outer) : graph_count_(graph_count), outer_(outer) {}

  void add(const std::string& graph, Call call) {
    if (calls_.size() == graph_count_) ++later_calls_;
    calls_[graph] = std::move(call);
  }
  bool cancelled() const override { return later_calls_ >= kLaterCalls || outer_.cancelled(); }
  const std::map<std::string, Call>& calls() const { return calls_; }

 private:
  size_t graph_count_;
  const Monitor& outer_;
  std::map<std::string, Call> calls_;
  int later_calls_ = 0;
};

// The loop is free to change its tensors afterwards.
std::vector<Tensor> copies_of(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors) {
    std::ranges::copy(tensor.bytes(),
                      copies.emplace_back(Tensor::uninitialized(tensor.dtype(), tensor.sizes())).data());
  }
  return copies;
}

class RecordedSession : public Session {
 public:
  RecordedSession(std::unique_ptr<Session> session, std::string name, Recording& recording)
      : session_(std::move(session)), name_(std::move(name)), recording_(recording) {}

  const std::vector<Port>& inputs() const override { return session_->inputs(); }
  const std::vector<Port>& outputs() const override { return session_->outputs(); }
  const std::map<std::string, std::string>& metadata() const override { return session_->metadata(); }

 private:
  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
    std::vector<Tensor> given = copies_of(inputs);
    outputs = session_->run(inputs, outputs);
    recording_.add(name_, {std::move(given), copies_of(outputs)});
  }

  std::unique_ptr<Session> session_;
  std::string name_;
  Recording& recording_;
};

class RecordedBundle : public Bundle {
 public:
  RecordedBundle(const fs::path& folder, const Manifest& manifest, const Engine& engine, Recording& recording)
      : Bundle(folder, manifest, Precision::fp32, engine), recording_(recording) {}

  std::unique_ptr<Session> load(std::string_view ending) const override {
    std::unique_ptr<Session> session = Bundle::load(ending);
    return std::make_unique<RecordedSession>(std::move(session), find_graph(ending)->name, recording_);
  }

 private:
  Recording& recording_;
};

// As the engine shows a written graph's noise: after the other inputs, so that both sides can be given the same.
Graph with_noise_inputs(Graph graph) {
  std::map<Value, Value> inputs;
  for (const Value& value : graph.values()) {
    if (value.as<op::Uniform>() != nullptr)
      inputs.emplace(value, graph.input(fmt("{}{}", kNoiseInputPrefix, inputs.size()), DType::f32, value.shape()));
  }
  return graph.rewritten([&](const Value& value, const Value& original) {
    return inputs.contains(original) ? inputs.at(original) : value;
  });
}

Manifest write_reference(const Layout& layout, const fs::path& folder, Monitor& monitor) {
  Manifest manifest;
  for (const Graph& graph : layout.graphs) {
    const fs::path file = folder / (graph.name() + ".reference.onnx");
    manifest.graphs.push_back(
        {graph.name(), Precision::fp32,
         write_onnx(with_noise_inputs(graph), file, {.fused = false, .max_inline_bytes = 0}, monitor)});
  }
  for (const auto& [name, content] : layout.files) {
    OutputFile(folder / name).write(content);
    manifest.files.push_back(name);
  }
  return manifest;
}

void feed(const Graph& feeder, std::vector<float> samples, const Session& session, const Engine& engine) {
  const Sizes sizes = fixed_sizes(feeder.inputs().at(0).shape());
  samples.resize(element_count(sizes));
  session.run(engine.compile(feeder)->run({Tensor::of<float>(samples, sizes)}));
}

void recognize_sample(const Recognizer& recognizer, std::span<const float> samples, const Monitor& monitor) {
  const auto longest = static_cast<size_t>(recognizer.limits().clip_seconds * kRecognizerSampleRate);
  RecordingContext context;
  recognizer.recognize(std::array{Clip{samples.first(std::min(longest, samples.size())), &context}}, monitor);
}

// Briefly, and in a made-up voice: a named one might have to be downloaded.
void speak_sample(const Synthesizer& synthesizer, const fs::path& scratch, const Monitor& monitor) {
  SynthesisOptions options{.min_length_ratio = 2, .max_length_ratio = 2};
  if (const int64_t size = synthesizer.limits().speaker_size; size > 0) {
    std::vector<float> voice;
    voice.reserve(size);
    for (int64_t i = 0; i < size; ++i) voice.push_back(std::sin(static_cast<float>(i * i)));
    options.voice_file = scratch / "voice.f32";
    OutputFile(options.voice_file).write(Tensor::of(voice).bytes());
  }
  synthesizer.synthesize(std::array{Utterance{"Hello, this is a test."}}, options, monitor);
}

}  // namespace

std::map<std::string, Call> reference_calls(const Layout& layout, std::string_view family, const fs::path& scratch,
                                            const Engine& engine, Monitor& monitor) {
  OutputFile(scratch / "sample.flac").write(speech_sample());
  const std::vector<float> samples = read_audio(scratch / "sample.flac", kRecognizerSampleRate);

  Recording recording(layout.graphs.size(), monitor);
  const RecordedBundle bundle(scratch, write_reference(layout, scratch, monitor), engine, recording);
  if (layout.feeder) {
    feed(*layout.feeder, samples, *bundle.load(layout.graphs.at(0).name()), engine);
    return recording.calls();
  }
  const Family& loops = family_named(family);
  try {
    if (loops.exercise != nullptr) {
      loops.exercise(bundle, scratch / "sample.flac", recording);
    } else if (loops.load != nullptr) {
      recognize_sample(*loops.load(bundle), samples, recording);
    } else {
      speak_sample(*loops.load_synthesizer(bundle), scratch, recording);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled || monitor.cancelled()) throw;
  }
  for (const Graph& graph : layout.graphs)
    require(recording.calls().contains(graph.name()), "the loop never ran {}", graph.name());
  return recording.calls();
}

}  // namespace voxport
