#include "nn/causal.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "nn/phase_filters.h"

namespace voxport {
namespace {

Value mapped(const Value& weight, float (*function)(float)) {
  const auto make = [weight, function] {
    const Tensor source = make_tensor(weight);
    Tensor result = Tensor::uninitialized(DType::f32, source.sizes());
    std::ranges::transform(source.values<float>(), result.values<float>().begin(), function);
    return result;
  };
  return constant(DType::f32, fixed_sizes(weight.shape()), make, weight.name());
}

Value prepared(const Value& x, Past& past, int64_t taps, const CausalOptions& options) {
  const Value extended = past.before(x, (taps - 1) * options.dilation);
  return options.snake ? snake(extended, *options.snake) : extended;
}

}  // namespace

Value Past::before(const Value& x, int64_t count) {
  if (graph_ == nullptr || count == 0) return pad(x, 1, count, 0);
  const Value earlier = graph_->input(fmt("past.{}", present_.size()), x.dtype(), x.shape_with(1, count));
  Value all = prepend_past(earlier, x);
  present_.push_back(next_past(all));
  return all;
}

void Past::add_outputs() const {
  for (size_t i = 0; i < present_.size(); ++i) graph_->output(fmt("present.{}", i), present_[i]);
}

Value snake(const Value& x, const Weights& w) {
  const Sizes channels = {x.dim(-1).fixed()};
  const Value frequency = mapped(w.tensor("alpha", channels), [](float alpha) { return std::exp(alpha); });
  const Value height = mapped(w.tensor("beta", channels), [](float beta) { return 1 / (std::exp(beta) + 1e-9F); });
  return snake(x, frequency, height);
}

Value causal_conv(const Value& x, Past& past, const Weights& w, int64_t outputs, int64_t kernel,
                  const CausalOptions& options) {
  return conv1d(prepared(x, past, kernel, options), w, outputs, kernel,
                {.window = {.dilation = options.dilation}, .groups = options.groups, .tolerance = options.tolerance});
}

Value causal_upsample(const Value& x, Past& past, const Weights& w, int64_t outputs, int64_t kernel, int64_t rate,
                      const CausalOptions& options) {
  const int64_t taps = (kernel + rate - 1) / rate;
  const Value filters = phase_filters(w.tensor("weight", {x.dim(2).fixed(), outputs, kernel}), rate, taps);
  const Value bias = concat(std::vector(rate, w.tensor("bias", {outputs})), 0);
  const Value phases = conv1d(prepared(x, past, taps, options), filters, bias, {}, 1, options.tolerance);
  return reshape(phases, {x.dim(0), x.dim(1) * rate, outputs});
}

}  // namespace voxport
