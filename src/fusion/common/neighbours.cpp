#include "fusion/common/neighbours.h"

namespace voxport::fusion {

Columns::Columns(const Value& value) : rows(value) {
  const auto* slice = value.as<op::Slice>();
  if (slice == nullptr || slice->axis != value.rank() - 1 || slice->step != 1 || !slice->start.is_fixed()) return;
  rows = value.input(0);
  offset = slice->start.fixed();
}

RowNorm RowNorm::of(const Value& value) {
  if (const auto* op = value.as<op::LayerNorm>()) return {value.input(1), value.input(2), op->epsilon, true};
  if (const auto* op = value.as<op::RmsNorm>()) return {value.input(1), {}, op->epsilon, false};
  return {};
}

kernels::Activation activation_of(const Value& value) {
  using kernels::Activation;
  if (is(value, op::Unary::relu)) return Activation::relu;
  if (is(value, op::Unary::sigmoid)) return Activation::sigmoid;
  if (value.as<op::Gelu>() != nullptr) return Activation::gelu;
  return value.as<op::Silu>() != nullptr ? Activation::silu : Activation::none;
}

std::optional<float> scale_of(const Value& next, size_t side) {
  if (!is(next, op::Binary::multiply)) return std::nullopt;
  const Value& factor = next.input(1 - side);
  if (factor.as<op::Constant>() == nullptr || factor.rank() != 0) return std::nullopt;
  return make_tensor(factor).values<float>()[0];
}

Value residual_of(const Value& next, size_t side) {
  return is(next, op::Binary::add) && next.input(0).shape() == next.input(1).shape() ? next.input(1 - side) : Value();
}

}  // namespace voxport::fusion
