// Proves a bundle or a tuned build against the fp32 graphs of the checkpoint that it was made from.
#pragma once

#include "bundle/source_model.h"
#include "convert/verify/verification.h"

namespace voxport {

struct VerifyOptions {
  // Of a bundle: only this one, not all that it has. Of a checkpoint: that of its tuned build, by default int8.
  std::optional<Precision> precision;
  EngineOptions engine;
  // In place of the built-in samples: recordings or folders of them, or texts for a model that speaks.
  std::vector<fs::path> audio;
  std::vector<std::string> texts;
  // A file of NumPy arrays from the makers' code; empty for none.
  fs::path expected;
  // Fails a precision whose drift is higher.
  std::optional<double> max_drift;
  // Measures the error by layer even where nothing is wrong.
  bool layers = false;
};

// The checkpoint of the bundle that this describes; none if it is not known.
using FindSource = std::function<std::optional<ModelSource>(const Manifest& manifest)>;

// A checkpoint stands for its tuned build. What is wrong with the model is in the result; what keeps it from being
// checked, such as a source that is another model, is thrown.
Verification verify_model(const ModelSource& model, const FindSource& find_source, const VerifyOptions& options,
                          Monitor& monitor);

// Export's own check of what it has just written into `folder`: those that need no run, one short run of each
// graph, and the whole model on the built-in sentence if its task can score that. Records the results in `manifest`, or
// throws a mismatch. A table of tensors is read back and compared, but not run.
void verify_briefly(const SourceModel& model, const Layout& layout, const fs::path& folder, Manifest& manifest,
                    int threads, Monitor& monitor);

}  // namespace voxport
