#include "nn/batch_norm.h"

#include <cmath>

namespace voxport {

BatchNorm::BatchNorm(const Weights& w, int64_t channels)
    : gain_(w.tensor("weight", {channels})),
      shift_(w.tensor("bias", {channels})),
      mean_(w.tensor("running_mean", {channels})),
      variance_(w.tensor("running_var", {channels})) {
  w.ignore("num_batches_tracked");
}

Value BatchNorm::folded(const Value& before, bool is_bias) const {
  const auto make = [*this, before, is_bias] {
    const std::vector<Tensor> parts = {make_tensor(gain_), make_tensor(shift_), make_tensor(mean_),
                                       make_tensor(variance_)};
    const Tensor source = make_tensor(before);
    Tensor result = Tensor::uninitialized(DType::f32, source.sizes());
    const std::span<const float> values = source.values<float>();
    const size_t taps = values.size() / source.size(0);
    float* next = result.values<float>().data();
    for (int64_t channel = 0; channel < source.size(0); ++channel) {
      const auto at = [&](size_t part) -> double { return parts[part].values<float>()[channel]; };
      const double scale = at(0) / std::sqrt(at(3) + 1e-5);
      const double offset = is_bias ? at(1) - (at(2) * scale) : 0;
      for (const float value : values.subspan(channel * taps, taps)) {
        *next++ = static_cast<float>((value * scale) + offset);
      }
    }
    return result;
  };
  return constant(DType::f32, fixed_sizes(before.shape()), make, before.name());
}

}  // namespace voxport
