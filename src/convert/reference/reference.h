// A layout's fp32 graphs, with every compound operation spelled out, driven by the family's own loop. Whoever watches
// sees what each graph takes and gives, so no family has to describe its inputs a second time, and a generating model
// is always fed fp32's own choices.
#pragma once

#include "base/files/output.h"
#include "bundle/manifest.h"
#include "convert/reference/loop.h"

namespace voxport {

struct Call {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  // Which of the samples it is for, and how many calls of the same graph that sample has had.
  size_t sample = 0;
  int index = 0;

  // The loop is free to change its tensors once the call is over.
  Call copy() const;
};

// Called, one at a time, after each run of a graph. It lives as long as the loop keeps that graph loaded.
using Watcher = std::function<void(const Call& call)>;
// Called whenever the loop loads a graph; may return no watcher.
using Watch = std::function<Watcher(const Graph& graph, const Session& session)>;

class Reference {
 public:
  // `engine` runs what the loop builds for itself. The scratch folder is made beside `place`.
  Reference(const Family& family, Layout layout, const Engine& engine, const fs::path& place, int threads);

  const Family& family() const { return family_; }
  const Layout& layout() const { return layout_; }
  const fs::path& scratch() const { return scratch_.path(); }
  // Whether the samples that it takes are clips, not texts.
  bool listens() const { return family_.load_synthesizer == nullptr; }

  // Runs every graph on `sample`, as briefly as that can be done. A model that listens goes on to the end of its text,
  // which is the outcome unless it rambles.
  Outcome run_briefly(const Sample& sample, const Watch& watch, Monitor& monitor);
  // An outcome for each sample, or none if there is no loop. Its time leaves out the watchers'.
  std::vector<Outcome> run(std::span<const Sample> samples, const Watch& watch, std::string_view task,
                           Monitor& monitor);

  // A variant of one of the layout's graphs, such as one with more outputs, made in the same way.
  std::unique_ptr<Session> compile(const Graph& graph, Monitor& monitor) const;

 private:
  class Watched;
  std::shared_ptr<Session> session_of(const Graph& graph, Monitor& monitor);

  const Family& family_;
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
