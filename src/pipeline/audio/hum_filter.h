// Takes out of a stream what lies under speech and can drown it: DC, rumble, and mains hum with its harmonics.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace voxport {

class HumFilter {
 public:
  HumFilter();

  // In place, at the recognizers' rate, a frame of about 30 ms at a time. The result is only for the detector.
  void apply(std::span<float> frame);

 private:
  // Without a comb, and with those for 50 and 60 Hz.
  static constexpr size_t kChoices = 3;
  // A period of 50 Hz.
  static constexpr size_t kHistorySamples = 320;

  struct Section {
    float gain;
    float first_feedback;
    float second_feedback;
    float first_state = 0;
    float second_state = 0;
  };

  void high_pass(std::span<float> frame);
  void cancel_harmonics(std::span<float> frame);

  std::array<Section, 2> sections_{};
  bool started_ = false;
  std::vector<float> recent_ = std::vector<float>(kHistorySamples);
  // What each choice left of the quietest recent frame.
  std::array<float, kChoices> floors_{};
};

}  // namespace voxport
