// The scoring that the tasks which give audio share.
#pragma once

#include "convert/tasks/check.h"

namespace voxport {

// By length, and by signal-to-noise ratio where the lengths are equal. Silence or NaN is a fault, unless fp32 gave that
// too. A wanted outcome without a sample rate asks only for sound. `heading` is that of the column of samples.
Scores score_audio(const Trial& trial, const std::string& heading);

}  // namespace voxport
