// What the rules of the tuning pass share. Each rule has a file in this folder and a line in tuned.cpp.
#pragma once

#include <any>
#include <span>

#include "formats/onnx/tuned_ops.h"
#include "graph/compound.h"
#include "graph/graph.h"
#include "kernels/linear/packed_weights.h"

namespace voxport::tuned {

class Tuner {
 public:
  // Gives what replaces `value`, whose inputs are tuned already, or no value to leave it to the later rules.
  using Rule = Value (*)(const Value& value, Tuner& tuner);

  Tuner(const Graph& graph, bool int8, bool int4, std::span<const Rule> rules);

  Value tune(const Value& value, const Value& original);

  // Whether convolutions and attention are to be rounded.
  bool int8() const { return int8_; }
  // Whether linear layers that tolerate it get four bits.
  bool int4() const { return int4_; }
  // How many operations and outputs read a value that has been tuned.
  int readers(const Value& value) const;
  // The same result for each call with one weight and one number of bits, so that tied weights stay tied.
  Value packed(const Value& weight, const std::function<Value()>& pack,
               kernels::WeightBits bits = kernels::WeightBits::eight);

  // Gives `layer.node()`. If only `next` reads that, as its input `side`, and no rule replaces `next`, a copy of the
  // layer is offered it with `bool absorb(next, side)`.
  template <class Layer>
  Value add(const Layer& layer) {
    const auto grow = [this, layer](const Value& next, size_t side) {
      Layer grown = layer;
      return grown.absorb(next, side) ? add(grown) : Value();
    };
    return fusions_.emplace(layer.node(), Fusion{layer, grow}).first->first;
  }

  // The layer that was added as `value`, or null.
  template <class Layer>
  const Layer* layer_of(const Value& value) const {
    const auto found = fusions_.find(value);
    return found == fusions_.end() ? nullptr : std::any_cast<Layer>(&found->second.layer);
  }

 private:
  struct Fusion {
    std::any layer;
    std::function<Value(const Value& next, size_t side)> grow;
  };

  Value replacement(const Value& value);

  std::span<const Rule> rules_;
  bool int8_;
  bool int4_;
  std::map<Value, int> original_readers_;
  std::map<Value, int> readers_;
  std::map<Value, Fusion> fusions_;
  std::map<std::pair<Value, kernels::WeightBits>, Value> packed_;
};

template <class Kind>
bool is(const Value& value, Kind kind) {
  return value.as<Kind>() != nullptr && *value.as<Kind>() == kind;
}

// A weight that `quantize` rounded, and that a rule may round in its own way instead.
bool is_rounded(const Value& weight);

// Whether `value` multiplies each frame of its input `side` by a number of its own.
bool masks(const Value& value, size_t side);

Sizes window_attribute(const op::Window& window, int64_t taps);

// In the layout of kernels/linear/packed_weights.h. `make` gives the floats of `weight`, with each output's in the
// order of its inputs.
Value packed_weights(const Value& weight, const std::function<Tensor()>& make,
                     kernels::WeightBits bits = kernels::WeightBits::eight);

// A value as columns of wider rows, which a kernel reads where they are.
struct Columns {
  explicit Columns(const Value& value);

  Value rows;
  int64_t offset = 0;
};

}  // namespace voxport::tuned
