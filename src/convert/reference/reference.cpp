#include "convert/reference/reference.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <set>

#include "audio/sample.h"
#include "base/stopwatch.h"
#include "bundle/bundle.h"
#include "formats/reference.h"

namespace voxport {
namespace {

constexpr uint64_t kMostKeptBytes = 1'500'000'000;

}  // namespace

// What the hooked sessions of one run share.
struct HookedRun {
  std::mutex mutex;
  size_t sample = 0;
  std::map<std::string, int> calls;
  double hook_seconds = 0;

  void start(size_t next) {
    sample = next;
    calls.clear();
    hook_seconds = 0;
  }
};

namespace {

// Its graph is written and loaded on another thread, while the hook loads what it is to be compared with. For a large
// model each takes many seconds, on one core.
class HookedSession : public Session {
 public:
  using Load = std::function<std::shared_ptr<Session>(Monitor&)>;

  HookedSession(const Graph& graph, const Load& load, const HookFactory& hooks, HookedRun& progress,
                const Monitor& monitor)
      : name_(graph.name()), progress_(progress) {
    struct Abandoned : Monitor {
      std::atomic<bool> flag = false;
      bool cancelled() const override { return flag; }
    } abandoned;
    session_ = std::async(std::launch::async, load, std::ref(abandoned));
    try {
      if (hooks) hook_ = hooks(graph, *this);
      while (session_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        monitor.throw_if_cancelled();
    } catch (...) {
      abandoned.flag = true;
      session_.wait();
      throw;
    }
    // Throws what loading threw.
    std::ignore = session_.get();
  }

  const std::vector<Port>& inputs() const override { return session_.get()->inputs(); }
  const std::vector<Port>& outputs() const override { return session_.get()->outputs(); }
  const std::map<std::string, std::string>& metadata() const override { return session_.get()->metadata(); }

 private:
  // Nothing is written in place until the hook has seen the inputs.
  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
    GraphCall call{inputs, session_.get()->run(inputs)};
    const std::scoped_lock lock(progress_.mutex);
    const Stopwatch stopwatch;
    call.sample = progress_.sample;
    call.index = progress_.calls[name_]++;
    if (hook_) hook_(call);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i]) {
        outputs[i] = call.outputs[i];
        continue;
      }
      require(outputs[i].bytes().size() == call.outputs[i].bytes().size(), "{} does not fit the tensor given for it",
              this->outputs()[i].name);
      std::ranges::copy(call.outputs[i].bytes(), outputs[i].data());
    }
    progress_.hook_seconds += stopwatch.seconds();
  }

  std::shared_future<std::shared_ptr<Session>> session_;
  std::string name_;
  Hook hook_;
  HookedRun& progress_;
};

// Stops a loop once it has run every graph, and then made so many calls more.
class StopAfterAllGraphs : public Monitor {
 public:
  StopAfterAllGraphs(size_t graph_count, int calls, const Monitor& outer)
      : graph_count_(graph_count), calls_(calls), outer_(outer) {}

  void add(const std::string& graph) {
    if (seen_.size() == graph_count_) ++later_calls_;
    seen_.insert(graph);
  }
  bool cancelled() const override { return later_calls_ >= calls_ || outer_.cancelled(); }

 private:
  size_t graph_count_;
  int calls_;
  const Monitor& outer_;
  std::set<std::string> seen_;
  std::atomic<int> later_calls_ = 0;
};

void feed(const Session& feeder, const Session& session, const Sample& sample) {
  const Sizes& sizes = feeder.inputs().at(0).sizes;
  for (std::vector<float> clip : sample.clips) {
    clip.resize(element_count(sizes));
    session.run(feeder.run({Tensor::of<float>(clip, sizes)}));
  }
}

}  // namespace

class Reference::HookedGraphs : public Bundle {
 public:
  HookedGraphs(Reference& reference, const HookFactory& hooks, Monitor& monitor)
      : Bundle(reference.scratch(), reference.files_, Precision::fp32, reference.engine_),
        reference_(reference),
        hooks_(hooks),
        monitor_(monitor) {}

  std::unique_ptr<Session> load(std::string_view ending) const override {
    require(has_graph(ending), "it has no graph named {}", ending);
    const Graph& graph = *std::ranges::find(reference_.layout_.graphs, find_graph(ending)->name, &Graph::name);
    const std::scoped_lock lock(progress.mutex);
    const Stopwatch stopwatch;
    const auto load_graph = [&](Monitor& own) { return reference_.session_of(graph, own); };
    auto session = std::make_unique<HookedSession>(graph, load_graph, hooks_, progress, monitor_);
    progress.hook_seconds += stopwatch.seconds();
    return session;
  }

  mutable HookedRun progress;

 private:
  Reference& reference_;
  const HookFactory& hooks_;
  Monitor& monitor_;
};

GraphCall GraphCall::copy() const {
  GraphCall copied = *this;
  for (std::vector<Tensor>* tensors : {&copied.inputs, &copied.outputs}) {
    for (Tensor& tensor : *tensors) {
      const Tensor own = Tensor::uninitialized(tensor.dtype(), tensor.sizes());
      std::ranges::copy(tensor.bytes(), own.data());
      tensor = own;
    }
  }
  return copied;
}

Reference::Reference(const Family& family, Layout layout, const Engine& engine, const fs::path& place, int threads)
    : family_(family),
      task_check_(check_of(family.loader.task())),
      layout_(std::move(layout)),
      engine_(engine),
      reference_engine_(Engine::open({.threads = threads})),
      scratch_(place) {
  files_.format = kReferenceFormat;
  for (const Graph& graph : layout_.graphs)
    files_.graphs.push_back({graph.name(), Precision::fp32, {reference_file_name(graph)}});
  for (const auto& [name, content] : layout_.files) {
    OutputFile(scratch() / name).write(content);
    files_.files.push_back(name);
  }
}

std::shared_ptr<Session> Reference::session_of(const Graph& graph, Monitor& monitor) {
  if (kept_.contains(graph.name())) return kept_[graph.name()];
  const fs::path file = scratch() / reference_file_name(graph);
  if (!fs::exists(file)) write_reference(graph, scratch(), monitor);
  std::shared_ptr<Session> session = reference_engine_->load(file);
  if (kept_bytes_ + fp32_bytes(graph) <= kMostKeptBytes) {
    kept_bytes_ += fp32_bytes(graph);
    kept_[graph.name()] = session;
  }
  return session;
}

std::unique_ptr<Session> Reference::compile(const Graph& graph, Monitor& monitor) const {
  // The session maps the weights, which stay until it goes.
  const StagedFolder folder(scratch());
  write_reference(graph, folder.path(), monitor);
  return reference_engine_->load(folder.path() / reference_file_name(graph));
}

Outcome Reference::run_briefly(const Sample& sample, const HookFactory& hooks, Monitor& monitor) {
  StopAfterAllGraphs stop(layout_.graphs.size(), task_check_.brief_calls, monitor);
  const HookFactory counting = [&](const Graph& graph, const Session& session) -> Hook {
    return [&stop, &graph, hook = hooks(graph, session)](const GraphCall& call) {
      stop.add(graph.name());
      if (hook) hook(call);
    };
  };
  const HookedGraphs graphs(*this, counting, monitor);
  try {
    if (layout_.feeder) {
      feed(*engine_.compile(*layout_.feeder), *graphs.load(files_.graphs[0].name), sample);
    } else if (family_.exercise != nullptr) {
      family_.exercise(graphs, write_built_in_recording(scratch()), stop);
    } else {
      return run_timed(load_loop(graphs), sample, stop);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled || monitor.cancelled()) throw;
  }
  return {};
}

std::vector<Outcome> Reference::run(std::span<const Sample> samples, const HookFactory& hooks, std::string_view title,
                                    Monitor& monitor) {
  const HookedGraphs graphs(*this, hooks, monitor);
  const auto for_each_sample = [&](const std::function<void(const Sample&)>& action) {
    for (size_t i = 0; i < samples.size(); ++i) {
      monitor.progress(title, static_cast<double>(i), static_cast<double>(samples.size()), Monitor::Unit::items);
      monitor.throw_if_cancelled();
      graphs.progress.start(i);
      action(samples[i]);
    }
    monitor.progress(title, static_cast<double>(samples.size()), static_cast<double>(samples.size()),
                     Monitor::Unit::items);
  };
  if (family_.exercise != nullptr) family_.exercise(graphs, write_built_in_recording(scratch()), monitor);
  std::vector<Outcome> outcomes;
  if (is_whole()) {
    const Exercise loop = load_loop(graphs);
    for_each_sample([&](const Sample& sample) {
      outcomes.push_back(run_timed(loop, sample, monitor));
      outcomes.back().compute_seconds -= graphs.progress.hook_seconds;
    });
  } else {
    const std::unique_ptr<Session> feeder = engine_.compile(*layout_.feeder);
    const std::unique_ptr<Session> session = graphs.load(files_.graphs[0].name);
    for_each_sample([&](const Sample& sample) { feed(*feeder, *session, sample); });
  }
  return outcomes;
}

uint64_t fp32_bytes(const Graph& graph) {
  uint64_t count = 0;
  for (const Value& value : graph.values()) {
    if (is_constant(value)) count += element_count(fixed_sizes(value.shape()));
  }
  return count * sizeof(float);
}

}  // namespace voxport
