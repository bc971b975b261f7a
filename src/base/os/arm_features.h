// The instructions for products of bytes that this Arm CPU has. Other CPUs have neither.
#pragma once

namespace voxport {

struct ArmFeatures {
  bool dotprod = false;  // Both sides signed, or both unsigned.
  bool i8mm = false;     // Also one of each.
};

ArmFeatures arm_features();

}  // namespace voxport
