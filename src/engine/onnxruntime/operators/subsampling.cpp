#include <algorithm>

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"
#include "kernels/depthwise.h"
#include "kernels/linear.h"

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
    kernels::Depthwise d = fixed_;
    require(x.sizes.size() == 4 && (x.sizes[3] == 1 || x.sizes[3] == d.channels),
            "a convolution expected [batch, frames, bands, {} or 1]", d.channels);
    d.batch = x.sizes[0];
    d.window = window_.over(x.sizes[1]);
    d.across = across_.over(x.sizes[2]);
    d.x = static_cast<const float*>(x.data);
    d.x_stride = x.sizes[3];
    d.weights = call.input(1).elements<float>(element_count({d.window.taps, d.across.taps, d.channels}), "the filters");
    d.bias = call.input(2).elements<float>(d.channels, "the bias");
    d.x_mask = call.input(3).elements<float>(d.batch * d.window.input_frames, "the input's mask");
    d.y = static_cast<float*>(call.output({d.batch, d.window.output_frames, d.across.output_frames, d.channels}));
    kernels::run(d, call.threads());
  }

 private:
  SlidingWindow window_;
  SlidingWindow across_;
  kernels::Depthwise fixed_;
};

// Gathers a slab of rows at a time, so that they never leave the cache.
class GatheredLinearOp {
 public:
  explicit GatheredLinearOp(const Attributes& attributes)
      : outputs_(attributes.integer("outputs", 1)),
        activation_(attributes.integer("relu", 0, 1) == 1 ? kernels::Activation::relu : kernels::Activation::none) {}

  void operator()(const Call& call) const {
    constexpr int64_t kSlabRows = 96;
    const Argument table = call.input(0);
    const Argument given = call.input(1);
    require(table.sizes.size() == 2 && given.sizes.size() == 2 && table.sizes[1] > 0 && given.sizes[1] > 0,
            "a table and the places in it must be matrices with columns");
    const std::span places(static_cast<const int64_t*>(given.data), given.count);
    require(std::ranges::all_of(places, [&](int64_t place) { return place >= 0 && place <= table.sizes[0]; }),
            "a place is outside a table of {} rows", table.sizes[0]);
    const int64_t rows = given.sizes[0];
    const int64_t taps = given.sizes[1];
    const int64_t width = table.sizes[1];
    kernels::Linear whole{.weights = {.outputs = outputs_, .inputs = taps * width}, .activation = activation_};
    whole.weights.data = call.input(2).elements<char>(kernels::packed_bytes(outputs_, taps * width), "the weights");
    whole.bias = call.input(3).elements<float>(outputs_, "the bias");
    auto* y = static_cast<float*>(call.output({rows, outputs_}));
    call.threads()(kernels::parts(rows, kSlabRows), [&](int64_t slab) {
      thread_local std::vector<float> gathered;
      gathered.resize(kSlabRows * taps * width);
      kernels::Linear linear = whole;
      linear.rows = std::min(kSlabRows, rows - (slab * kSlabRows));
      linear.x = gathered.data();
      linear.y = y + (slab * kSlabRows * outputs_);
      float* next = gathered.data();
      for (const int64_t place : places.subspan(slab * kSlabRows * taps, linear.rows * taps)) {
        next = place == 0 ? std::fill_n(next, width, 0.0F)
                          : std::copy_n(static_cast<const float*>(table.data) + ((place - 1) * width), width, next);
      }
      kernels::run(linear, kernels::serial_for);
    });
  }

 private:
  int64_t outputs_;
  kernels::Activation activation_;
};

}  // namespace

Operator depthwise_2d_operator() {
  return Operator::of<Depthwise2dOp>({tuned::kDepthwise2d, {kF32, kF32, kF32, kF32}, 2, kF32});
}

Operator gathered_linear_operator() {
  return Operator::of<GatheredLinearOp>({tuned::kGatheredLinear, {kF32, kI64, kU8, kF32}, 3, kF32});
}

}  // namespace voxport::ort
