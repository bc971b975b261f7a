// Named voices that are kept apart from their model: a file of a data set on the hub.
#pragma once

#include <string_view>

namespace voxport {

struct VoiceLibrary {
  std::string_view data_set;
  std::string_view file;
};

}  // namespace voxport
