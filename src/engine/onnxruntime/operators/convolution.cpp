#include "kernels/convolution/convolution.h"

#include <algorithm>

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"
#include "kernels/convolution/spectral_convolution.h"

namespace voxport::ort {
namespace {

void check_continues(const Argument& past, const Argument& x) {
  require(past.sizes.size() == 3 && x.sizes.size() == 3 && past.sizes[0] == x.sizes[0] && past.sizes[2] == x.sizes[2],
          "past and new frames must both be [batch, frames, channels], and differ only in the frames");
}

class ConvolutionOp {
 public:
  explicit ConvolutionOp(const Attributes& attributes)
      : window_(attributes),
        outputs_(attributes.integer("outputs", 1)),
        fixed_{.slope = attributes.real("slope"),
               .filters = {.groups = attributes.integer("groups", 1)},
               .activation = static_cast<kernels::Activation>(
                   attributes.integer("activation", 0, static_cast<int64_t>(kernels::Activation::gelu))),
               .scale = attributes.real("scale")} {
    require(outputs_ % fixed_.filters.groups == 0, "{} outputs are not {} groups", outputs_, fixed_.filters.groups);
    fixed_.filters.outputs = outputs_ / fixed_.filters.groups;
  }

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    const int64_t channels = x.sizes.empty() ? 0 : x.sizes.back();
    require(channels > 0 && channels % fixed_.filters.groups == 0, "{} channels are not {} groups", channels,
            fixed_.filters.groups);
    kernels::Convolution c = fixed_;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = outputs_;
    if (const Argument past = call.input(3); past || !window_.is_pointwise()) {
      check_continues(past ? past : x, x);
      c.past = static_cast<const float*>(past.data);
      c.past_frames = past ? past.sizes[1] : 0;
      c.batch = x.sizes[0];
      c.window = window_.over(c.past_frames + x.sizes[1]);
      sizes[1] = c.window.output_frames;
    } else {
      // As one row, so that the whole batch shares each read of the weights.
      c.batch = 1;
      c.window = window_.over(x.count / channels);
    }
    c.x = static_cast<const float*>(x.data);
    c.filters.channels = channels / c.filters.groups;
    c.filters.taps = c.window.taps;
    c.filters.data = call.input(1).elements<char>(c.filters.bytes(), "the packed filters");
    c.bias = call.input(2).elements<float>(outputs_, "the bias");
    c.snake_rate = call.input(4).elements<float>(channels, "Snake's rates");
    c.snake_gain = call.input(5).elements<float>(channels, "Snake's gains");
    require((c.snake_rate == nullptr) == (c.snake_gain == nullptr), "Snake needs both rates and gains");
    for (size_t i = 0; i < c.residuals.size(); ++i)
      c.residuals[i] = call.input(6 + i).elements<float>(element_count(sizes), "a residual");
    c.y = static_cast<float*>(call.output(sizes));
    kernels::run(c, call.threads());
  }

 private:
  SlidingWindow window_;
  int64_t outputs_;
  kernels::Convolution fixed_;
};

class SpectralConvolutionOp {
 public:
  explicit SpectralConvolutionOp(const Attributes& attributes)
      : window_(attributes),
        outputs_(attributes.integer("outputs", 1)),
        fixed_{.slope = attributes.real("slope"), .scale = attributes.real("scale")} {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 3 && x.sizes[2] > 0, "the input must be [batch, frames, channels]");
    kernels::SpectralConvolution c = fixed_;
    c.batch = x.sizes[0];
    c.window = window_.over(x.sizes[1]);
    require(c.window.stride == 1 && c.window.taps <= kernels::kBlockFrames,
            "the stride must be 1 and the taps at most {}, not {} and {}", kernels::kBlockFrames, c.window.stride,
            c.window.taps);
    const Sizes sizes = {c.batch, c.window.output_frames, outputs_};
    c.x = static_cast<const float*>(x.data);
    c.spectra = kernels::spectra_shape(outputs_, x.sizes[2]);
    c.spectra.data = call.input(1).elements<char>(c.spectra.bytes(), "the packed spectra");
    c.bias = call.input(2).elements<float>(outputs_, "the bias");
    for (size_t i = 0; i < c.residuals.size(); ++i)
      c.residuals[i] = call.input(3 + i).elements<float>(element_count(sizes), "a residual");
    c.y = static_cast<float*>(call.output(sizes));
    kernels::run(c, call.threads());
  }

 private:
  SlidingWindow window_;
  int64_t outputs_;
  kernels::SpectralConvolution fixed_;
};

struct LatestFramesOp {
  explicit LatestFramesOp(const Attributes& /*attributes*/) {}

  void operator()(const Call& call) const {
    const Argument past = call.input(0);
    const Argument x = call.input(1);
    check_continues(past, x);
    const int64_t past_size = past.sizes[1] * past.sizes[2];
    const int64_t x_size = x.sizes[1] * x.sizes[2];
    const int64_t fresh = std::min(past_size, x_size);
    auto* y = static_cast<float*>(call.output({past.sizes.begin(), past.sizes.end()}));
    for (int64_t row = 0; row < x.sizes[0]; ++row) {
      y = std::copy_n(static_cast<const float*>(past.data) + (row * past_size) + fresh, past_size - fresh, y);
      y = std::copy_n(static_cast<const float*>(x.data) + ((row + 1) * x_size) - fresh, fresh, y);
    }
  }
};

}  // namespace

Operator convolution_operator() {
  return Operator::of<ConvolutionOp>({tuned::kConvolution, {kF32, kU8, kF32, kF32, kF32, kF32, kF32, kF32}, 2, kF32});
}

Operator spectral_convolution_operator() {
  return Operator::of<SpectralConvolutionOp>({tuned::kSpectralConvolution, {kF32, kU8, kF32, kF32, kF32}, 2, kF32});
}

Operator latest_frames_operator() {
  return Operator::of<LatestFramesOp>({tuned::kLatestFrames, {kF32, kF32}, 2, kF32});
}

}  // namespace voxport::ort
