// SpeechT5's own options: when its decoder stops.
#pragma once

#include "base/options/table.h"

namespace voxport::speecht5 {

// What is absent stays as generation_config.json has it.
struct Options {
  std::optional<double> threshold;
  std::optional<double> min_length_ratio;
  std::optional<double> max_length_ratio;
};

const OptionTable<Options>& option_table();

}  // namespace voxport::speecht5
