#include "api/task.h"

#include "bundle/bundle.h"
#include "bundle/piper_files.h"
#include "models/registry.h"

namespace voxport {

bool speaks(const ModelRequest& model, const RunOptions& options, Monitor& monitor) {
  const ModelSource source = locate_to_run(model, options, monitor);
  if (find_piper_voice(source.path)) return true;
  // The checkpoint's notes come when it is loaded.
  Monitor quiet;
  const Family& family = is_bundle(source.path) ? family_named(describe_bundle(source.path).family)
                                                : family_of(Checkpoint::open(source.path, source.base, quiet));
  return family.load_synthesizer != nullptr;
}

}  // namespace voxport
