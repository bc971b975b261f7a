// How a model is named, found and set to run, and the cache of those from the hub.
#pragma once

#include <string>
#include <vector>

#include "base/options/table.h"
#include "bundle/source.h"
#include "engine/engine.h"
#include "hub/cache.h"
#include "hub/hub.h"

namespace voxport {

struct ModelRequest {
  // A path if there is one of this name; else a short name or a hub id.
  std::string name;
  // A model, named in the same way, that has the small files that a fine-tune lacks.
  std::string base;
  // Of `name`, or of `base` if only that comes from the hub.
  std::string revision;
  HubOptions hub;
  // For a checkpoint that has no vocoder of its own; empty for the usual one. Named like `name`.
  std::string vocoder;
  // Chooses among the adapters of a checkpoint that has one for each language. For any other it is a usage error.
  std::string language;
  // The same, but any other ignores it: the language that the model is about to be given.
  std::string spoken_language;
};

struct RunOptions {
  // By default int8, or in a bundle that lacks it, the next higher.
  std::optional<Precision> precision;
  EngineOptions engine;
  // Batches of a recognizer that run side by side; 0 chooses by the number of threads.
  int workers = 0;
};

const OptionTable<HubOptions>& hub_options();
// All but the name.
const OptionTable<ModelRequest>& source_options();
const OptionTable<RunOptions>& run_options();

// Downloads whatever it must.
ModelSource locate(const ModelRequest& request, Monitor& monitor);
// The same, but an engine, device or option that is refused shows before anything is downloaded.
ModelSource locate_to_run(const ModelRequest& request, const RunOptions& options, Monitor& monitor);

// These three concern the hub's cache, so a name is never taken for a path.
std::vector<CachedModel> cached_models(const HubOptions& options);
// Brings the cache up to date with the hub, and returns the model's folder.
fs::path pull_model(const ModelRequest& model, Monitor& monitor);
// With its tuned builds, unless they are in use. Returns the bytes freed.
uint64_t remove_model(const ModelRequest& model);

}  // namespace voxport
