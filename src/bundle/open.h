// From a model on disk, whether checkpoint or bundle, to something that runs.
#pragma once

#include <optional>

#include "bundle/source.h"
#include "bundle/tuned_cache.h"
#include "engine/engine.h"
#include "graph/precision.h"
#include "models/tasks/recognizer.h"
#include "models/tasks/synthesizer.h"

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
};

// A bundle runs as it is, and `precision` picks among its files. A checkpoint gets a tuned build at that precision,
// which is made on first use and kept in the cache. The default for both is int8.
OpenModel<Recognizer> open_recognizer(const ModelSource& source, std::optional<Precision> precision,
                                      const Engine& engine, Monitor& monitor);
OpenModel<Synthesizer> open_synthesizer(const ModelSource& source, std::optional<Precision> precision,
                                        const Engine& engine, Monitor& monitor);

}  // namespace voxport
