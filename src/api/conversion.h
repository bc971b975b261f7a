// Converting, verifying and inspecting, by a model's name.
#pragma once

#include "api/models.h"
#include "convert/export.h"
#include "convert/inspect.h"
#include "convert/report.h"
#include "convert/verify.h"

namespace voxport {

// From "2%" or "0.02" to 0.02. Anything else is a usage error.
double parse_drift(std::string_view text);

// The options and the folder are checked before anything is downloaded.
Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor);
// `against` names a bundle's checkpoint; if it is empty, the bundle's manifest does. The request's base, revision and
// vocoder are that checkpoint's.
Verification verify_model(const ModelRequest& model, const std::string& against, const VerifyOptions& options,
                          Monitor& monitor);
Inspection inspect_model(const ModelRequest& model, Monitor& monitor);

}  // namespace voxport
