// The whole network of Silero VAD at 16 kHz, in floats: a spectrogram of four frames for each window, four
// convolutions, an LSTM from window to window, and a probability. It is too small to gain from an engine or threads.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace voxport::kernels {

struct Silero {
  static constexpr int64_t kWindowSamples = 576;
  static constexpr int64_t kFourierSize = 256;
  static constexpr int64_t kWidth = 128;
  static constexpr int64_t kTaps = 3;
  // Of the spectrogram, and after each convolution.
  static constexpr std::array<int64_t, 5> kChannels = {(kFourierSize / 2) + 1, 128, 64, 64, kWidth};

  struct Layer {
    const float* weights;
    const float* bias;
  };
  struct State {
    std::array<float, kWidth> hidden{};
    std::array<float, kWidth> cell{};
  };

  const float* taper;            // [kFourierSize]
  std::array<Layer, 4> encoder;  // [outputs, inputs, kTaps]
  Layer gates;                   // [4 * kWidth, kWidth]: input, output, forget and cell gates.
  Layer recurrence;              // [kWidth, 4 * kWidth]
  Layer head;                    // [kWidth]
};

// windows: [probabilities, kWindowSamples]. How a recording is split into calls does not change a bit of the result.
void run(const Silero& network, const float* windows, Silero::State& state, std::span<float> probabilities);

}  // namespace voxport::kernels
