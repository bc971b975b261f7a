// From a model on disk, whether checkpoint or bundle, to something that runs.
#pragma once

#include <optional>

#include "bundle/source.h"
#include "bundle/tuned_cache.h"
#include "engine/engine.h"
#include "graph/precision.h"
#include "models/tasks/graph_source.h"
#include "models/tasks/task.h"

namespace voxport {

// Names in `options` the engine that files of `format` need, if any. It is a usage error if they name another.
void choose_engine(std::string_view format, EngineOptions& options);

// The engine that the options name; if they name none, the one that `source` needs.
std::shared_ptr<Engine> open_engine_for(const ModelSource& source, EngineOptions options);

template <class Loop>
struct OpenModel {
  // Of a checkpoint. A loop or an engine may read its files at any time, so it must be kept as long as the loop.
  std::optional<TunedBuild> build;
  std::unique_ptr<Loop> loop;
  std::string license;  // Of the weights, if it is known.
};

// What open_model does for any task: gives `load` the graphs, and returns the tuned build if they are a checkpoint's.
std::optional<TunedBuild> open_graphs(const Task& task, const ModelSource& source, std::optional<Precision> precision,
                                      const Engine& engine, Monitor& monitor,
                                      const std::function<void(const Loader& loader, const GraphSource& graphs)>& load);

// As open_tuned_build. None, after a note that says why, for a published graph that cannot be rebuilt and can run as it
// is.
std::optional<TunedBuild> tuned_build_or_none(const ModelSource& source, Precision precision, const Engine& engine,
                                              Monitor& monitor, Reread reread,
                                              const std::function<void(const Family&)>& admit = {});

// A bundle runs as it is, and `precision` picks among its files. A checkpoint gets a tuned build at that precision,
// which is made on first use and kept in the cache. The default for both is int8. A model for another task is a usage
// error, which comes before anything is built.
template <class Loop>
OpenModel<Loop> open_model(const TaskOf<Loop>& task, const ModelSource& source, std::optional<Precision> precision,
                           const Engine& engine, Monitor& monitor) {
  OpenModel<Loop> model;
  model.build =
      open_graphs(task, source, precision, engine, monitor, [&](const Loader& loader, const GraphSource& graphs) {
        model.loop = loader.load(task, graphs);
        model.license = graphs.license();
      });
  return model;
}

}  // namespace voxport
