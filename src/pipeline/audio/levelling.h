// Brings soft speech up to the level of the rest of its clip, for a model that would take it for the background.
#pragma once

#include <span>

namespace voxport {

// `probabilities` has the speech detector's for each frame of `samples`. Only stretches of speech that stay far below
// the rest are changed, so most clips stay exactly as they are.
void raise_soft_speech(std::span<float> samples, std::span<const float> probabilities);

}  // namespace voxport
