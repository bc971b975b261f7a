// wav2vec2's first convolution, whose result is 6.5 MB for a second of audio, with the norm over time after it.
#include <optional>

#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

// matmul(transpose(mask), x) / counts
struct Mean {
  Value x;
  Value mask;
  Value counts;
};

std::optional<Mean> as_mean(const Value& value) {
  if (!is(value, op::Binary::divide) || value.input(0).as<op::MatMul>() == nullptr) return {};
  const Value& turned = value.input(0).input(0);
  const Value& x = value.input(0).input(1);
  if (turned.as<op::Transpose>() == nullptr || x.rank() != 3 || turned.shape() != Shape{x.dim(0), 1, x.dim(1)} ||
      turned.input(0).shape() != x.shape_with(2, 1) || value.input(1).shape() != Shape{x.dim(0), 1, 1}) {
    return {};
  }
  return Mean{x, turned.input(0), value.input(1)};
}

// Whether `value` is a Depthwise operator on one channel, without masks.
bool filters_samples(const Value& value) {
  const auto* op = value.as<op::Foreign>();
  return op != nullptr && op->type == kDepthwise && value.input(0).dim(2) == 1 && !value.input(3) && !value.input(4);
}

}  // namespace

// gelu(centred * (gain / sqrt(mean(centred * centred) + epsilon)) + bias), where centred is x - mean(x).
Value tune_standardize(const Value& value, Tuner& /*tuner*/) {
  if (value.as<op::Gelu>() == nullptr || !is(value.input(0), op::Binary::add)) return {};
  const Value& scaled = value.input(0).input(0);
  if (!is(scaled, op::Binary::multiply)) return {};
  const Value& centred = scaled.input(0);
  const Value& factor = scaled.input(1);
  if (!is(centred, op::Binary::subtract) || !is(factor, op::Binary::divide) || !is(factor.input(1), op::Unary::sqrt) ||
      !is(factor.input(1).input(0), op::Binary::add)) {
    return {};
  }
  const std::optional<Mean> mean = as_mean(centred.input(1));
  const std::optional<Mean> variance = as_mean(factor.input(1).input(0).input(0));
  if (!mean || !variance || mean->x != centred.input(0) || mean->mask != variance->mask ||
      mean->counts != variance->counts || !is(variance->x, op::Binary::multiply) ||
      variance->x.inputs() != std::vector{centred, centred}) {
    return {};
  }
  const Value& epsilon = factor.input(1).input(0).input(1);
  const Value& gain = factor.input(0);
  const Value& bias = value.input(0).input(1);
  if (epsilon.as<op::Constant>() == nullptr || epsilon.rank() != 0 || gain.shape() != Shape{mean->x.dim(2)} ||
      bias.shape() != gain.shape() || !filters_samples(mean->x)) {
    return {};
  }
  const Value& source = mean->x;
  op::Foreign fused{kDomain, kStandardize, source.as<op::Foreign>()->attributes};
  fused.attributes.emplace_back("epsilon", make_tensor(epsilon).values<float>()[0]);
  return {std::move(fused),
          {source.input(0), source.input(1), mean->mask, mean->counts, gain, bias, source.input(2)},
          value.dtype(),
          value.shape(),
          source.name()};
}

}  // namespace voxport::tuned
