#include "formats/onnx/tuned/tuner.h"

#include <algorithm>

#include "base/error.h"

namespace voxport::tuned {

Tuner::Tuner(const Graph& graph, bool int8, bool int4, std::span<const Rule> rules)
    : rules_(rules),
      int8_(int8 || std::ranges::any_of(graph.values(), is_rounded)),
      int4_(int4),
      original_readers_(graph.use_counts()) {}

Value Tuner::tune(const Value& value, const Value& original) {
  Value result = replacement(value);
  readers_[result] += original_readers_.at(original);
  return result;
}

Value Tuner::replacement(const Value& value) {
  for (const Rule rule : rules_) {
    if (Value result = rule(value, *this)) return result;
  }
  for (size_t side = 0; side < value.inputs().size(); ++side) {
    const auto found = fusions_.find(value.input(side));
    if (found == fusions_.end() || readers(found->first) != 1) continue;
    if (Value grown = found->second.grow(value, side)) return grown;
  }
  return value;
}

int Tuner::readers(const Value& value) const { return readers_.at(value); }

Value Tuner::packed(const Value& weight, const std::function<Value()>& pack, kernels::WeightBits bits) {
  Value& result = packed_[{weight, bits}];
  if (!result) result = pack();
  return result;
}

bool is_rounded(const Value& weight) {
  const auto* op = weight.as<op::Dequantize>();
  return op != nullptr && op->unrounded && weight.input(0).dtype() == DType::i8;
}

Sizes window_attribute(const op::Window& window, int64_t taps) {
  return {taps, window.stride, window.dilation, window.pad_before, window.pad_after};
}

bool masks(const Value& value, size_t side) {
  return is(value, op::Binary::multiply) && value.input(side).shape() == value.shape() &&
         value.input(1 - side).shape() == value.shape_with(-1, 1);
}

Value packed_weights(const Value& weight, const std::function<Tensor()>& make, kernels::WeightBits bits) {
  const int64_t outputs = weight.dim(0).fixed();
  const int64_t inputs = element_count(fixed_sizes(weight.shape())) / outputs;
  const Sizes sizes = {kernels::packed_bytes(outputs, inputs, bits)};
  const auto pack = [make, inputs, bits, sizes, name = weight.name()] {
    const Tensor floats = make();
    Tensor packed = Tensor::uninitialized(DType::u8, sizes);
    with_context(name, [&] {
      kernels::pack_weights(floats.values<float>(), inputs, bits, {packed.data(), packed.bytes().size()});
    });
    return packed;
  };
  return constant(DType::u8, sizes, pack, weight.name() + "_packed");
}

Columns::Columns(const Value& value) : rows(value) {
  const auto* slice = value.as<op::Slice>();
  if (slice == nullptr || slice->axis != value.rank() - 1 || slice->step != 1 || !slice->start.is_fixed()) return;
  rows = value.input(0);
  offset = slice->start.fixed();
}

}  // namespace voxport::tuned
