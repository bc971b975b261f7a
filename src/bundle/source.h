// A model on this machine, and where it came from.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/format.h"

namespace voxport {

struct ModelSource {
  // A checkpoint or a bundle: a folder or a file.
  fs::path path;
  // A checkpoint that supplies the small files that a fine-tune lacks.
  std::optional<fs::path> base;
  // For a model from the hub: its repository and the commit.
  std::string hub_id;
  std::string revision;
  // If it is in a folder of that repository: a name that leads to it, such as "piper/en_US-john-medium".
  std::string hub_folder;
  // A checkpoint, for a family whose vocoder is one of its own. Without it, `fetch` is asked for the usual one.
  std::optional<fs::path> vocoder;
  std::function<fs::path(const std::string& hub_id)> fetch;
  // For a checkpoint that has a usual base, if `base` names none.
  std::function<fs::path(const std::string& hub_id)> fetch_small_files;
};

}  // namespace voxport
