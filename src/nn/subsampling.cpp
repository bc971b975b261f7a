#include "nn/subsampling.h"

namespace voxport {
namespace {

// Log-mels have too wide a range for eight bits, and noise this early grows through every block.
constexpr Tolerance kFloats{.lowest = Precision::fp16};
// No norm has yet levelled loud frames and soft ones.
constexpr Tolerance kUnnormalized{.outliers = true};

op::Window halving(const SubsamplingConfig& c) {
  return {.stride = 2, .pad_before = c.kernel / 2, .pad_after = c.kernel / 2};
}

Frames over_time(Value x, Mask mask, const Weights& w, const SubsamplingConfig& c) {
  for (int64_t stage = 0; stage < c.stages; ++stage) {
    const ConvOptions options{.window = halving(c), .tolerance = kFloats};
    x = relu(conv1d(mask.apply(x), w["conv"][2 * stage], c.channels, c.kernel, options));
    mask = mask.after(halving(c), c.kernel);
  }
  return {x, mask.lengths};
}

// i64 [positions, kernel]: the index under each tap. It lies outside the axis where the kernel hangs over.
Value taps_along(const Dim& length, const SubsamplingConfig& c) {
  return unsqueeze(range(halving(c).positions(length, c.kernel)) * 2, 1) + range(c.kernel, -(c.kernel / 2));
}

Value is_within(const Value& index, const Operand& length) {
  return cast(logical_and(less(-1, index), less(index, length)), DType::i64);
}

// x [batch, frames, bands, channels] to what each position of the kernel covers, [batch, frames', bands', taps *
// channels]. Taps on padding of either kind read a row of zeros, which spares the passes that pad and mask.
Value windows(const Value& x, const Value& lengths, const SubsamplingConfig& c) {
  const Dim& batch = x.dim(0);
  const int64_t bands = x.dim(2).fixed();
  const Value times = taps_along(x.dim(1), c);
  const Value time = reshape(times, {1, times.dim(0), 1, c.kernel, 1});
  const Value band = unsqueeze(taps_along(bands, c), 1);
  const Shape per_row = {batch, 1, 1, 1, 1};
  const Value index = (reshape(range(batch) * range(1, x.dim(1)), per_row) + time) * bands + (band + 1);
  const Value real = index * is_within(time, reshape(lengths, per_row)) * is_within(band, bands);
  const Value rows = reshape(x, {batch * x.dim(1) * bands, x.dim(3)});
  const Dim positions = batch * index.dim(1) * index.dim(2);
  return reshape(gather_rows(rows, reshape(real, {positions, c.kernel * c.kernel})),
                 {batch, index.dim(1), index.dim(2), x.dim(3) * c.kernel * c.kernel});
}

// A weight whose inputs are stored as [channel, place], for inputs that come as [place, channel].
Value channels_last(const Value& weight, int64_t channels) {
  const int64_t outputs = weight.dim(0).fixed();
  const int64_t inputs = element_count(fixed_sizes(weight.shape())) / outputs;
  return reshape(transpose(reshape(weight, {outputs, channels, inputs / channels})), {outputs, inputs});
}

// The second stage is nearly a third of such a model's work. As a linear layer it is quantized; a convolution is not.
Frames dense(Value x, Mask mask, const Weights& w, const SubsamplingConfig& c, int64_t width) {
  x = unsqueeze(x, -1);
  for (int64_t stage = 0; stage < c.stages; ++stage) {
    const Weights layer = w["conv"][2 * stage];
    const int64_t inputs = x.dim(3).fixed();
    const Value weight = channels_last(layer.tensor("weight", {c.channels, inputs, c.kernel, c.kernel}), inputs);
    x = windows(x, mask.lengths, c);
    // With two axes, ONNX Runtime fuses the bias and the activation into the product.
    const Value rows = reshape(x, {x.dim(0) * x.dim(1) * x.dim(2), x.dim(3)});
    const Value result = linear(rows, weight, layer.tensor("bias", {c.channels}), stage == 0 ? kFloats : kUnnormalized);
    x = reshape(relu(result), x.shape_with(3, c.channels));
    mask = mask.after(halving(c), c.kernel);
  }
  x = reshape(x, {x.dim(0), x.dim(1), x.dim(2) * c.channels});
  const Value weight = channels_last(w.tensor("out.weight", {width, x.dim(2).fixed()}), c.channels);
  return {linear(x, weight, w.tensor("out.bias", {width}), kUnnormalized), mask.lengths};
}

// x [batch, channels, frames, bands]
Value conv2d(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, op::Window window, int64_t groups) {
  const Value weight = w.tensor("weight", {outputs, x.dim(1).fixed() / groups, kernel, kernel});
  return conv(x, weight, w.tensor("bias", {outputs}), {window, window}, groups);
}

Frames separable(Value x, Mask mask, const Weights& w, const SubsamplingConfig& c, int64_t width) {
  x = relu(conv2d(unsqueeze(mask.apply(x), 1), w["conv"][0], c.channels, c.kernel, halving(c), /*groups=*/1));
  mask = mask.after(halving(c), c.kernel);
  for (int64_t stage = 1; stage < c.stages; ++stage) {
    x = mask_frames(x, unsqueeze(mask.real, 1));
    x = conv2d(x, w["conv"][(3 * stage) - 1], c.channels, c.kernel, halving(c), c.channels);
    x = relu(conv2d(x, w["conv"][3 * stage], c.channels, /*kernel=*/1, {}, /*groups=*/1));
    mask = mask.after(halving(c), c.kernel);
  }
  return {linear(merge_heads(x), w["out"], width, {.tolerance = kUnnormalized}), mask.lengths};
}

}  // namespace

Frames subsample(const Frames& features, const Weights& w, const SubsamplingConfig& c, int64_t width) {
  const Mask mask(features.lengths, features.values.dim(1));
  if (c.kind == SubsamplingConfig::Kind::conv1d) return over_time(features.values, mask, w, c);
  if (c.kind == SubsamplingConfig::Kind::conv2d) return dense(features.values, mask, w, c, width);
  return separable(features.values, mask, w, c, width);
}

}  // namespace voxport
