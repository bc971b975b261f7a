#include "audio/track_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "audio/options.h"

namespace voxport {
namespace {

constexpr int kMaxBlockSamples = 1 << 20;
// Floats that were saved on the scale of 32-bit integers are still sound; anything larger is garbage.
constexpr float kMaxSample = 0x1p31F;

StreamInfo checked(const StreamInfo& info, int channel) {
  require(info.rate >= kMinSampleRate && info.rate <= kMaxSampleRate,
          "expected a sample rate from {} to {} Hz, found {}", kMinSampleRate, kMaxSampleRate, info.rate);
  require(info.channels >= 1 && info.channels <= kMostChannels, "expected 1 to {} channels, found {}", kMostChannels,
          info.channels);
  require(channel <= info.channels, "there is no channel {}; it has only {}", channel, info.channels);
  return info;
}

}  // namespace

TrackReader::TrackReader(std::unique_ptr<Decoder> decoder, int rate, bool live, const Monitor& monitor,
                         const AudioRange& range, int channel)
    : decoder_(std::move(decoder)),
      monitor_(&monitor),
      info_(checked(decoder_->info(), channel)),
      channel_(channel),
      downmixer_(info_.channels, info_.layout, info_.rate),
      block_frames_(std::min(info_.rate / (live ? 10 : 2), kMaxBlockSamples / info_.channels)),
      first_(to_frames(range.offset)),
      end_(range.duration ? first_ + to_frames(*range.duration) : std::numeric_limits<int64_t>::max()) {
  for (int run = 0; run < (channel == kEachChannel ? info_.channels : 1); ++run) {
    runs_.push_back({Resampler(info_.rate, rate)});
  }
  if (first_ > 0 && decoder_->seek(first_)) position_ = first_;
  while (!ended_ && position_ < first_) ended_ = decode_until(first_).empty();
}

bool TrackReader::prepare(bool wait) {
  while (!ended_ && held() == 0) {
    if (!wait && !decoder_->ready(std::min(block_frames_, end_ - position_))) return false;
    convert_block();
  }
  return true;
}

void TrackReader::take(size_t count, std::span<float> into) {
  const auto taken = static_cast<ptrdiff_t>(std::min(count, held()));
  for (Run& run : runs_) {
    std::copy_n(run.samples.begin(), taken, into.begin());
    run.samples.erase(run.samples.begin(), run.samples.begin() + taken);
    into = into.subspan(count);
  }
}

int64_t TrackReader::to_frames(double seconds) const { return std::llround(std::min(seconds * info_.rate, 0x1p60)); }

std::span<float> TrackReader::decode_until(int64_t frame) {
  monitor_->throw_if_cancelled();
  block_.resize(std::min(block_frames_, frame - position_) * info_.channels);
  const size_t frames = block_.empty() ? 0 : decoder_->read(block_);
  position_ += static_cast<int64_t>(frames);
  return std::span(block_).first(frames * info_.channels);
}

std::span<const float> TrackReader::run_of(std::span<const float> block, size_t run) {
  if (channel_ == kMixedChannels) return downmixer_.mix(block);
  picked_.clear();
  for (size_t index = channel_ == kEachChannel ? run : channel_ - 1; index < block.size(); index += info_.channels) {
    picked_.push_back(block[index]);
  }
  return picked_;
}

// The resamplers may hold all of it back.
void TrackReader::convert_block() {
  const std::span<float> block = decode_until(end_);
  ended_ = block.empty();
  for (float& sample : block) {
    if (std::fabs(sample) <= kMaxSample) continue;
    sample = 0;
    repaired_ = true;
  }
  for (size_t index = 0; index < runs_.size(); ++index) {
    auto& [resampler, samples] = runs_[index];
    const std::span<const float> added = ended_ ? resampler.finish() : resampler.convert(run_of(block, index));
    samples.insert(samples.end(), added.begin(), added.end());
  }
}

}  // namespace voxport
