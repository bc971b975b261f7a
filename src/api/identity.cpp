#include "api/identity.h"

#include "base/version.h"
#include "bundle/model_fingerprint.h"

namespace voxport {

std::string run_identity(const ModelSource& source, const RunOptions& options) {
  Monitor silent;
  return fmt("{} {} {}", version(), model_fingerprint(source, silent, options.precision),
             run_options().resume_key(options));
}

std::string run_identity_v1(const ModelSource& source, const RunOptions& options) {
  return fmt("0.1.0 {} {} {} {}", model_fingerprint_v1(source), options.precision ? name_of(*options.precision) : "",
             options.engine.name, options.engine.group_size.value_or(0));
}

}  // namespace voxport
