// Converting, verifying and inspecting, by a model's name.
#pragma once

#include "api/models.h"
#include "convert/export/export.h"
#include "convert/export/usage.h"
#include "convert/inspect.h"
#include "convert/verify/report.h"
#include "convert/verify/verify.h"

namespace voxport {

// From "2%" or "0.02" to 0.02. Anything else is a usage error.
double parse_drift(std::string_view text);
// From "fp32, int8", each once.
std::vector<Precision> parse_precisions(std::string_view list);

// The options and the folder are checked before anything is downloaded.
Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor);
// `against` names a bundle's checkpoint; if it is empty, the bundle's manifest does. The request's base, revision and
// vocoder are that checkpoint's. `report`, unless it is empty, names a page to write.
Verification verify_model(const ModelRequest& model, const std::string& against, VerifyOptions options,
                          const fs::path& report, Monitor& monitor);
Inspection inspect_model(const ModelRequest& model, Monitor& monitor);

}  // namespace voxport
