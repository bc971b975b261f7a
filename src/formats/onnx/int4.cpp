#include "formats/onnx/int4.h"

#include <numeric>
#include <set>

#include "formats/common.h"
#include "graph/ops.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

// Lets the runtime round each block of activations to int8, which is several times as fast as widening the weights.
constexpr int64_t kInt8Accuracy = 4;

// The operator's weights, scales and zero points. Releases before 1.18 want the last two flat.
std::vector<Value> blocks_of(const Value& weight, int64_t size) {
  const int64_t outputs = weight.dim(0).fixed();
  const int64_t blocks = weight.dim(1).fixed() / size;
  const GroupedWeight grouped = quantize_groups(weight, 4, size);
  return {packed_nibbles(grouped.steps, size, {outputs, blocks, size / 2}), reshape(grouped.scales, {outputs * blocks}),
          packed_nibbles(grouped.zero_points, blocks, {outputs * ((blocks + 1) / 2)})};
}

}  // namespace

Graph with_int4_layers(const Graph& graph, int64_t block_size) {
  // Tied weights stay tied. A table that is looked up too would be stored twice.
  std::set<Value> tables;
  for (const Value& value : graph.values()) {
    const auto* lookup = value.as<op::Embedding>();
    if (lookup != nullptr && lookup->tolerance.lowest >= Precision::int8) tables.insert(value.input(1));
  }
  std::map<Value, std::vector<Value>> stored;
  return graph.rewritten([&](const Value& value, const Value&) {
    const auto* layer = value.as<op::Linear>();
    if (layer == nullptr || layer->tolerance.lowest != Precision::int4) return value;
    const Value& weight = value.input(1);
    const int64_t size = !is_constant(weight) ? 0 : std::gcd(weight.dim(1).fixed(), block_size);
    if (size < kSmallestInt4Block || tables.contains(weight)) return value;
    std::vector<Value>& parts = stored[weight];
    if (parts.empty()) parts = blocks_of(weight, size);
    op::Foreign op{"com.microsoft",
                   "MatMulNBits",
                   {{"K", weight.dim(1).fixed()},
                    {"N", weight.dim(0).fixed()},
                    {"accuracy_level", kInt8Accuracy},
                    {"bits", 4},
                    {"block_size", size}}};
    const Value product(std::move(op), {value.input(0), parts[0], parts[1], parts[2]}, value.dtype(), value.shape(),
                        value.name());
    return value.input(2) ? product + value.input(2) : product;
  });
}

}  // namespace voxport
