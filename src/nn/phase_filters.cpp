#include "nn/phase_filters.h"

#include "graph/compound.h"

namespace voxport {

Value phase_filters(const Value& weight, int64_t rate, int64_t taps) {
  const Sizes old = fixed_sizes(weight.shape());
  const Sizes sizes = {rate * old[1], old[0], taps};
  const auto make = [weight, rate, taps, old, sizes] {
    const Tensor source = make_tensor(weight);
    Tensor filters = Tensor::zeros(DType::f32, sizes);
    const float* next = source.values<float>().data();
    const std::span<float> values = filters.values<float>();
    for (int64_t in = 0; in < old[0]; ++in) {
      for (int64_t out = 0; out < old[1]; ++out) {
        for (int64_t k = 0; k < old[2]; ++k) {
          const int64_t filter = (k % rate * old[1]) + out;
          values[(((filter * old[0]) + in) * taps) + (taps - 1 - (k / rate))] = *next++;
        }
      }
    }
    return filters;
  };
  return constant(DType::f32, sizes, make, weight.name());
}

Value transposed_conv(const Value& x, const Value& weight, const Value& bias, int64_t rate, int64_t padding,
                      Tolerance tolerance) {
  const int64_t kernel = weight.dim(2).fixed();
  const int64_t taps = (kernel + rate - 1) / rate;
  const Value phases = conv1d(x, phase_filters(weight, rate, taps), bias ? concat(std::vector(rate, bias), 0) : Value(),
                              {.pad_before = taps - 1, .pad_after = taps - 1}, 1, tolerance);
  const Value frames = reshape(phases, {x.dim(0), phases.dim(1) * rate, weight.dim(1)});
  return slice(frames, 1, padding, x.dim(1) * rate + (kernel - rate - (2 * padding)));
}

}  // namespace voxport
