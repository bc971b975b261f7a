#include "kernels/convolution/standardize.h"

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"

namespace voxport::ort {
namespace {

class StandardizeOp {
 public:
  explicit StandardizeOp(const Attributes& attributes)
      : window_(attributes), channels_(attributes.integer("channels", 1)), epsilon_(attributes.real("epsilon")) {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 3 && x.sizes[2] == 1, "a convolution expected [batch, samples, 1]");
    const int64_t batch = x.sizes[0];
    kernels::Standardize s{.source = {.batch = batch,
                                      .channels = channels_,
                                      .window = window_.over(x.sizes[1]),
                                      .x = static_cast<const float*>(x.data),
                                      .x_stride = 1},
                           .epsilon = epsilon_};
    const int64_t frames = s.source.window.output_frames;
    s.source.weights = call.input(1).elements<float>(s.source.window.taps * channels_, "the filters");
    s.mask = call.input(2).elements<float>(batch * frames, "the mask");
    s.counts = call.input(3).elements<float>(batch, "the counts");
    s.gain = call.input(4).elements<float>(channels_, "the gain");
    s.bias = call.input(5).elements<float>(channels_, "the norm's bias");
    s.source.bias = call.input(6).elements<float>(channels_, "the filters' bias");
    s.y = static_cast<float*>(call.output({batch, frames, channels_}));
    kernels::run(s, call.threads());
  }

 private:
  SlidingWindow window_;
  int64_t channels_;
  float epsilon_;
};

}  // namespace

Operator standardize_operator() {
  return Operator::of<StandardizeOp>({tuned::kStandardize, {kF32, kF32, kF32, kF32, kF32, kF32, kF32}, 6, kF32});
}

}  // namespace voxport::ort
