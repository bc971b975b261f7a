// From a model on disk, whether checkpoint or bundle, to something that runs.
#pragma once

#include <optional>

#include "bundle/source.h"
#include "engine/engine.h"
#include "graph/precision.h"
#include "models/recognizer.h"
#include "models/synthesizer.h"

namespace voxport {

// Names in `options` the engine that files of `format` need, if any. It is a usage error if they name another.
void choose_engine(std::string_view format, EngineOptions& options);

// The engine that the options name; if they name none, the one that `source` needs.
std::shared_ptr<Engine> open_engine_for(const ModelSource& source, EngineOptions options);

// A bundle runs as it is, and `precision` picks among its files (by default the smallest). A checkpoint gets a tuned
// build at that precision (by default int8), which is made on first use and kept in the cache.
std::unique_ptr<Recognizer> open_recognizer(const ModelSource& source, std::optional<Precision> precision,
                                            const Engine& engine, Monitor& monitor);
std::unique_ptr<Synthesizer> open_synthesizer(const ModelSource& source, std::optional<Precision> precision,
                                              const Engine& engine, Monitor& monitor);

}  // namespace voxport
