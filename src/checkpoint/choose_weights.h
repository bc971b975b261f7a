// Which of the files in a folder or archive holds the model.
#pragma once

#include "checkpoint/archive/file_set.h"

namespace voxport {

// Where a model that was published for transformers.js has its fp32 weights.
constexpr std::string_view kGraphInSubfolder = "onnx/model.onnx";

// Only a guess; what a file is shows in its content.
bool is_named_like_weights(std::string_view name);

// The name of a file of weights, an index of shards or an archive. Where there was a choice, `monitor` is told.
std::string choose_weights(const FileSet& files, Monitor& monitor);

// The folder's .nemo, if it has just one and that has not been unpacked beside itself.
std::optional<std::string> sole_nemo(const FileSet& files);

}  // namespace voxport
