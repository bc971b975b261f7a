// The one fingerprint of a model, by which bundles, tuned builds and records of finished outputs know it. It follows
// the content of its weights, configs and tokenizers, wherever they are kept, and nothing else in their folder.
#pragma once

#include "bundle/source.h"
#include "checkpoint/checkpoint_files.h"
#include "graph/precision.h"

namespace voxport {

// Of a checkpoint with its base and any vocoder that the source names, or of the files that a bundle runs at
// `precision`.
std::string model_fingerprint(const ModelSource& source, Monitor& monitor, std::optional<Precision> precision = {});
// The same, for a checkpoint whose files have been found.
std::string model_fingerprint(const CheckpointFiles& files, const std::optional<fs::path>& vocoder, Monitor& monitor);

// What records of version 1 have in its place: see fingerprint_v1.
std::string model_fingerprint_v1(const ModelSource& source);

// What was made of a checkpoint that changed meanwhile is neither the old one's nor the new one's.
void require_unchanged(const ModelSource& source, const std::string& fingerprint, Monitor& monitor);

}  // namespace voxport
