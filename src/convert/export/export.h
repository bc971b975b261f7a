// A checkpoint to a portable bundle.
#pragma once

#include <optional>

#include "base/monitor.h"
#include "bundle/manifest.h"
#include "bundle/source.h"
#include "formats/format.h"

namespace voxport {

struct ExportOptions {
  std::string format = std::string(kDefaultFormat);
  // None is the format's usual one, or for a bundle that is saved again, what it has.
  std::vector<Precision> precisions;
  // The runtime whose file names and signatures to use; empty for the family's usual one.
  std::string layout;
  std::optional<int> opset;
  // For formats with fixed shapes: the audio that the graphs take at once.
  std::optional<double> window_seconds;
  // Check what was written, and keep none of it if it fails.
  bool verify = true;
  int threads = 0;
  // For int4: how many weights of a row share a scale.
  std::optional<int64_t> group_size;
  // Quantize to this budget, a fraction, on these recordings or texts; see Budget. Or else follow a saved plan.
  std::optional<double> max_drift;
  std::vector<fs::path> calibration;
  fs::path plan;
  // Replace another model's bundle, and files that are foreign or edited; see Destination.
  bool overwrite = false;
};

// Throws a usage error for options that suit no model. It is cheap, so it can come before a download.
void check_export_options(const ExportOptions& given);

// Nothing in `folder` changes unless all goes well. Returns the files that were written, and the differences found.
Manifest export_model(const ModelSource& source, const fs::path& folder, const ExportOptions& given, Monitor& monitor);

}  // namespace voxport
