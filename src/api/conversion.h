// Converting, verifying and inspecting, by a model's name.
#pragma once

#include "api/models.h"
#include "convert/export/export.h"
#include "convert/export/usage.h"
#include "convert/inspect.h"
#include "convert/options.h"
#include "convert/verify/report.h"
#include "convert/verify/verify.h"

namespace voxport {

struct VerifyRequest {
  // A bundle's checkpoint; if it is empty, the bundle's manifest names it. The model's base, revision and vocoder are
  // that checkpoint's.
  std::string against;
  VerifyOptions checks;
  fs::path report;
};

const OptionTable<VerifyRequest>& verify_request_options();

// The options and the folder are checked before anything is downloaded.
Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor);
Verification verify_model(const ModelRequest& model, const RunOptions& run, const VerifyRequest& request,
                          Monitor& monitor);
Inspection inspect_model(const ModelRequest& model, Monitor& monitor);

}  // namespace voxport
