// How ONNX and OpenVINO spell the target of a reshape.
#pragma once

#include <utility>

#include "graph/value.h"

namespace voxport {

// 0 keeps an axis and -1 takes the rest, which spares most reshapes any arithmetic.
inline Shape reshape_pattern(const Value& reshaped) {
  const Value& x = reshaped.input(0);
  Shape shape = reshaped.shape();
  bool inferred = false;
  for (int axis = 0; axis < reshaped.rank(); ++axis) {
    if (shape[axis].is_fixed()) continue;
    if (axis < x.rank() && shape[axis] == x.dim(axis)) {
      shape[axis] = 0;
    } else if (!std::exchange(inferred, true)) {
      shape[axis] = -1;
    }
  }
  return shape;
}

}  // namespace voxport
