// The options of exporting and of verifying.
#pragma once

#include "base/options/table.h"
#include "convert/export/export.h"
#include "convert/verify/verify.h"

namespace voxport {

const OptionTable<ExportOptions>& export_options();
// Without those that say how the model is run.
const OptionTable<VerifyOptions>& verify_options();

}  // namespace voxport
