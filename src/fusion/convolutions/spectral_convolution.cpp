// A long convolution in 16-bit integers, through the frequency domain. Before it: zero padding or an instance norm,
// then a leaky ReLU or Snake. After it: up to two residuals, then a constant factor.
#include "kernels/convolution/spectral_convolution.h"

#include <algorithm>

#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"
#include "fusion/convolutions/convolution.h"

namespace voxport::fusion {
namespace {

Schema spectral_convolution_schema() {
  return {.name = "SpectralConvolution",
          .inputs = {required_input("x"), required_input("spectra", DType::u8), optional_input("bias"),
                     optional_input("residual"), optional_input("second_residual"), optional_input("norm"),
                     optional_input("snake_rate"), optional_input("snake_gain")},
          .attributes = {integer_attribute("outputs", 1), window_attribute("window"), real_attribute("slope"),
                         real_attribute("scale")}};
}

struct FusedSpectralConvolution {
  Int16Layer layer;
  Value spectra;
  ScaledSum sum;

  Value node() const {
    return spectral_convolution_schema().node({{"x", layer.x},
                                               {"spectra", spectra},
                                               {"bias", layer.bias},
                                               {"residual", sum.residuals[0]},
                                               {"second_residual", sum.residuals[1]},
                                               {"norm", layer.norm},
                                               {"snake_rate", layer.snake_rate},
                                               {"snake_gain", layer.snake_gain}},
                                              {{"outputs", layer.shape.back().fixed()},
                                               {"window", window_list(layer.window, layer.sizes().taps)},
                                               {"slope", layer.slope},
                                               {"scale", sum.scale}},
                                              layer.shape, layer.weight.name());
  }

  bool absorb(const Value& next, size_t side) { return sum.absorb(next, side); }
};

// With fewer taps or channels, the transforms cost what they save. Rounding depends on where a block starts, so the
// layer must not be a stream's, and one that looks ahead never is.
bool suits_spectra(const Int16Layer& layer) {
  constexpr int64_t kLeastTaps = 7;
  constexpr int64_t kLeastChannels = 32;
  const kernels::PackedFilters sizes = layer.sizes();
  return sizes.taps >= kLeastTaps && sizes.taps <= kernels::kBlockFrames / 2 && sizes.groups == 1 &&
         std::min(sizes.outputs, sizes.channels) >= kLeastChannels && layer.window.stride == 1 &&
         layer.window.pad_after > 0 && !layer.past;
}

Value spectral_convolution_rule(const Value& value, Fuser& fuser) {
  const std::optional<Int16Layer> layer = Int16Layer::of(value, fuser);
  if (!layer || !suits_spectra(*layer)) return {};
  const kernels::PackedFilters filters = layer->sizes();
  const kernels::PackedFilters spectra = kernels::spectra_shape(filters.outputs, filters.channels);
  const auto pack = [taps = filters.taps, spectra](auto floats, auto packed) {
    kernels::pack_spectra(floats, taps, spectra, packed);
  };
  return fuser.add(FusedSpectralConvolution{*layer, packed_constant(layer->weight, spectra.bytes(), pack)});
}

class SpectralConvolutionKernel {
 public:
  explicit SpectralConvolutionKernel(const Attributes& attributes)
      : window_(attributes.list("window")),
        outputs_(attributes.integer("outputs")),
        fixed_{.first = {.slope = attributes.real("slope")}, .scale = attributes.real("scale")} {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 3 && x.sizes[2] > 0, "the input must be [batch, frames, channels]");
    kernels::SpectralConvolution c = fixed_;
    c.batch = x.sizes[0];
    c.window = window_.over(x.sizes[1]);
    require(c.window.stride == 1 && c.window.taps <= kernels::kBlockFrames,
            "the stride must be 1 and the taps at most {}, not {} and {}", kernels::kBlockFrames, c.window.stride,
            c.window.taps);
    const Sizes sizes = {c.batch, c.window.output_frames, outputs_};
    c.x = x.elements<float>();
    c.first = input_activation(context, c.batch, x.sizes[2], c.first.slope);
    c.spectra = kernels::spectra_shape(outputs_, x.sizes[2]);
    c.spectra.data = context.input("spectra").elements<char>(c.spectra.bytes());
    c.bias = context.input("bias").elements<float>(outputs_);
    c.residuals = {context.input("residual").elements<float>(element_count(sizes)),
                   context.input("second_residual").elements<float>(element_count(sizes))};
    c.y = static_cast<float*>(context.output(sizes));
    kernels::run(c, context.threads());
  }

 private:
  SlidingWindow window_;
  int64_t outputs_;
  kernels::SpectralConvolution fixed_;
};

}  // namespace

Operator spectral_convolution_operator() {
  return {{spectral_convolution_schema()}, spectral_convolution_rule, kernel_of<SpectralConvolutionKernel>};
}

}  // namespace voxport::fusion
