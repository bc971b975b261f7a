#include "kernels/convolution/depthwise.h"

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"

namespace voxport::ort {
namespace {

class DepthwiseOp {
 public:
  explicit DepthwiseOp(const Attributes& attributes)
      : window_(attributes), channels_(attributes.integer("channels", 1)), offset_(attributes.integer("offset", 0)) {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 3 && (offset_ + channels_ <= x.sizes[2] || (offset_ == 0 && x.sizes[2] == 1)),
            "a convolution expected [batch, frames, {} or more]", offset_ + channels_);
    kernels::Depthwise d{
        .batch = x.sizes[0], .channels = channels_, .window = window_.over(x.sizes[1]), .x_stride = x.sizes[2]};
    d.x = static_cast<const float*>(x.data) + (x.count > 0 ? offset_ : 0);
    d.weights = call.input(1).elements<float>(d.window.taps * channels_, "the filters");
    d.bias = call.input(2).elements<float>(channels_, "the bias");
    d.x_mask = call.input(3).elements<float>(d.batch * d.window.input_frames, "the input's mask");
    d.y_mask = call.input(4).elements<float>(d.batch * d.window.output_frames, "the result's mask");
    d.y = static_cast<float*>(call.output({d.batch, d.window.output_frames, channels_}));
    kernels::run(d, call.threads());
  }

 private:
  SlidingWindow window_;
  int64_t channels_;
  int64_t offset_;
};

}  // namespace

Operator depthwise_operator() {
  return Operator::of<DepthwiseOp>({tuned::kDepthwise, {kF32, kF32, kF32, kF32, kF32}, 2, kF32});
}

}  // namespace voxport::ort
