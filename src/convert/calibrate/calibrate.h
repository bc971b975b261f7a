// Quantizing to a budget: the smallest mix of precisions whose output stays close enough to fp32's.
#pragma once

#include "bundle/source_model.h"
#include "convert/calibrate/plan.h"
#include "formats/format.h"

namespace voxport {

struct Budget {
  // A fraction: of the words, for a task that gives words. See VariantResult::drift.
  double max_drift = 0;
  // Recordings, or text files for a model that speaks, or folders of them; none for the built-in samples.
  std::vector<fs::path> calibration;
};

// Starts with every layer at the options' precision, and raises those that cost most for their size until the written
// model is within the budget. Scratch files are made beside `place`. Throws, with what was reached, if none is.
Plan calibrate(const SourceModel& model, const Layout& layout, const Format& format, const WriteOptions& options,
               const Budget& budget, const fs::path& place, int threads, Monitor& monitor);

}  // namespace voxport
