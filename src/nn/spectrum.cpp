#include "nn/spectrum.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/error.h"

namespace voxport {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr int64_t kMaxFftSize = 8192;
constexpr int64_t kMaxBands = 1024;

std::vector<double> raised_cosine(int64_t size, bool periodic, double floor) {
  require(size >= 2 && size <= kMaxFftSize, "a window has 2 to {} samples, not {}", kMaxFftSize, size);
  std::vector<double> window(size);
  const auto period = static_cast<double>(periodic ? size : size - 1);
  for (int64_t n = 0; n < size; ++n)
    window[n] = floor - ((1 - floor) * std::cos(kTurn * static_cast<double>(n) / period));
  return window;
}

// [2 bins, 1, frame]: the cosines, then the sines. Every step on a frame is linear, so all are folded in here, in
// double precision; as they act on the basis, they come in reverse.
Tensor fourier_basis(const FrameOptions& options) {
  const int64_t size = std::ssize(options.window);
  const int64_t bins = (options.fft_size / 2) + 1;
  Tensor basis = Tensor::uninitialized(DType::f64, {2, bins, size});
  std::vector<double> wave(options.fft_size);
  for (const int part : {0, 1}) {
    for (int64_t n = 0; n < options.fft_size; ++n) {
      const double angle = kTurn * static_cast<double>(n) / static_cast<double>(options.fft_size);
      wave[n] = part == 0 ? std::cos(angle) : std::sin(angle);
    }
    for (int64_t bin = 0; bin < bins; ++bin) {
      const std::span<double> row = basis.row(part).row(bin).values<double>();
      for (int64_t n = 0; n < size; ++n) row[n] = options.window[n] * wave[bin * n % options.fft_size];
      // The first sample stands in for the one before it.
      row[0] *= 1 - options.preemphasis;
      for (int64_t n = 0; n + 1 < size; ++n) row[n] -= options.preemphasis * row[n + 1];
      const double mean = options.remove_mean ? std::reduce(row.begin(), row.end()) / static_cast<double>(size) : 0;
      for (double& tap : row) tap -= mean;
    }
  }
  return basis.to(DType::f32).reshaped({2 * bins, 1, size});
}

// Slaney's scale has 15 linear steps up to 1 kHz, then 27 for each factor of 6.4.
double to_mel(double hertz, MelOptions::Scale scale) {
  if (scale != MelOptions::Scale::slaney) return 1127 * std::log1p(hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + (27 * std::log(hertz / 1000) / std::log(6.4));
}

double to_hertz(double mel, MelOptions::Scale scale) {
  if (scale != MelOptions::Scale::slaney) return 700 * std::expm1(mel / 1127);
  return mel < 15 ? mel * 1000 / 15 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

}  // namespace

std::vector<double> hann_window(int64_t size, bool periodic) { return raised_cosine(size, periodic, 0.5); }
std::vector<double> hamming_window(int64_t size, bool periodic) { return raised_cosine(size, periodic, 0.54); }

Value power_spectrum(const Value& audio, const FrameOptions& options) {
  const int64_t size = std::ssize(options.window);
  require(size > 0 && size <= options.fft_size && options.fft_size <= kMaxFftSize && options.hop > 0,
          "cannot take a transform of {} points (at most {}) from frames of {} samples, {} apart", options.fft_size,
          kMaxFftSize, size, options.hop);
  const int64_t bins = (options.fft_size / 2) + 1;
  const Value basis =
      constant(DType::f32, {2 * bins, 1, size}, [options] { return fourier_basis(options); }, "fourier.basis");
  const Value waves = conv1d(unsqueeze(audio, -1), basis, {}, {.stride = options.hop}, /*groups=*/1, kExact);
  const std::vector<Value> parts = split(waves * waves, -1, 2);
  return parts[0] + parts[1];
}

Value mel_filters(const MelOptions& options) {
  require(options.bands > 0 && options.bands <= kMaxBands && options.low >= 0 && options.low < options.high,
          "cannot place {} mel bands (at most {}) from {} to {} Hz", options.bands, kMaxBands, options.low,
          options.high);
  require(options.fft_size <= kMaxFftSize, "a transform of {} points is above the limit of {}", options.fft_size,
          kMaxFftSize);
  const bool in_mels = options.scale == MelOptions::Scale::kaldi;
  const double low = to_mel(options.low, options.scale);
  const double step = (to_mel(options.high, options.scale) - low) / static_cast<double>(options.bands + 1);
  std::vector<double> corners(options.bands + 2);
  for (size_t i = 0; i < corners.size(); ++i) {
    const double mel = low + (step * static_cast<double>(i));
    corners[i] = in_mels ? mel : to_hertz(mel, options.scale);
  }
  const auto triangle = [options, in_mels, corners](int64_t band, int64_t bin) {
    const double hertz = options.sample_rate * static_cast<double>(bin) / static_cast<double>(options.fft_size);
    const double at = in_mels ? to_mel(hertz, options.scale) : hertz;
    const double left = corners[band];
    const double peak = corners[band + 1];
    const double right = corners[band + 2];
    const double height = std::max(0.0, std::min((at - left) / (peak - left), (right - at) / (right - peak)));
    return options.equal_areas ? height * 2 / (right - left) : height;
  };
  return table(options.bands, (options.fft_size / 2) + 1, triangle, "mel.filters");
}

Value kaldi_filter_bank(const Value& audio, int64_t bands) {
  constexpr int64_t kFftSize = 512;
  const Value power = power_spectrum(audio * 32768, {.window = hamming_window(kKaldiFrameSamples, /*periodic=*/false),
                                                     .fft_size = kFftSize,
                                                     .hop = kKaldiHopSamples,
                                                     .remove_mean = true,
                                                     .preemphasis = 0.97});
  const Value filters =
      mel_filters({.bands = bands, .fft_size = kFftSize, .low = 20, .scale = MelOptions::Scale::kaldi});
  return log(maximum(linear(power, filters, {}, kExact), std::numeric_limits<float>::epsilon()));
}

}  // namespace voxport
