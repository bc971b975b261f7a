// A layout's fp32 graphs, with every compound operation spelled out, driven by the family's own loop. A hook on a
// graph sees what it takes and gives, so no family has to describe its inputs a second time, and a generating model
// is always fed fp32's own choices.
#pragma once

#include "base/files/output.h"
#include "bundle/manifest.h"
#include "convert/tasks/check.h"
#include "models/family.h"

namespace voxport {

// One run of a graph.
struct GraphCall {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  // Which of the samples it is for, and how many calls of the same graph that sample has had.
  size_t sample = 0;
  int index = 0;

  // The loop is free to change its tensors once the call is over.
  GraphCall copy() const;
};

// Called, one at a time, after each run of a graph. It lives as long as the loop keeps that graph loaded.
using Hook = std::function<void(const GraphCall& call)>;
// Called whenever the loop loads a graph; may return no hook.
using HookFactory = std::function<Hook(const Graph& graph, const Session& session)>;

class Reference {
 public:
  // `engine` runs what the loop builds for itself. The scratch folder is made beside `place`.
  Reference(const Family& family, Layout layout, const Engine& engine, const fs::path& place, int threads);

  const Layout& layout() const { return layout_; }
  const fs::path& scratch() const { return scratch_.path(); }
  const TaskCheck& task_check() const { return task_check_; }
  // False for a layout that is only part of a model, which no loop can run.
  bool is_whole() const { return !layout_.feeder; }
  // The family's loop, on these graphs or on a bundle's.
  Exercise load_loop(const GraphSource& graphs) const { return task_check_.load(family_.loader, graphs, scratch()); }

  // Runs every graph on `sample`, as briefly as the task allows. The outcome is empty if the loop was stopped.
  Outcome run_briefly(const Sample& sample, const HookFactory& hooks, Monitor& monitor);
  // An outcome for each sample, or none if the layout is not whole. Its time leaves out that of the hooks.
  std::vector<Outcome> run(std::span<const Sample> samples, const HookFactory& hooks, std::string_view title,
                           Monitor& monitor);

  // A variant of one of the layout's graphs, such as one with more outputs, made in the same way.
  std::unique_ptr<Session> compile(const Graph& graph, Monitor& monitor) const;

 private:
  class HookedGraphs;
  std::shared_ptr<Session> session_of(const Graph& graph, Monitor& monitor);

  const Family& family_;
  const TaskCheck& task_check_;
  Layout layout_;
  const Engine& engine_;
  std::shared_ptr<Engine> reference_engine_;
  StagedFolder scratch_;
  Manifest files_;
  // Those of a large model are loaded anew each time.
  std::map<std::string, std::shared_ptr<Session>> kept_;
  uint64_t kept_bytes_ = 0;
};

// The bytes of its weights in fp32.
uint64_t fp32_bytes(const Graph& graph);

}  // namespace voxport
