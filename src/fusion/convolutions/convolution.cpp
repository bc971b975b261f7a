// A convolution or a linear layer in 16-bit integers. Before it: zero padding, a stream's past or an instance norm,
// then a leaky ReLU or Snake. After it, in this order: ReLU or GELU, up to two residuals, a constant factor.
#include "fusion/convolutions/convolution.h"

#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"
#include "fusion/convolutions/norm_factors.h"

namespace voxport::fusion {
namespace {

using kernels::Activation;

Schema convolution_schema() {
  return {.name = "Convolution",
          .inputs = {required_input("x"), required_input("filters", DType::u8), optional_input("bias"),
                     optional_input("past"), optional_input("snake_rate"), optional_input("snake_gain"),
                     optional_input("residual"), optional_input("second_residual"), optional_input("norm")},
          .attributes = {integer_attribute("outputs", 1), window_attribute("window"), real_attribute("slope"),
                         real_attribute("scale"), integer_attribute("groups", 1),
                         enum_attribute("activation", Activation::gelu)}};
}

// The layer's constant weight, if it may have 16 bits. A linear layer that `quantize` left in f32 asked for that.
Value int16_weight(const Value& value) {
  const auto* convolution = value.as<op::Conv1d>();
  if (convolution == nullptr && value.as<op::Linear>() == nullptr) return {};
  const Value& weight = value.input(1);
  if (weight.as<op::Constant>() == nullptr) return stored_half(weight);
  return convolution != nullptr && convolution->tolerance.lowest != Precision::fp32 ? weight : Value();
}

// Even if something else reads its result: computing it again costs less than reading that.
void absorb_input_activation(Int16Layer& layer) {
  const Value x = layer.x;
  if (const auto* op = x.as<op::LeakyRelu>()) {
    layer.slope = op->slope;
  } else if (x.as<op::Snake>() != nullptr) {
    layer.snake_rate = x.input(1);
    layer.snake_gain = x.input(2);
  } else {
    return;
  }
  layer.x = x.input(0);
}

// Both activations keep zeros, so padding may come before them.
void absorb_first_step(Int16Layer& layer) {
  const Value x = layer.x;
  if (x.as<op::PrependPast>() != nullptr) {
    layer.past = x.input(0);
    layer.x = x.input(1);
  } else if (const Value factors = norm_factors(x)) {
    layer.norm = factors;
    layer.x = x.input(0);
  } else if (const auto* op = x.as<op::Pad>(); op != nullptr && x.rank() == 3 && op->axis == 1 &&
                                               op->mode == op::PadMode::zeros && op->before.is_fixed() &&
                                               op->after.is_fixed()) {
    layer.window.pad_before += op->before.fixed();
    layer.window.pad_after += op->after.fixed();
    layer.x = x.input(0);
  }
}

Value packed_filters(const Int16Layer& layer, Fuser& fuser) {
  const kernels::PackedFilters sizes = layer.sizes();
  const auto pack = [&] {
    return packed_constant(layer.weight, sizes.bytes(),
                           [sizes](auto floats, auto packed) { kernels::pack_filters(floats, sizes, packed); });
  };
  // The layout depends on the groups, which two readers of one weight need not share.
  return sizes.groups == 1 ? fuser.pack_once(layer.weight, pack) : pack();
}

Value convolution_rule(const Value& value, Fuser& fuser) {
  const std::optional<Int16Layer> layer = Int16Layer::of(value, fuser);
  return layer ? fuser.add(FusedConvolution(*layer, fuser)) : Value();
}

class ConvolutionKernel {
 public:
  explicit ConvolutionKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        outputs_(attributes.integer("outputs")),
        fixed_{.first = {.slope = attributes.real("slope")},
               .filters = {.groups = attributes.integer("groups")},
               .activation = attributes.choice<Activation>("activation"),
               .scale = attributes.real("scale")} {
    require(outputs_ % fixed_.filters.groups == 0, "{} outputs are not {} groups", outputs_, fixed_.filters.groups);
    fixed_.filters.outputs = outputs_ / fixed_.filters.groups;
  }

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    const int64_t channels = x.sizes.empty() ? 0 : x.sizes.back();
    require(channels > 0 && channels % fixed_.filters.groups == 0, "{} channels are not {} groups", channels,
            fixed_.filters.groups);
    kernels::Convolution c = fixed_;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = outputs_;
    if (const Argument past = context.input("past"); past || context.input("norm") || !window_.is_pointwise()) {
      require(x.sizes.size() == 3, "the input must be [batch, frames, channels]");
      c.batch = x.sizes[0];
      require(!past || (past.sizes.size() == 3 && past.sizes[0] == c.batch && past.sizes[2] == channels),
              "the past must be [{}, frames, {}]", c.batch, channels);
      c.past = past.elements<float>();
      c.past_frames = past ? past.sizes[1] : 0;
      c.window = window_.over(c.past_frames + x.sizes[1]);
      sizes[1] = c.window.output_frames;
    } else {
      // As one row, so that the whole batch shares each read of the weights.
      c.batch = 1;
      c.window = window_.over(x.count / channels);
    }
    c.x = x.elements<float>();
    c.filters.channels = channels / c.filters.groups;
    c.filters.taps = c.window.taps;
    c.filters.data = context.input("filters").elements<char>(c.filters.bytes());
    c.bias = context.input("bias").elements<float>(outputs_);
    c.first = input_activation(context, c.batch, channels, c.first.slope);
    c.residuals = {context.input("residual").elements<float>(element_count(sizes)),
                   context.input("second_residual").elements<float>(element_count(sizes))};
    c.y = static_cast<float*>(context.output(sizes));
    kernels::run(c, context.threads());
  }

 private:
  SlidingWindow window_;
  int64_t outputs_;
  kernels::Convolution fixed_;
};

}  // namespace

std::optional<Int16Layer> Int16Layer::of(const Value& value, const Fuser& fuser) {
  const Value weight = int16_weight(value);
  if (!fuser.int8() || !weight) return std::nullopt;
  Int16Layer layer{.x = value.input(0), .weight = weight, .bias = value.input(2), .shape = value.shape()};
  if (const auto* op = value.as<op::Conv1d>()) layer.window = op->window;
  absorb_input_activation(layer);
  absorb_first_step(layer);
  return layer;
}

kernels::PackedFilters Int16Layer::sizes() const {
  const int64_t channels = weight.dim(1).fixed();
  const int64_t groups = x.dim(-1).fixed() / channels;
  return {.groups = groups,
          .outputs = weight.dim(0).fixed() / groups,
          .channels = channels,
          .taps = weight.rank() > 2 ? weight.dim(2).fixed() : 1};
}

kernels::InputActivation input_activation(const KernelContext& context, int64_t batch, int64_t channels, float slope) {
  const kernels::InputActivation first{.norm = context.input("norm").elements<float>(batch * 2 * channels),
                                       .snake_rate = context.input("snake_rate").elements<float>(channels),
                                       .snake_gain = context.input("snake_gain").elements<float>(channels),
                                       .slope = slope};
  require((first.snake_rate == nullptr) == (first.snake_gain == nullptr), "Snake needs both rates and gains");
  return first;
}

bool ScaledSum::absorb(const Value& next, size_t side) {
  if (const std::optional<float> factor = scale_of(next, side)) {
    scale *= *factor;
    return true;
  }
  const Value residual = residual_of(next, side);
  if (!residual || scale != 1 || residuals[1]) return false;
  residuals[residuals[0] ? 1 : 0] = residual;
  return true;
}

FusedConvolution::FusedConvolution(Int16Layer layer, Fuser& fuser)
    : layer_(std::move(layer)), filters_(packed_filters(layer_, fuser)) {}

Value FusedConvolution::node() const {
  const kernels::PackedFilters sizes = layer_.sizes();
  return convolution_schema().node({{"x", layer_.x},
                                    {"filters", filters_},
                                    {"bias", layer_.bias},
                                    {"past", layer_.past},
                                    {"snake_rate", layer_.snake_rate},
                                    {"snake_gain", layer_.snake_gain},
                                    {"residual", sum_.residuals[0]},
                                    {"second_residual", sum_.residuals[1]},
                                    {"norm", layer_.norm}},
                                   {{"outputs", layer_.shape.back().fixed()},
                                    {"window", window_list(layer_.window, sizes.taps)},
                                    {"slope", layer_.slope},
                                    {"scale", sum_.scale},
                                    {"groups", sizes.groups},
                                    {"activation", static_cast<int64_t>(activation_)}},
                                   layer_.shape, layer_.weight.name());
}

bool FusedConvolution::absorb(const Value& next, size_t side) {
  if (sum_.absorb(next, side)) return true;
  if (activation_ != Activation::none || sum_.residuals[0] || sum_.scale != 1) return false;
  activation_ = activation_of(next);
  return activation_ == Activation::relu || activation_ == Activation::gelu;
}

Operator convolution_operator() { return {{convolution_schema()}, convolution_rule, kernel_of<ConvolutionKernel>}; }

}  // namespace voxport::fusion
