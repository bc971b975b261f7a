#include "models/kokoro/generator.h"

#include <array>
#include <cmath>
#include <numbers>

#include "models/kokoro/blocks.h"
#include "nn/phase_filters.h"

namespace voxport::kokoro {
namespace {

constexpr double kPi = std::numbers::pi;

// Row `row` of the transform, with its Hann window: the real parts of the bins, and then the imaginary ones.
double fourier_basis(int64_t row, int64_t sample, int64_t size) {
  const int64_t bins = (size / 2) + 1;
  const double angle = 2 * kPi * static_cast<double>(sample) / static_cast<double>(size);
  const double turned = angle * static_cast<double>(row % bins);
  return (0.5 - (0.5 * std::cos(angle))) * (row < bins ? std::cos(turned) : -std::sin(turned));
}

// audio [1, samples, 1], in centred frames. A hop's samples are the channels of a convolution with four taps.
Value fourier_transform(const Value& audio, const Settings& c) {
  const int64_t rows = c.fft_size + 2;
  const Value padded = pad(audio, 1, c.fft_size / 2, c.fft_size / 2, op::PadMode::reflect);
  const auto element = [size = c.fft_size, hop = c.hop](int64_t row, int64_t column) {
    return fourier_basis(row, (column % 4 * hop) + (column / 4), size);
  };
  const Value filters = reshape(table(rows, c.fft_size, element, "source.fourier_basis"), {rows, c.hop, 4});
  return conv1d(reshape(padded, {1, padded.dim(1) / c.hop, c.hop}), filters, {}, {}, 1, kExact);
}

Value inverse_fourier_transform(const Value& spectrum, const Settings& c) {
  const int64_t rows = c.fft_size + 2;
  // The squares of four Hann windows add up to 1.5.
  const double gain = (c.divides_by_overlap ? 1 / 1.5 : 1) / static_cast<double>(c.fft_size);
  const auto element = [size = c.fft_size, gain](int64_t row, int64_t sample) {
    const bool has_mirror = row % ((size / 2) + 1) % (size / 2) != 0;
    return fourier_basis(row, sample, size) * gain * (has_mirror ? 2 : 1);
  };
  const Value filters = reshape(table(rows, c.fft_size, element, "inverse.fourier_basis"), {rows, 1, c.fft_size});
  return squeeze(transposed_conv(spectrum, filters, {}, c.hop, c.fft_size / 2, kExact), 2);
}

// Magnitudes, and then phases. Where there is no voice most bins are empty, and their phases would be those of the
// rounding errors, which differ from one runtime to the next. Here they are 0, and that of a negative real number is
// pi.
Value polar_form(const Value& spectrum) {
  constexpr double kRounding = 1e-6;
  const std::vector<Value> parts = split(spectrum * cast(less(kRounding, abs(spectrum)), DType::f32), 2, 2);
  const auto is_negative = [](const Value& x) { return cast(less(x, 0), DType::f32); };
  const Value half_turn = is_negative(parts[0]) * (kPi - is_negative(parts[1]) * (2 * kPi));
  const Value phase = atan(parts[1] / (parts[0] + 1e-20)) + half_turn;
  return concat({sqrt(parts[0] * parts[0] + parts[1] * parts[1]), phase}, 2);
}

// steps [1, points, harmonics], in turns for each sample, to angles [1, points + 1, harmonics, length]. The makers add
// the steps up at the middle of each point, and draw lines between those sums; the first and last half stand still.
// Whole turns are dropped early, since after a few seconds fp32 would have no bits left for the rest.
Value harmonic_angles(const Value& steps, int64_t length) {
  const auto fraction = [](const Value& turns) { return turns - floor(turns + 0.5); };
  const Value sums = fraction(cumulative_sum(fraction(steps * length), 1));
  const Value starts = concat({slice(sums, 1, 0, 1), sums}, 1);
  const Value slopes = pad(slice(steps, 1, 1, steps.dim(1) - 1), 1, 1, 1);
  const Value times = table(1, length, [](int64_t, int64_t sample) { return static_cast<double>(sample) + 0.5; });
  return unsqueeze(starts * (2 * kPi), 3) + unsqueeze(slopes * (2 * kPi), 3) * times;
}

}  // namespace

Value harmonic_source(const Value& pitch, const Weights& root, const Settings& c) {
  constexpr double kAmplitude = 0.1;
  constexpr double kLowestVoicedPitch = 10;
  const Weights w = root["decoder.generator.m_source.l_linear"];
  const int64_t harmonics = w.size("weight", 1);
  const int64_t length = c.samples_per_point();
  const Dim& points = pitch.dim(1);
  const Value steps =
      pitch * table(1, harmonics, [](int64_t, int64_t i) { return static_cast<double>(i + 1); }) / kSampleRate;
  const Value mixed = matmul(w.tensor("weight", {1, harmonics}), sin(harmonic_angles(steps - floor(steps), length)));
  const Value samples = slice(reshape(mixed, {1, (points + 1) * length}), 1, length / 2, points * length);
  const Value amplitude = cast(less(kLowestVoicedPitch, pitch), DType::f32) * kAmplitude;
  const Value excitation = tanh(reshape(samples, {1, points, length}) * amplitude + w.tensor("bias", {1}));
  return fourier_transform(reshape(excitation, {1, points * length, 1}), c);
}

Value generate(Value x, const Value& source, const Value& style, const Weights& w, const Settings& c) {
  constexpr std::array<int64_t, 3> kSourceDilations = {1, 3, 5};
  const Value harmonics = polar_form(source);
  int64_t block = 0;
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t inputs = x.dim(2).fixed();
    const int64_t kernel = w["ups"][i].size("weight", 2);
    const Value weight = w["ups"][i].tensor("weight", {inputs, inputs / 2, kernel});
    x = transposed_conv(leaky_relu(x, 0.1), weight, w["ups"][i].tensor("bias", {inputs / 2}), c.rates[i],
                        (kernel - c.rates[i]) / 2, c.tolerance);
    // Centred frames are one more than the hops.
    if (i == 1) x = pad(x, 1, 1, 0, op::PadMode::reflect);

    const int64_t stride = i == 0 ? c.rates[1] : 1;
    const int64_t reach = i == 0 ? (stride + 1) / 2 : 0;
    const Value excitation = conv1d(harmonics, w["noise_convs"][i], inputs / 2, i == 0 ? 2 * stride : 1,
                                    {.window = {.stride = stride, .pad_before = reach, .pad_after = reach},
                                     .tolerance = {.lowest = Precision::fp16}});
    x = x + snake_block(excitation, style, kSourceDilations, w["noise_res"][i], c.tolerance);

    Value total;
    for (const std::vector<int64_t>& dilations : c.dilations) {
      const Value result = snake_block(x, style, dilations, w["resblocks"][block++], c.tolerance);
      total = total ? total + result : result;
    }
    x = total * (1.0 / static_cast<double>(c.dilations.size()));
  }
  const auto [log_magnitude, angle] =
      conv_halves_from_weights(leaky_relu(x, 0.01), w["conv_post"], {.lowest = Precision::fp16});
  const Value magnitude = exp(log_magnitude);
  const Value phase = sin(angle);
  return inverse_fourier_transform(concat({magnitude * cos(phase), magnitude * sin(phase)}, 2), c);
}

}  // namespace voxport::kokoro
