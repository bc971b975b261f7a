#include "kernels/convolution/subsampling.h"

#include <algorithm>

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"

namespace voxport::ort {
namespace {

class Depthwise2dOp {
 public:
  explicit Depthwise2dOp(const Attributes& attributes)
      : window_(attributes),
        across_(attributes, "across"),
        fixed_{.channels = attributes.integer("channels", 1), .relu = attributes.integer("relu", 0, 1) == 1} {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 4 && (x.sizes[3] == 1 || x.sizes[3] == fixed_.channels),
            "a convolution expected [batch, frames, bands, {} or 1]", fixed_.channels);
    const bool two_stages = static_cast<bool>(call.input(4));
    kernels::Depthwise first = stage(x.sizes, call.input(two_stages ? 4 : 1), call.input(two_stages ? 5 : 2));
    first.x = static_cast<const float*>(x.data);
    kernels::Depthwise last = two_stages ? stage(sizes_of(first), call.input(1), call.input(2)) : first;
    first.relu = true;
    last.x_mask = call.input(3).elements<float>(last.batch * last.window.input_frames, "the input's mask");
    last.y = static_cast<float*>(call.output(sizes_of(last)));
    two_stages ? kernels::run(first, last, call.threads()) : kernels::run(last, call.threads());
  }

 private:
  static Sizes sizes_of(const kernels::Depthwise& d) {
    return {d.batch, d.window.output_frames, d.across.output_frames, d.channels};
  }

  kernels::Depthwise stage(std::span<const int64_t> input, const Argument& weights, const Argument& bias) const {
    kernels::Depthwise d = fixed_;
    d.batch = input[0];
    d.window = window_.over(input[1]);
    d.across = across_.over(input[2]);
    d.x_stride = input[3];
    d.weights = weights.elements<float>(element_count({d.window.taps, d.across.taps, d.channels}), "the filters");
    d.bias = bias.elements<float>(d.channels, "the bias");
    return d;
  }

  SlidingWindow window_;
  SlidingWindow across_;
  kernels::Depthwise fixed_;
};

class GatheredLinearOp {
 public:
  explicit GatheredLinearOp(const Attributes& attributes)
      : outputs_(attributes.integer("outputs", 1)),
        activation_(attributes.integer("relu", 0, 1) == 1 ? kernels::Activation::relu : kernels::Activation::none) {}

  void operator()(const Call& call) const {
    const Argument table = call.input(0);
    const Argument places = call.input(1);
    const Argument filters = call.input(2);
    for (const Argument& matrix : {table, places, filters})
      require(matrix.sizes.size() == 2 && matrix.sizes[1] > 0, "a table, places and filters must have columns");
    kernels::GatheredLinear g{.table = static_cast<const float*>(table.data),
                              .width = table.sizes[1],
                              .channels = filters.sizes[1],
                              .places = static_cast<const int64_t*>(places.data),
                              .taps = places.sizes[1]};
    require(std::all_of(g.places, g.places + places.count, [&](int64_t i) { return i >= 0 && i <= table.sizes[0]; }),
            "a place is outside a table of {} rows", table.sizes[0]);
    g.first_weights = filters.elements<float>(g.width * g.channels, "the filters");
    g.first_bias = call.input(4).elements<float>(g.channels, "the filters' bias");
    kernels::Linear& linear = g.linear;
    linear = {.rows = places.sizes[0],
              .weights = {.outputs = outputs_, .inputs = g.taps * g.channels},
              .activation = activation_};
    linear.weights.data =
        call.input(3).elements<char>(kernels::packed_bytes(outputs_, g.taps * g.channels), "the weights");
    linear.bias = call.input(5).elements<float>(outputs_, "the bias");
    linear.y = call.output({linear.rows, outputs_});
    kernels::run(g, call.threads());
  }

 private:
  int64_t outputs_;
  kernels::Activation activation_;
};

}  // namespace

Operator depthwise_2d_operator() {
  return Operator::of<Depthwise2dOp>({tuned::kDepthwise2d, {kF32, kF32, kF32, kF32, kF32, kF32}, 2, kF32});
}

Operator gathered_linear_operator() {
  return Operator::of<GatheredLinearOp>({tuned::kGatheredLinear, {kF32, kI64, kF32, kU8, kF32, kF32}, 4, kF32});
}

}  // namespace voxport::ort
