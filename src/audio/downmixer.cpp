#include "audio/downmixer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace voxport {
namespace {

// 40 dB under the loudest channel.
constexpr double kSilentEnergyRatio = 1e-4;
// Correlations with the loudest channel; between them a channel keeps its sign.
constexpr double kOpposite = -0.5;
constexpr double kAlike = 0.3;
// A sudden change of weight would click.
constexpr size_t kRampFrames = 128;
// Beside the centre, which holds the dialogue: 6 dB less than in ITU-R BS.775, whose mix is for listening.
constexpr float kFrontShare = 0.354F;
constexpr float kSurroundShare = 0.25F;

double dot(std::span<const float> interleaved, size_t channels, size_t first, size_t second) {
  double sum = 0;
  for (size_t frame = 0; frame < interleaved.size(); frame += channels) {
    sum += static_cast<double>(interleaved[frame + first]) * interleaved[frame + second];
  }
  return sum;
}

// Many programs call any six channels 5.1, so the fourth may well be someone's microphone.
bool holds_more_than_bass(std::span<const float> interleaved, size_t channels, size_t index, int rate) {
  constexpr double kHighestBass = 200;  // In Hz.
  double change = 0;
  for (size_t place = index + channels; place < interleaved.size(); place += channels) {
    const double step = interleaved[place] - interleaved[place - channels];
    change += step * step;
  }
  const double radians = 2 * std::numbers::pi * kHighestBass / rate;
  return change > radians * radians * dot(interleaved, channels, index, index);
}

}  // namespace

Downmixer::Downmixer(size_t channels, const Layout& layout, int rate)
    : channels_(channels), rate_(rate), has_centre_(std::ranges::count(layout, Placement::centre) > 0) {
  for (size_t index = 0; index < layout.size(); ++index) {
    Channel& channel = channels_.at(index);
    channel.low_frequency = layout[index] == Placement::low_frequency;
    if (!has_centre_ || layout[index] == Placement::centre) continue;
    channel.share = layout[index] == Placement::surround ? kSurroundShare : kFrontShare;
  }
}

void Downmixer::update_channels(std::span<const float> interleaved) {
  const size_t count = channels_.size();
  std::vector<double> energies(count);
  for (size_t index = 0; index < count; ++index) energies[index] = dot(interleaved, count, index, index);
  const auto loudest = static_cast<size_t>(std::ranges::max_element(energies) - energies.begin());
  for (size_t index = 0; index < count; ++index) {
    if (energies[index] <= kSilentEnergyRatio * energies[loudest]) continue;
    channels_[index].has_sounded = true;
    // In surround sound the phases are the mixer's choice.
    if (index == loudest || has_centre_) continue;
    const double correlation = dot(interleaved, count, index, loudest) / std::sqrt(energies[index] * energies[loudest]);
    if (correlation < kOpposite) channels_[index].sign = -channels_[loudest].sign;
    if (correlation > kAlike) channels_[index].sign = channels_[loudest].sign;
  }
}

std::span<const float> Downmixer::mix(std::span<const float> interleaved) {
  const size_t count = channels_.size();
  if (count == 1) return interleaved;
  update_channels(interleaved);
  float shares = 0;
  for (const Channel& channel : channels_) shares += channel.has_sounded && !channel.low_frequency ? channel.share : 0;
  mono_.assign(interleaved.size() / count, 0);
  for (size_t index = 0; index < count; ++index) {
    Channel& channel = channels_[index];
    const bool left_out = channel.low_frequency && !holds_more_than_bass(interleaved, count, index, rate_);
    const float weight = left_out ? 0 : channel.sign * channel.share / std::max(shares, channel.share);
    const float before = channel.weight.value_or(weight);
    for (size_t frame = 0; frame < mono_.size(); ++frame) {
      const float now =
          frame < kRampFrames ? std::lerp(before, weight, static_cast<float>(frame) / kRampFrames) : weight;
      mono_[frame] += now * interleaved[(frame * count) + index];
    }
    channel.weight = weight;
  }
  return mono_;
}

}  // namespace voxport
