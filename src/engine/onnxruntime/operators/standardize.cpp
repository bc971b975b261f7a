#include "kernels/standardize.h"

#include "engine/onnxruntime/operators/operators.h"

namespace voxport::ort {
namespace {

class StandardizeOp {
 public:
  explicit StandardizeOp(const Attributes& attributes) : epsilon_(attributes.real("epsilon")) {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 3 && x.sizes[2] > 0, "a norm over time expected [batch, frames, channels]");
    kernels::Standardize s{.batch = x.sizes[0], .frames = x.sizes[1], .channels = x.sizes[2], .epsilon = epsilon_};
    s.x = static_cast<const float*>(x.data);
    s.mask = call.input(1).elements<float>(s.batch * s.frames, "the mask");
    s.counts = call.input(2).elements<float>(s.batch, "the counts");
    s.gain = call.input(3).elements<float>(s.channels, "the gain");
    s.bias = call.input(4).elements<float>(s.channels, "the bias");
    s.y = static_cast<float*>(call.output({s.batch, s.frames, s.channels}));
    kernels::run(s, call.threads());
  }

 private:
  float epsilon_;
};

}  // namespace

Operator standardize_operator() {
  return Operator::of<StandardizeOp>({tuned::kStandardize, {kF32, kF32, kF32, kF32, kF32}, 5, kF32});
}

}  // namespace voxport::ort
