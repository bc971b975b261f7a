#include <utility>

#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

// A depthwise convolution, with the masks around it and the shortcut past it.
struct FusedDepthwise {
  Value layer;
  bool shortcut = false;
  Value y_mask;

  // [taps, channels]. A shortcut is 1 more on the tap that lies over the frame being made.
  Value filters() const {
    Value plain = transpose(squeeze(layer.input(1), 1));
    if (!shortcut) return plain;
    const auto make = [plain, tap = layer.as<op::Conv1d>()->window.pad_before] {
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
    const bool masked = masks(input, 0);
    const Value& unmasked = masked ? input.input(0) : input;
    const Columns x(unmasked);
    const bool shared = input.dim(2) != layer.dim(2);
    op::Foreign op{kDomain,
                   kDepthwise,
                   {{"window", window_attribute(layer.as<op::Conv1d>()->window, layer.input(1).dim(2).fixed())},
                    {"channels", layer.dim(2).fixed()},
                    {"offset", shared ? 0 : x.offset}}};
    const Value x_mask = masked ? input.input(1) : Value();
    return {std::move(op),
            {shared ? unmasked : x.rows, filters(), layer.input(2), x_mask, y_mask},
            layer.dtype(),
            layer.shape(),
            layer.name()};
  }

  bool absorb(const Value& next, size_t side) {
    if (y_mask) return false;
    if (masks(next, side)) {
      y_mask = next.input(1 - side);
      return true;
    }
    const op::Window& window = layer.as<op::Conv1d>()->window;
    return is(next, op::Binary::add) && next.input(1 - side) == layer.input(0) &&
           layer.input(0).shape() == layer.shape() && window.stride == 1 && window.dilation == 1 &&
           layer.input(1).as<op::Constant>() != nullptr && !std::exchange(shortcut, true);
  }
};

}  // namespace

Value tune_depthwise(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Conv1d>();
  // Each output reads one channel: its own, or the only one.
  if (op == nullptr || value.input(1).dim(1) != 1 || (op->groups != 1 && value.input(1).dim(0) != op->groups))
    return {};
  return tuner.add(FusedDepthwise{value});
}

}  // namespace voxport::tuned
