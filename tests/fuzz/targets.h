// The readers that are fuzzed. Whatever the files hold, a reader must give a result or throw an Error that was written
// for the user.
#pragma once

#include <span>

#include "fuzz/files.h"

namespace voxport::fuzz {

struct Target {
  std::string_view name;
  // Sound inputs, by name.
  std::map<std::string, Files> (*seeds)();
  // `scratch` is an empty folder.
  void (*read)(const fs::path& folder, const fs::path& scratch);
};

Target checkpoint_target();
Target table_target();
Target bundle_target();
Target coreml_target();
Target events_target();
Target book_target();
std::span<const Target> targets();

// Returns why the input was refused, or nothing if it was read. Throws on a fault of the reader.
std::optional<std::string> run(const Target& target, std::string_view input);

}  // namespace voxport::fuzz
