// One pass of rules over a graph, and what a rule may ask of it.
#pragma once

#include <any>
#include <span>

#include "fusion/common/operator.h"
#include "graph/graph.h"
#include "kernels/linear/packed_weights.h"

namespace voxport::fusion {

class Fuser {
 public:
  // Visits each value after its inputs. It is absorbed by the layer before it, or replaced by the first rule that
  // matches, or left as it is.
  static Graph apply(const Graph& graph, std::span<const Rule> rules, const FusionOptions& options);

  // Whether convolutions and attention are to be quantized.
  bool int8() const { return options_.int8; }
  // Whether linear layers that tolerate it get four bits.
  bool int4() const { return options_.int4; }

  // These two take a value that the pass has visited.
  // How many operations and outputs read it.
  int readers(const Value& value) const { return visited_.at(value).readers; }
  // The operation that it replaced, or itself. For a layer that absorbed others, that is the last of them.
  const Value& unfused(const Value& value) const { return visited_.at(value).unfused; }

  // The same result for each call with one weight and one number of bits, so that tied weights stay tied.
  Value pack_once(const Value& weight, const std::function<Value()>& pack,
                  kernels::WeightBits bits = kernels::WeightBits::eight);

  // Gives `layer.node()`. If only `next` reads that, as its input `side`, a copy of the layer is then asked to
  // `bool absorb(next, side)`. A copy that says no is thrown away.
  template <class Layer>
  Value add(const Layer& layer) {
    const auto absorb = [this, layer](const Value& next, size_t side) {
      Layer grown = layer;
      return grown.absorb(next, side) ? add(grown) : Value();
    };
    return layers_.emplace(layer.node(), AddedLayer{layer, absorb}).first->first;
  }

  // The layer that was added as `value`, or null.
  template <class Layer>
  const Layer* layer_of(const Value& value) const {
    const auto found = layers_.find(value);
    return found == layers_.end() ? nullptr : std::any_cast<Layer>(&found->second.layer);
  }

 private:
  struct Visited {
    Value unfused;
    int readers;
  };
  struct AddedLayer {
    std::any layer;
    std::function<Value(const Value& next, size_t side)> absorb;
  };

  Fuser(std::span<const Rule> rules, const FusionOptions& options) : rules_(rules), options_(options) {}
  Value replacement(const Value& value);

  std::span<const Rule> rules_;
  FusionOptions options_;
  std::map<Value, Visited> visited_;
  std::map<Value, AddedLayer> layers_;
  std::map<std::pair<Value, kernels::WeightBits>, Value> packed_;
};

}  // namespace voxport::fusion
