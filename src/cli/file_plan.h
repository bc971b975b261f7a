// Which recordings `transcribe` reads, and where each transcript goes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

// Stands for standard input or output.
constexpr std::string_view kStandardStream = "-";

struct PlannedFile {
  fs::path input;
  fs::path output;  // Empty for standard output.
};

struct FilePlan {
  std::vector<PlannedFile> files;
  std::vector<std::string> errors;  // One for each argument that gave no recording.
};

// True if `output` is to be a folder: it is one, it ends in a slash, or the inputs are several or a folder.
bool writes_to_folder(std::span<const std::string> inputs, const std::string& output);

// A folder stands for the audio and video files below it, in name order, and its outputs mirror its subfolders.
// No two inputs share an output, and no output is an input. Throws if the outputs cannot be written there.
FilePlan plan_files(std::span<const std::string> inputs, const std::string& output, std::string_view extension);

}  // namespace voxport
