// Max pooling in floats: a layer of SincNet. Before it: an instance norm of raw audio, then the magnitudes of its
// convolution, whose 0.5 MB for each second are never stored. After it: an instance norm, then a leaky ReLU.
#include "kernels/convolution/max_pool.h"

#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"

namespace voxport::fusion {
namespace {

Schema max_pool_schema() {
  return {
      .name = "PoolAndNorm",
      .inputs = {required_input("x"), optional_input("filters"), optional_input("norm_gain"),
                 optional_input("norm_bias"), optional_input("x_gain"), optional_input("x_bias")},
      .attributes = {integer_attribute("size", 1, 1024), integer_attribute("channels", 1), window_attribute("window"),
                     real_attribute("epsilon"), real_attribute("x_epsilon"), real_attribute("slope")}};
}

bool is_whole_norm(const Value& value) {
  return value.as<op::InstanceNorm>() != nullptr && !value.input(1) && value.input(3) && value.input(4);
}

struct FusedMaxPool {
  Value pool;
  Value filter;  // The convolution.
  Value norm;
  std::optional<float> slope;

  Value node() const {
    const Sizes window =
        filter ? window_list(filter.as<op::Conv1d>()->window, filter.input(1).dim(2).fixed()) : window_list({}, 1);
    const Value x_norm = filter && is_whole_norm(filter.input(0)) ? filter.input(0) : Value();
    const Value& first = x_norm ? x_norm : filter ? filter : pool;
    const auto part = [](const Value& of, size_t input) { return of ? of.input(input) : Value(); };
    const auto epsilon = [](const Value& of) { return of ? of.as<op::InstanceNorm>()->epsilon : 0.0F; };
    return max_pool_schema().node({{"x", first.input(0)},
                                   {"filters", filter ? depthwise_filters(filter.input(1)) : Value()},
                                   {"norm_gain", part(norm, 3)},
                                   {"norm_bias", part(norm, 4)},
                                   {"x_gain", part(x_norm, 3)},
                                   {"x_bias", part(x_norm, 4)}},
                                  {{"size", pool.as<op::MaxPool>()->size},
                                   {"channels", pool.dim(2).fixed()},
                                   {"window", window},
                                   {"epsilon", epsilon(norm)},
                                   {"x_epsilon", epsilon(x_norm)},
                                   {"slope", slope.value_or(1)}},
                                  pool.shape(), filter ? filter.name() : "");
  }

  bool absorb(const Value& next, size_t side) {
    if (!norm) {
      norm = next;
      return side == 0 && is_whole_norm(next);
    }
    const auto* op = next.as<op::LeakyRelu>();
    return op != nullptr && !std::exchange(slope, op->slope);
  }
};

bool is_plain_filter(const Value& layer) {
  const auto* op = layer.as<op::Conv1d>();
  return op != nullptr && layer.input(0).dim(2) == 1 && layer.input(1).as<op::Constant>() != nullptr &&
         !layer.input(2) && op->window.dilation == 1 && op->window.pad_before + op->window.pad_after == 0;
}

Value max_pool_rule(const Value& value, Fuser& fuser) {
  if (value.as<op::MaxPool>() == nullptr) return {};
  const Value& x = value.input(0);
  const Value filter = is(x, op::Unary::abs) ? fuser.unfused(x.input(0)) : Value();
  return fuser.add(FusedMaxPool{value, is_plain_filter(filter) ? filter : Value()});
}

class MaxPoolKernel {
 public:
  explicit MaxPoolKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        fixed_{.channels = attributes.integer("channels"),
               .size = attributes.integer("size"),
               .x_norm = {.epsilon = attributes.real("x_epsilon")},
               .norm = {.epsilon = attributes.real("epsilon")},
               .slope = attributes.real("slope")} {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    const Argument filters = context.input("filters");
    kernels::MaxPool pool = fixed_;
    const int64_t inputs = filters ? 1 : pool.channels;
    require(x.sizes.size() == 3 && x.sizes[2] == inputs, "pooling expected [batch, frames, {}]", inputs);
    pool.batch = x.sizes[0];
    pool.x = x.elements<float>();
    pool.window = window_.over(x.sizes[1]);
    const int64_t last_start = (pool.window.output_frames - 1) * pool.window.stride;
    require(filters ? last_start + pool.window.taps <= x.sizes[1] : window_.is_pointwise(),
            "the window before pooling reaches past the input");
    pool.filters = filters.elements<float>(pool.window.taps * pool.channels);
    const auto read_norm = [&](kernels::MaxPool::Norm& norm, const char* gain, const char* bias, int64_t channels) {
      norm.gain = context.input(gain).elements<float>(channels);
      norm.bias = context.input(bias).elements<float>(channels);
      require((norm.gain == nullptr) == (norm.bias == nullptr), "a norm needs both a gain and a bias");
    };
    read_norm(pool.x_norm, "x_gain", "x_bias", 1);
    read_norm(pool.norm, "norm_gain", "norm_bias", pool.channels);
    pool.y = static_cast<float*>(context.output({pool.batch, pool.frames(), pool.channels}));
    kernels::run(pool, context.threads());
  }

 private:
  SlidingWindow window_;
  kernels::MaxPool fixed_;
};

}  // namespace

Operator max_pool_operator() { return {{max_pool_schema()}, max_pool_rule, kernel_of<MaxPoolKernel>}; }

}  // namespace voxport::fusion
