// What mel front ends are made of. A Fourier transform this short is a small matrix product, so a front end is a
// graph like any other.
#pragma once

#include <functional>
#include <span>

#include "graph/compound.h"

namespace voxport {

// A - (1 - A) cos(2 pi n / period). The period is the size for a periodic window, and one less for a symmetric one.
std::vector<double> hann_window(int64_t size, bool periodic);
std::vector<double> hamming_window(int64_t size, bool periodic);

struct FrameOptions {
  // Its size is the frame's, which is followed by zeros up to `fft_size`.
  std::vector<double> window;
  int64_t fft_size = 0;
  int64_t hop = 0;
  // Kaldi's two steps, which work inside each frame before the window does.
  bool remove_mean = false;
  double preemphasis = 0;
};

// audio [batch, samples] to [batch, frames, fft_size / 2 + 1]. Only whole frames count, so pad first to centre them.
Value power_spectrum(const Value& audio, const FrameOptions& options);

struct MelOptions {
  enum class Scale : uint8_t {
    kaldi,   // 1127 ln(1 + f / 700), with triangles that are straight on that scale.
    htk,     // The same, with triangles that are straight in Hz.
    slaney,  // Linear below 1 kHz, logarithmic above.
  };

  int64_t bands = 0;
  int64_t fft_size = 0;
  double sample_rate = 16000;
  double low = 0;
  double high = 8000;
  Scale scale = Scale::slaney;
  // Each triangle has the same area, instead of the same height.
  bool equal_areas = false;
};

// A constant [bands, fft_size / 2 + 1], the weight of a linear layer on the power spectrum.
Value mel_filters(const MelOptions& options);

constexpr int64_t kKaldiFrameSamples = 400;
constexpr int64_t kKaldiHopSamples = 160;
// Kaldi's log mel energies, with a Hamming window and no dither: audio [batch, samples] to [batch, frames, bands].
Value kaldi_filter_bank(const Value& audio, int64_t bands);

}  // namespace voxport
