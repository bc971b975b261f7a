// Which files a command reads, and where the result of each goes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

// Stands for standard input or output.
constexpr std::string_view kStandardStream = "-";

// What to look for in a folder. A file that is named is read whatever it is called.
struct InputKind {
  std::string_view extensions;  // With spaces between them.
  std::string_view name;
};

constexpr InputKind kRecordings{
    .extensions =
        ".3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .caf .flac .flv .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 "
        ".mp4 .mpeg .mpg .mts .oga .ogg .ogv .opus .rf64 .sph .spx .w64 .wav .wave .weba .webm .wma .wmv .wv",
    .name = "audio or video file"};

struct PlannedFile {
  fs::path input;
  fs::path output;  // Empty for standard output.
};

struct FilePlan {
  std::vector<PlannedFile> files;
  std::vector<std::string> errors;  // One for each argument that gave no file.
};

// True if `output` is to be a folder: it is one, it ends in a slash, or the inputs are several or a folder.
bool writes_to_folder(std::span<const std::string> inputs, const std::string& output);

// A folder stands for the files of that kind below it, in name order, and its outputs mirror its subfolders.
// No two inputs share an output, and no output is an input. Throws if the outputs cannot be written there.
FilePlan plan_files(std::span<const std::string> inputs, const std::string& output, std::string_view extension,
                    const InputKind& kind);

}  // namespace voxport
