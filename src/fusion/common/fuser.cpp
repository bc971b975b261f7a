#include "fusion/common/fuser.h"

#include <algorithm>

#include "fusion/common/weights.h"

namespace voxport::fusion {

Graph Fuser::apply(const Graph& graph, std::span<const Rule> rules, const FusionOptions& options) {
  Fuser fuser(rules, {.int8 = options.int8 || std::ranges::any_of(graph.values(), is_int8), .int4 = options.int4});
  const std::map<Value, int> readers = graph.use_counts();
  return graph.rewritten([&](const Value& value, const Value& original) {
    Value result = fuser.replacement(value);
    fuser.visited_[result] = {value, readers.at(original)};
    return result;
  });
}

Value Fuser::replacement(const Value& value) {
  for (size_t side = 0; side < value.inputs().size(); ++side) {
    const auto found = layers_.find(value.input(side));
    if (found == layers_.end() || readers(found->first) != 1) continue;
    if (Value grown = found->second.absorb(value, side)) return grown;
  }
  for (const Rule rule : rules_) {
    if (Value result = rule(value, *this)) return result;
  }
  return value;
}

Value Fuser::pack_once(const Value& weight, const std::function<Value()>& pack, kernels::WeightBits bits) {
  Value& result = packed_[{weight, bits}];
  if (!result) result = pack();
  return result;
}

}  // namespace voxport::fusion
