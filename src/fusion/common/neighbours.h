// The operations next to a layer that several operators absorb.
#pragma once

#include <optional>

#include "graph/value.h"
#include "kernels/linear/linear.h"

namespace voxport::fusion {

// For the operations that are enumerations, as in is(value, op::Unary::relu).
template <class Kind>
bool is(const Value& value, Kind kind) {
  return value.as<Kind>() != nullptr && *value.as<Kind>() == kind;
}

// A value as columns of wider rows, which a kernel reads where they are.
struct Columns {
  explicit Columns(const Value& value);

  Value rows;
  int64_t offset = 0;
};

// A layer norm or an RMS norm.
struct RowNorm {
  // With no gain, if `value` is neither.
  static RowNorm of(const Value& value);

  Value gain;
  Value bias;
  float epsilon = 0;
  bool centred = false;
};

// Activation::none if `value` is no activation that a kernel has.
kernels::Activation activation_of(const Value& value);

// These two take an operation that reads a layer's result as its input `side`.
// The number that it multiplies the result by, if it does.
std::optional<float> scale_of(const Value& next, size_t side);
// What it adds to the result, if that has the result's shape; or no value.
Value residual_of(const Value& next, size_t side);

}  // namespace voxport::fusion
