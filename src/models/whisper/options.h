// Whisper's own options.
#pragma once

#include "base/options/table.h"

namespace voxport::whisper {

struct Options {
  bool whole_windows = false;
};

const OptionTable<Options>& option_table();

}  // namespace voxport::whisper
