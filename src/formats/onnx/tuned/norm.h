// A layer norm or an RMS norm, as the inputs and attributes of an operator that takes it in.
#pragma once

#include "graph/value.h"

namespace voxport::tuned {

struct FusedNorm {
  // With no gain, if `value` is no norm.
  static FusedNorm of(const Value& value) {
    if (const auto* op = value.as<op::LayerNorm>()) return {value.input(1), value.input(2), op->epsilon, 1};
    if (const auto* op = value.as<op::RmsNorm>()) return {value.input(1), {}, op->epsilon, 0};
    return {};
  }

  Value gain;
  Value bias;
  float epsilon = 0;
  int64_t centred = 0;
};

}  // namespace voxport::tuned
