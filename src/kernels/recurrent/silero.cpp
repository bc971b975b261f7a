// Up to the LSTM, windows are independent, so each lane of a vector works on one of its own.
#include "kernels/recurrent/silero.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent/silero.cpp"
#include <hwy/foreach_target.h>

#include "kernels/complex-inl.h"
#include "kernels/linear/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kSize = Silero::kFourierSize;
constexpr int64_t kBins = Silero::kChannels[0];
constexpr int64_t kHop = kSize / 2;
constexpr int64_t kFrames = 4;
constexpr int64_t kWidth = Silero::kWidth;
constexpr std::array<int64_t, 4> kStrides = {1, 2, 2, 1};

// One number of each of the windows that are worked on together.
constexpr int64_t kSideBySide = 2 * kLanes;
using Across = float[kSideBySide];

struct Workspace {
  // The last frame reaches past the window, which is mirrored there.
  HWY_ALIGN Across samples[(kFrames + 1) * kHop];
  HWY_ALIGN Across features[2][kFrames * kBins];
};

struct FourierTables {
  FourierTables() {
    for (int64_t i = 0; i < kSize; ++i) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(i) / kSize;
      cosines[i] = static_cast<float>(std::cos(angle));
      sines[i] = static_cast<float>(std::sin(angle));
      reversed[i] = i == 0 ? 0 : (reversed[i / 2] / 2) + (i % 2 * kSize / 2);
    }
  }

  float cosines[kSize];
  float sines[kSize];
  int64_t reversed[kSize];
};

// In place, from an input in bit-reversed order.
void fourier_transform(const FourierTables& tables, Complex* z) {
  for (int64_t half = 1; half < kSize; half *= 2) {
    const int64_t turn = kSize / (2 * half);
    for (int64_t first = 0; first < kSize; first += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const Floats cosine = splat(tables.cosines[k * turn]);
        const Floats sine = splat(tables.sines[k * turn]);
        const Complex a = z[first + k];
        const Complex b = z[first + k + half];
        const Floats real = hn::NegMulAdd(b.imaginary, sine, hn::Mul(b.real, cosine));
        const Floats imaginary = hn::MulAdd(b.real, sine, hn::Mul(b.imaginary, cosine));
        z[first + k] = {hn::Add(a.real, real), hn::Add(a.imaginary, imaginary)};
        z[first + k + half] = {hn::Sub(a.real, real), hn::Sub(a.imaginary, imaginary)};
      }
    }
  }
}

HWY_INLINE Floats half_length(Floats x, Floats y) {
  return hn::Mul(hn::Sqrt(hn::MulAdd(x, x, hn::Mul(y, y))), splat(0.5F));
}

// The magnitudes of two frames in a row, which go through one transform as its real and imaginary parts.
void two_spectra(const float* taper, const Across* samples, int64_t lane, Across* spectra) {
  static const FourierTables kTables;
  Complex z[kSize];
  for (int64_t i = 0; i < kSize; ++i) {
    z[kTables.reversed[i]] = {hn::Mul(load(samples[i] + lane), splat(taper[i])),
                              hn::Mul(load(samples[kHop + i] + lane), splat(taper[i]))};
  }
  fourier_transform(kTables, z);
  for (int64_t bin = 0; bin < kBins; ++bin) {
    const Complex a = z[bin];
    const Complex b = z[(kSize - bin) % kSize];
    store(half_length(hn::Add(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)), spectra[bin] + lane);
    store(half_length(hn::Sub(a.real, b.real), hn::Add(a.imaginary, b.imaginary)), spectra[kBins + bin] + lane);
  }
}

struct Filter {
  Silero::Layer layer;
  int64_t inputs;
  int64_t outputs;
  int64_t taps;
  float lowest;  // Of a result.
};

// One frame y [outputs] from x [frames, inputs], with the filter's middle tap over the frame `centre`.
void convolve(const Filter& f, const Across* x, int64_t frames, int64_t centre, Across* y) {
  constexpr int64_t kOutputs = 4;
  const int64_t first = centre - (f.taps / 2);
  const int64_t row = f.inputs * f.taps;
  for (int64_t output = 0; output < f.outputs; output += kOutputs) {
    Floats sums[kOutputs][2];
#pragma GCC unroll 4
    for (int64_t o = 0; o < kOutputs; ++o) sums[o][0] = sums[o][1] = splat(f.layer.bias[output + o]);
    for (int64_t frame = std::max<int64_t>(first, 0); frame < std::min(first + f.taps, frames); ++frame) {
      const float* weights = f.layer.weights + (output * row) + (frame - first);
      for (const Across& input : std::span(x + (frame * f.inputs), f.inputs)) {
#pragma GCC unroll 4
        for (int64_t o = 0; o < kOutputs; ++o) {
          sums[o][0] = hn::MulAdd(load(input), splat(weights[o * row]), sums[o][0]);
          sums[o][1] = hn::MulAdd(load(input + kLanes), splat(weights[o * row]), sums[o][1]);
        }
        weights += f.taps;
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < 2 * kOutputs; ++i)
      store(hn::Max(sums[i / 2][i % 2], splat(f.lowest)), y[output + (i / 2)] + (i % 2 * kLanes));
  }
}

// Returns what the windows add to the LSTM's gates, [4 * kWidth].
const Across* encode(const Silero& network, const float* windows, int64_t count, Workspace& space) {
  constexpr int64_t kLast = Silero::kWindowSamples - 1;
  for (int64_t i = 0; i < std::ssize(space.samples); ++i) {
    const float* sample = windows + std::min(i, (2 * kLast) - i);
    for (int64_t window = 0; window < count; ++window)
      space.samples[i][window] = sample[window * Silero::kWindowSamples];
    std::fill(space.samples[i] + count, space.samples[i] + kSideBySide, 0.0F);
  }
  Across* x = space.features[0];
  Across* y = space.features[1];
  for (int64_t frame = 0; frame < kFrames; frame += 2) {
    for (const int64_t lane : {int64_t{0}, kLanes})
      two_spectra(network.taper, space.samples + (frame * kHop), lane, x + (frame * kBins));
  }
  int64_t frames = kFrames;
  for (size_t i = 0; i < kStrides.size(); ++i) {
    const Filter filter{network.encoder[i], Silero::kChannels[i], Silero::kChannels[i + 1], Silero::kTaps, 0};
    for (int64_t frame = 0; frame < frames / kStrides[i]; ++frame)
      convolve(filter, x, frames, frame * kStrides[i], y + (frame * filter.outputs));
    frames /= kStrides[i];
    std::swap(x, y);
  }
  convolve({network.gates, kWidth, 4 * kWidth, 1, hwy::LowestValue<float>()}, x, 1, 0, y);
  return y;
}

HWY_INLINE Floats logistic(Floats x) { return activate<Activation::sigmoid>(x); }

HWY_INLINE Floats hyperbolic_tangent(Floats x) { return hn::MulSub(logistic(hn::Add(x, x)), splat(2), splat(1)); }

void add_recurrence(const Silero::Layer& layer, const Silero::State& state, float* gates) {
  constexpr int64_t kVectors = 8;
  for (int64_t first = 0; first < 4 * kWidth; first += kVectors * kLanes) {
    Floats sums[kVectors];
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v)
      sums[v] = hn::Add(load(gates + first + (v * kLanes)), load(layer.bias + first + (v * kLanes)));
    const float* weights = layer.weights + first;
    for (const float hidden : state.hidden) {
#pragma GCC unroll 8
      for (int64_t v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(load(weights + (v * kLanes)), splat(hidden), sums[v]);
      weights += 4 * kWidth;
    }
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v) store(sums[v], gates + first + (v * kLanes));
  }
}

float next_probability(const Silero& network, float* gates, Silero::State& state) {
  add_recurrence(network.recurrence, state, gates);
  Floats score = splat(0);
  for (int64_t i = 0; i < kWidth; i += kLanes) {
    const Floats added = hn::Mul(logistic(load(gates + i)), hyperbolic_tangent(load(gates + (3 * kWidth) + i)));
    const Floats cell = hn::MulAdd(logistic(load(gates + (2 * kWidth) + i)), load(&state.cell[i]), added);
    const Floats hidden = hn::Mul(logistic(load(gates + kWidth + i)), hyperbolic_tangent(cell));
    store(cell, &state.cell[i]);
    store(hidden, &state.hidden[i]);
    score = hn::MulAdd(hn::Max(hidden, splat(0)), load(network.head.weights + i), score);
  }
  return 1 / (1 + std::exp(-(hn::ReduceSum(kF32, score) + *network.head.bias)));
}

void run_silero(const Silero& network, const float* windows, Silero::State& state, std::span<float> probabilities) {
  const auto space = hwy::MakeUniqueAligned<Workspace>();
  for (int64_t first = 0; first < std::ssize(probabilities); first += kSideBySide) {
    const int64_t count = std::min(kSideBySide, std::ssize(probabilities) - first);
    const Across* encoded = encode(network, windows + (first * Silero::kWindowSamples), count, *space);
    for (int64_t window = 0; window < count; ++window) {
      HWY_ALIGN float gates[4 * kWidth];
      for (int64_t i = 0; i < 4 * kWidth; ++i) gates[i] = encoded[i][window];
      probabilities[first + window] = next_probability(network, gates, state);
    }
  }
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_silero);

void run(const Silero& network, const float* windows, Silero::State& state, std::span<float> probabilities) {
  dispatched(HWY_DISPATCH_TABLE(run_silero))(network, windows, state, probabilities);
}

}  // namespace voxport::kernels
#endif
