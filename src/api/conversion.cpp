#include "api/conversion.h"

#include "base/output.h"

namespace voxport {

Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor) {
  if (folder.empty()) fail_usage("the name of the output folder is empty");
  check_export_options(options);
  require_writable_folder(folder);
  return export_model(locate(model, monitor), folder, options, monitor);
}

Inspection inspect_model(const ModelRequest& model, Monitor& monitor) {
  return inspect_model(locate(model, monitor), monitor);
}

}  // namespace voxport
