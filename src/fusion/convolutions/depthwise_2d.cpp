// A depthwise convolution over time and frequency, in floats, as in Parakeet's subsampler. Before it: the subsampler's
// first stage, then a mask. After it: ReLU. The pointwise convolutions between such layers run as Convolution.
//
// The graph has these layers' channels first and the kernels have them last. So each fused layer ends in a transpose,
// which the next one skips, and only the last transpose is left.
#include <algorithm>

#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"
#include "fusion/convolutions/convolution.h"
#include "graph/ops.h"
#include "kernels/convolution/subsampling.h"

namespace voxport::fusion {
namespace {

Schema depthwise_2d_schema() {
  return {.name = "Depthwise2d",
          .inputs =
              {
                  required_input("x"),        // [batch, frames, bands, channels or 1]
                  required_input("filters"),  // [taps, channels]
                  optional_input("bias"),
                  optional_input("x_mask"),
                  // A stage before the mask, with the same windows and a ReLU.
                  optional_input("first_filters"),
                  optional_input("first_bias"),
              },
          .attributes = {
              window_attribute("window"),
              window_attribute("across"),  // Over the bands.
              integer_attribute("channels", 1),
              flag_attribute("relu"),
          }};
}

Shape with_channels_last(const Value& layer) { return {layer.dim(0), layer.dim(2), layer.dim(3), layer.dim(1)}; }

// Along time for axis 0, and along the bands for axis 1.
Sizes window_along(const Value& layer, int axis) {
  return window_list(layer.as<op::Conv>()->windows[axis], layer.input(1).dim(2 + axis).fixed());
}

struct FusedConv2d {
  Value layer;   // Of [batch, channels, frames, bands].
  Value x;       // [batch, frames, bands, channels]
  Value x_mask;  // [batch, 1, frames, 1]
  Value first;   // A layer with the same windows and a ReLU that comes between x and this one.
  std::optional<FusedConvolution> pointwise;
  bool relu = false;

  Value depthwise() const {
    return depthwise_2d_schema().node({{"x", x},
                                       {"filters", depthwise_filters(layer.input(1))},
                                       {"bias", layer.input(2)},
                                       {"x_mask", x_mask},
                                       {"first_filters", first ? depthwise_filters(first.input(1)) : Value()},
                                       {"first_bias", first ? first.input(2) : Value()}},
                                      {{"window", window_along(layer, 0)},
                                       {"across", window_along(layer, 1)},
                                       {"channels", layer.dim(1).fixed()},
                                       {"relu", relu}},
                                      with_channels_last(layer), layer.name());
  }

  Value node() const { return transpose(pointwise ? pointwise->node() : depthwise(), {0, 3, 1, 2}); }

  bool absorb(const Value& next, size_t side) {
    relu = true;
    return is(next, op::Unary::relu) && (!pointwise || pointwise->absorb(next, side));
  }

  // Whether the kernel can make this layer's result a piece at a time, as the first stage of `next`.
  bool can_precede(const Value& next) const {
    return x.dim(3) == 1 && relu && !x_mask && !first && layer.input(1).shape() == next.input(1).shape() &&
           window_along(layer, 0) == window_along(next, 0) && window_along(layer, 1) == window_along(next, 1);
  }
};

bool is_pointwise_2d(const Value& layer) {
  const Sizes one_tap = window_list({}, 1);
  return window_along(layer, 0) == one_tap && window_along(layer, 1) == one_tap;
}

Value depthwise_2d_rule(const Value& value, Fuser& fuser) {
  const auto* op = value.as<op::Conv>();
  if (op == nullptr || op->windows.size() != 2 || value.input(1).as<op::Constant>() == nullptr) return {};
  FusedConv2d fused{.layer = value};
  const Value& input = value.input(0);
  if (input.as<op::MaskFrames>() != nullptr && input.input(1).shape() == Shape{input.dim(0), 1, input.dim(2), 1})
    fused.x_mask = input.input(1);
  const Value& x = fused.x_mask ? input.input(0) : input;
  if (const auto* before = fuser.layer_of<FusedConv2d>(x)) {
    if (before->can_precede(value)) fused.first = before->layer;
    fused.x = fused.first ? before->x : x.input(0);
  } else if (x.dim(1) == 1) {
    fused.x = reshape(x, with_channels_last(x));
  } else {
    return {};
  }

  const Value& weight = value.input(1);
  if (weight.dim(1) == 1 && (x.dim(1) == 1 || x.dim(1) == weight.dim(0))) return fuser.add(fused);
  if (!is_pointwise_2d(value) || fused.x_mask || !fuser.int8() || op->tolerance.lowest == Precision::fp32) return {};
  fused.pointwise.emplace(Int16Layer{fused.x, weight, value.input(2), with_channels_last(value)}, fuser);
  return fuser.add(fused);
}

class Depthwise2dKernel {
 public:
  explicit Depthwise2dKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        across_(attributes.list("across")),
        fixed_{.channels = attributes.integer("channels"), .relu = attributes.flag("relu")} {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 4 && (x.sizes[3] == 1 || x.sizes[3] == fixed_.channels),
            "a convolution expected [batch, frames, bands, {} or 1]", fixed_.channels);
    std::optional<kernels::Depthwise> first;
    if (const Argument filters = context.input("first_filters")) {
      first = stage(x.sizes, filters, context.input("first_bias"));
      first->relu = true;
    }
    const Sizes sizes = first ? sizes_of(*first) : Sizes(x.sizes.begin(), x.sizes.end());
    kernels::Depthwise last = stage(sizes, context.input("filters"), context.input("bias"));
    (first ? *first : last).x = x.elements<float>();
    last.x_mask = context.input("x_mask").elements<float>(last.batch * last.window.input_frames);
    last.y = static_cast<float*>(context.output(sizes_of(last)));
    first ? kernels::run(*first, last, context.threads()) : kernels::run(last, context.threads());
  }

 private:
  static Sizes sizes_of(const kernels::Depthwise& d) {
    return {d.batch, d.window.output_frames, d.across.output_frames, d.channels};
  }

  kernels::Depthwise stage(std::span<const int64_t> input, const Argument& filters, const Argument& bias) const {
    kernels::Depthwise d = fixed_;
    d.batch = input[0];
    d.window = window_.over(input[1]);
    d.across = across_.over(input[2]);
    d.x_stride = input[3];
    d.weights = filters.elements<float>(element_count({d.window.taps, d.across.taps, d.channels}));
    d.bias = bias.elements<float>(d.channels);
    return d;
  }

  SlidingWindow window_;
  SlidingWindow across_;
  kernels::Depthwise fixed_;
};

}  // namespace

Operator depthwise_2d_operator() { return {{depthwise_2d_schema()}, depthwise_2d_rule, kernel_of<Depthwise2dKernel>}; }

}  // namespace voxport::fusion
