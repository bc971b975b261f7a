// The optional instructions of this Arm CPU that the kernels use. Other CPUs have none.
#pragma once

namespace voxport {

struct ArmFeatures {
  bool dotprod = false;  // Products of bytes, both signed, or both unsigned.
  bool i8mm = false;     // Also one of each.
  bool bf16 = false;
};

ArmFeatures arm_features();

}  // namespace voxport
