#include "api/task.h"

#include "bundle/bundle.h"
#include "models/registry.h"

namespace voxport {

const Task& task_of(const ModelRequest& model, const RunOptions& options, Monitor& monitor) {
  return task_of(locate_to_run(model, options, monitor));
}

const Task& task_of(const ModelSource& source) {
  if (is_bundle(source.path)) return family_named(describe_bundle(source.path).family).loader.task();
  // The checkpoint's notes come when it is loaded.
  Monitor quiet;
  return family_of(Checkpoint::open(source.path, source.base, quiet)).loader.task();
}

}  // namespace voxport
