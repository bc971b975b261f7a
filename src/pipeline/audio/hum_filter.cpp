#include "pipeline/audio/hum_filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace voxport {
namespace {

constexpr double kRate = 16'000;
// In Hz: where a telephone's band starts.
constexpr double kCutOff = 300;
// Far below any sound. Without it, the filter's state would fade into subnormal numbers, which are slow.
constexpr float kDither = 1e-12F;

// A sample less the one a period of the mains before it: 320 samples at 50 Hz, and 266 2/3 at 60 Hz.
std::array<float, 3> choices_at(const float* sample) {
  return {*sample, *sample - sample[-320], *sample - std::lerp(sample[-266], sample[-267], 2.0F / 3)};
}

}  // namespace

// A Butterworth filter of the fourth order.
HumFilter::HumFilter() {
  const double angle = 2 * std::numbers::pi * kCutOff / kRate;
  double pole = std::numbers::pi / 8;
  for (Section& section : sections_) {
    const double damping = std::sin(angle) * std::cos(pole);
    section = {static_cast<float>((1 + std::cos(angle)) / 2 / (1 + damping)),
               static_cast<float>(-2 * std::cos(angle) / (1 + damping)),
               static_cast<float>((1 - damping) / (1 + damping))};
    pole *= 3;
  }
  floors_.fill(INFINITY);
}

void HumFilter::apply(std::span<float> frame) {
  high_pass(frame);
  cancel_harmonics(frame);
  // The filters ring at first, far louder than soft speech.
  if (!std::exchange(started_, true)) std::ranges::fill(frame, 0.0F);
}

void HumFilter::high_pass(std::span<float> frame) {
  std::array sections = sections_;
  for (float& sample : frame) {
    float value = sample;
    for (Section& section : sections) {
      const float input = section.gain * (value + kDither);
      value = input + section.first_state;
      section.first_state = section.second_state - (2 * input) - (section.first_feedback * value);
      section.second_state = input - (section.second_feedback * value) + kDither;
    }
    sample = value;
  }
  sections_ = sections;
}

// A comb filter doubles the energy of noise, so one that halves the energy of the pauses is removing mains hum.
void HumFilter::cancel_harmonics(std::span<float> frame) {
  constexpr float kRisePerFrame = 1.1F;  // 13 dB a second.
  recent_.insert(recent_.end(), frame.begin(), frame.end());
  std::array<float, kChoices> energies{};
  for (size_t index = 0; index < frame.size(); ++index) {
    const std::array values = choices_at(&recent_[kHistorySamples + index]);
    for (size_t choice = 0; choice < kChoices; ++choice) energies[choice] += values[choice] * values[choice];
  }
  // After digital silence the floors start afresh.
  const bool silent = floors_[0] < kDither;
  energies[0] /= 2;
  for (size_t choice = 0; choice < kChoices; ++choice) {
    floors_[choice] = silent ? energies[choice] : std::min(energies[choice], floors_[choice] * kRisePerFrame);
  }
  const size_t best = std::ranges::min_element(floors_) - floors_.begin();
  for (size_t index = 0; best > 0 && index < frame.size(); ++index) {
    frame[index] = choices_at(&recent_[kHistorySamples + index])[best];
  }
  recent_.erase(recent_.begin(), recent_.end() - kHistorySamples);
}

}  // namespace voxport
