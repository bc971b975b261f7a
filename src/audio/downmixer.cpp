#include "audio/downmixer.h"

#include <algorithm>
#include <cmath>

namespace voxport {
namespace {

// 40 dB under the loudest channel.
constexpr double kSilentEnergyRatio = 1e-4;
// Correlations with the loudest channel; between them a channel keeps its sign.
constexpr double kOpposite = -0.5;
constexpr double kAlike = 0.3;
// A sudden change of weight would click.
constexpr size_t kRampFrames = 128;

double dot(std::span<const float> interleaved, size_t channels, size_t first, size_t second) {
  double sum = 0;
  for (size_t frame = 0; frame < interleaved.size(); frame += channels) {
    sum += static_cast<double>(interleaved[frame + first]) * interleaved[frame + second];
  }
  return sum;
}

}  // namespace

void Downmixer::judge(std::span<const float> interleaved) {
  const size_t count = channels_.size();
  std::vector<double> energies(count);
  for (size_t index = 0; index < count; ++index) energies[index] = dot(interleaved, count, index, index);
  const auto loudest = static_cast<size_t>(std::ranges::max_element(energies) - energies.begin());
  for (size_t index = 0; index < count; ++index) {
    if (energies[index] <= kSilentEnergyRatio * energies[loudest]) continue;
    channels_[index].heard = true;
    if (index == loudest) continue;
    const double correlation = dot(interleaved, count, index, loudest) / std::sqrt(energies[index] * energies[loudest]);
    if (correlation < kOpposite) channels_[index].sign = -channels_[loudest].sign;
    if (correlation > kAlike) channels_[index].sign = channels_[loudest].sign;
  }
}

std::span<const float> Downmixer::mix(std::span<const float> interleaved) {
  const size_t count = channels_.size();
  if (count == 1) return interleaved;
  judge(interleaved);
  const auto heard = static_cast<float>(std::max<ptrdiff_t>(1, std::ranges::count(channels_, true, &Channel::heard)));
  mono_.assign(interleaved.size() / count, 0);
  for (size_t index = 0; index < count; ++index) {
    const float weight = channels_[index].sign / heard;
    const float before = channels_[index].weight == 0 ? weight : channels_[index].weight;
    for (size_t frame = 0; frame < mono_.size(); ++frame) {
      const float now =
          frame < kRampFrames ? std::lerp(before, weight, static_cast<float>(frame) / kRampFrames) : weight;
      mono_[frame] += now * interleaved[(frame * count) + index];
    }
    channels_[index].weight = weight;
  }
  return mono_;
}

}  // namespace voxport
