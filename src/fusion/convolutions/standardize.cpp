// A convolution of raw audio, an instance norm and GELU, in floats: wav2vec2's first layer. The convolution's result,
// 6.5 MB for a second of audio, is never stored.
#include "kernels/convolution/standardize.h"

#include "fusion/common/fuser.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"

namespace voxport::fusion {
namespace {

Schema standardize_schema() {
  return {.name = "Standardize",
          .inputs =
              {
                  required_input("x"),        // [batch, samples, 1]
                  required_input("filters"),  // [taps, channels]
                  required_input("mask"),
                  required_input("counts"),
                  required_input("norm_gain"),
                  required_input("norm_bias"),
                  optional_input("bias"),
              },
          .attributes = {window_attribute("window"), integer_attribute("channels", 1), real_attribute("epsilon")}};
}

Value standardize_rule(const Value& value, Fuser& fuser) {
  if (value.as<op::Gelu>() == nullptr) return {};
  const Value& norm = value.input(0);
  const auto* norm_op = norm.as<op::InstanceNorm>();
  if (norm_op == nullptr || !norm.input(1) || !norm.input(3) || !norm.input(4)) return {};
  const Value& layer = fuser.unfused(norm.input(0));
  const auto* layer_op = layer.as<op::Conv1d>();
  if (layer_op == nullptr || layer.input(0).dim(2) != 1) return {};
  return standardize_schema().node({{"x", layer.input(0)},
                                    {"filters", depthwise_filters(layer.input(1))},
                                    {"mask", norm.input(1)},
                                    {"counts", norm.input(2)},
                                    {"norm_gain", norm.input(3)},
                                    {"norm_bias", norm.input(4)},
                                    {"bias", layer.input(2)}},
                                   {{"window", window_list(layer_op->window, layer.input(1).dim(2).fixed())},
                                    {"channels", layer.dim(2).fixed()},
                                    {"epsilon", norm_op->epsilon}},
                                   value.shape(), layer.name());
}

class StandardizeKernel {
 public:
  explicit StandardizeKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        channels_(attributes.integer("channels")),
        epsilon_(attributes.real("epsilon")) {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 3 && x.sizes[2] == 1, "a convolution expected [batch, samples, 1]");
    const int64_t batch = x.sizes[0];
    kernels::Standardize s{.source = {.batch = batch,
                                      .channels = channels_,
                                      .window = window_.over(x.sizes[1]),
                                      .x = x.elements<float>(),
                                      .x_stride = 1},
                           .epsilon = epsilon_};
    const int64_t frames = s.source.window.output_frames;
    s.source.weights = context.input("filters").elements<float>(s.source.window.taps * channels_);
    s.source.bias = context.input("bias").elements<float>(channels_);
    s.mask = context.input("mask").elements<float>(batch * frames);
    s.counts = context.input("counts").elements<float>(batch);
    s.gain = context.input("norm_gain").elements<float>(channels_);
    s.bias = context.input("norm_bias").elements<float>(channels_);
    s.y = static_cast<float*>(context.output({batch, frames, channels_}));
    kernels::run(s, context.threads());
  }

 private:
  SlidingWindow window_;
  int64_t channels_;
  float epsilon_;
};

}  // namespace

Operator standardize_operator() { return {{standardize_schema()}, standardize_rule, kernel_of<StandardizeKernel>}; }

}  // namespace voxport::fusion
