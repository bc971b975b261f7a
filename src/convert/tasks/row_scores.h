// The scoring that the tasks which give rows of numbers share.
#pragma once

#include "convert/tasks/check.h"

namespace voxport {

struct RowMeasure {
  std::string title;
  std::string key;      // In JSON.
  std::string meaning;  // To follow a percentage.
  // Of a row with fp32's: 1 if they agree.
  double (*agreement)(std::span<const float> found, std::span<const float> wanted);
};

// By the mean agreement of each sample's rows. A number that is not finite is a fault.
Scores score_rows(const Trial& trial, const RowMeasure& measure);

}  // namespace voxport
