#include "api/task.h"

#include "bundle/bundle.h"
#include "bundle/piper_files.h"
#include "models/registry.h"

namespace voxport {

bool speaks(const ModelRequest& model, const RunOptions& options, Monitor& monitor) {
  return speaks(locate_to_run(model, options, monitor));
}

bool speaks(const ModelSource& source) {
  if (find_piper_voice(source.path)) return true;
  if (is_bundle(source.path)) return family_named(describe_bundle(source.path).family).load_synthesizer != nullptr;
  // The checkpoint's notes come when it is loaded.
  Monitor quiet;
  return family_of(Checkpoint::open(source.path, source.base, quiet)).load_synthesizer != nullptr;
}

}  // namespace voxport
