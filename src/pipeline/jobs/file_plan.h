// Which files a command reads, and where the result of each goes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files/text_file.h"
#include "pipeline/jobs/input_files.h"

namespace voxport {

// Stands for standard input or output.
constexpr std::string_view kStandardStream = "-";

struct PlannedFile {
  fs::path input;
  fs::path output;  // Empty for standard output.
  // From a manifest.
  AudioRange range;
  std::string language;
};

// An argument or a subfolder that gave no file.
struct UnreadableInput {
  std::string name;
  std::string error;
};

struct FilePlan {
  explicit FilePlan(const Monitor& cancelled_by) : monitor(&cancelled_by) {}

  // A folder stands for the files of that kind below it, in name order, and its outputs mirror its subfolders.
  void add(const std::string& input, const InputKind& kind);
  // The recordings that a list or a manifest names. Their outputs mirror what is below the folder that has them all.
  void add_list(const std::string& list);

  // After the inputs, one of these two. No two inputs share an output. They throw if nothing can be written there.
  void write_into_folder(const fs::path& folder, std::string_view extension);
  void write_to_file(const std::string& output);
  // Throws if one of them is an input or a side input.
  void protect_inputs(std::span<const fs::path> outputs) const;

  const Monitor* monitor;
  std::vector<PlannedFile> files;     // Until the outputs are set, each has its name within an output folder there.
  std::vector<fs::path> side_inputs;  // Read too, but without an output: lists, a voice, a lexicon.
  std::vector<UnreadableInput> unreadable;
};

// All of a text file, of a pipe, or of standard input.
std::string read_text_input(const std::string& input, size_t max_bytes = kMaxTextFileBytes);

// True if `output` is to be a folder: it is one, it ends in a slash, or there may be `many` inputs. It is a usage error
// to give many the name of a single file, which `names_a_format` tells.
bool writes_to_folder(const std::string& output, bool many, bool names_a_format);

}  // namespace voxport
