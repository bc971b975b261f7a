#include "fusion/common/weights.h"

#include "base/error.h"
#include "graph/ops.h"

namespace voxport::fusion {
namespace {

int64_t inputs_per_output(const Value& weight) {
  return element_count(fixed_sizes(weight.shape())) / weight.dim(0).fixed();
}

}  // namespace

bool is_int8(const Value& weight) {
  const auto* op = weight.as<op::Dequantize>();
  return op != nullptr && op->unquantized && weight.input(0).dtype() == DType::i8;
}

Value unquantized(const Value& weight) {
  return constant(DType::f32, fixed_sizes(weight.shape()), weight.as<op::Dequantize>()->unquantized, weight.name());
}

Value stored_half(const Value& weight) {
  return weight.as<op::Cast>() != nullptr && weight.input(0).as<op::Constant>() != nullptr ? weight.input(0) : Value();
}

Value packed_constant(const Value& weight, int64_t bytes, Packer pack) {
  const auto make = [weight, bytes, pack = std::move(pack)] {
    const Tensor floats = make_tensor(weight).to(DType::f32);
    Tensor packed = Tensor::uninitialized(DType::u8, {bytes});
    with_context(weight.name(), [&] { pack(floats.values<float>(), {packed.data(), packed.bytes().size()}); });
    return packed;
  };
  return constant(DType::u8, {bytes}, make, weight.name() + "_packed");
}

Value packed_weights(const Value& weight, kernels::WeightBits bits, bool rotated) {
  const kernels::PackedWeights layout{
      .outputs = weight.dim(0).fixed(), .inputs = inputs_per_output(weight), .bits = bits, .rotated = rotated};
  return packed_constant(weight, layout.bytes(),
                         [layout](auto floats, auto packed) { kernels::pack_weights(floats, layout, packed); });
}

Value shared_packed_weights(const Value& weight, kernels::WeightBits bits, Fuser& fuser) {
  return fuser.pack_once(weight, [&] { return packed_weights(unquantized(weight), bits); }, bits);
}

Value depthwise_filters(const Value& weight) {
  return transpose(reshape(weight, {weight.dim(0), inputs_per_output(weight)}));
}

}  // namespace voxport::fusion
