// A 1-D convolution in floats whose outputs each read one channel. Before it: a slice, then a mask. After it: a
// shortcut from its input, then a mask.
#include "kernels/convolution/depthwise.h"

#include <utility>

#include "fusion/common/fuser.h"
#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"

namespace voxport::fusion {
namespace {

Schema depthwise_schema() {
  return {.name = "Depthwise",
          .inputs =
              {
                  required_input("x"),
                  required_input("filters"),  // [taps, channels]
                  optional_input("bias"),
                  optional_input("x_mask"),
                  optional_input("y_mask"),
              },
          .attributes = {
              window_attribute("window"),
              integer_attribute("channels", 1),
              integer_attribute("offset", 0),  // Where those channels start in the rows of x.
          }};
}

// The mask [batch, frames, 1], if `value` applies one.
Value frame_mask_of(const Value& value) {
  return value.as<op::MaskFrames>() != nullptr && value.input(1).shape() == value.shape_with(-1, 1) ? value.input(1)
                                                                                                    : Value();
}

struct FusedDepthwise {
  Value layer;
  bool shortcut = false;
  Value y_mask;

  const op::Window& window() const { return layer.as<op::Conv1d>()->window; }

  // A shortcut is 1 more on the tap that lies over the frame being made.
  Value filters() const {
    Value plain = depthwise_filters(layer.input(1));
    if (!shortcut) return plain;
    const auto make = [plain, tap = window().pad_before] {
      const Tensor source = make_tensor(plain);
      Tensor sum = Tensor::of<float>(source.values<float>(), source.sizes());
      const Tensor centre = sum.row(tap);
      for (float& weight : centre.values<float>()) weight += 1;
      return sum;
    };
    return constant(DType::f32, fixed_sizes(plain.shape()), make, plain.name());
  }

  Value node() const {
    const Value& input = layer.input(0);
    const Value x_mask = frame_mask_of(input);
    const Value& unmasked = x_mask ? input.input(0) : input;
    const Columns x(unmasked);
    // The kernel knows an input that all channels share by its width of 1, so it cannot read that one in place.
    const bool shared = input.dim(2) != layer.dim(2);
    return depthwise_schema().node({{"x", shared ? unmasked : x.rows},
                                    {"filters", filters()},
                                    {"bias", layer.input(2)},
                                    {"x_mask", x_mask},
                                    {"y_mask", y_mask}},
                                   {{"window", window_list(window(), layer.input(1).dim(2).fixed())},
                                    {"channels", layer.dim(2).fixed()},
                                    {"offset", shared ? 0 : x.offset}},
                                   layer.shape(), layer.name());
  }

  bool absorb(const Value& next, size_t side) {
    if (y_mask) return false;
    if (side == 0) y_mask = frame_mask_of(next);
    if (y_mask) return true;
    return residual_of(next, side) == layer.input(0) && window().stride == 1 && window().dilation == 1 &&
           layer.input(1).as<op::Constant>() != nullptr && !std::exchange(shortcut, true);
  }
};

Value depthwise_rule(const Value& value, Fuser& fuser) {
  const auto* op = value.as<op::Conv1d>();
  if (op == nullptr) return {};
  // Each output reads one channel: its own, or the only one.
  const Value& weight = value.input(1);
  return weight.dim(1) == 1 && (op->groups == 1 || weight.dim(0) == op->groups) ? fuser.add(FusedDepthwise{value})
                                                                                : Value();
}

class DepthwiseKernel {
 public:
  explicit DepthwiseKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        channels_(attributes.integer("channels")),
        offset_(attributes.integer("offset")) {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 3 && (offset_ + channels_ <= x.sizes[2] || (offset_ == 0 && x.sizes[2] == 1)),
            "a convolution expected [batch, frames, {} or more]", offset_ + channels_);
    kernels::Depthwise d{
        .batch = x.sizes[0], .channels = channels_, .window = window_.over(x.sizes[1]), .x_stride = x.sizes[2]};
    d.x = x.elements<float>() + (x.count > 0 ? offset_ : 0);
    d.weights = context.input("filters").elements<float>(d.window.taps * channels_);
    d.bias = context.input("bias").elements<float>(channels_);
    d.x_mask = context.input("x_mask").elements<float>(d.batch * d.window.input_frames);
    d.y_mask = context.input("y_mask").elements<float>(d.batch * d.window.output_frames);
    d.y = static_cast<float*>(context.output({d.batch, d.window.output_frames, channels_}));
    kernels::run(d, context.threads());
  }

 private:
  SlidingWindow window_;
  int64_t channels_;
  int64_t offset_;
};

}  // namespace

Operator depthwise_operator() { return {{depthwise_schema()}, depthwise_rule, kernel_of<DepthwiseKernel>}; }

}  // namespace voxport::fusion
