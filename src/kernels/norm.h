// Layer and RMS normalisation, as a part of other kernels.
#pragma once

namespace voxport::kernels {

// With no gain there is no norm.
struct Norm {
  const float* gain = nullptr;
  const float* bias = nullptr;  // May be null.
  float epsilon = 1e-5F;
  bool centred = true;  // False leaves the mean in, which makes it an RMS norm.
};

}  // namespace voxport::kernels
