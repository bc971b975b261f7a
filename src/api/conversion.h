// Converting and inspecting, by a model's name.
#pragma once

#include "api/models.h"
#include "convert/export.h"
#include "convert/inspect.h"

namespace voxport {

// The options and the folder are checked before anything is downloaded.
Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor);
Inspection inspect_model(const ModelRequest& model, Monitor& monitor);

}  // namespace voxport
