#include "audio/source.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "audio/decoder.h"
#include "audio/downmixer.h"
#include "audio/resampler.h"

namespace voxport {
namespace {

constexpr int kMaxChannels = 1024;
constexpr int kMaxBlockSamples = 1 << 20;
// Floats that were saved on the scale of 32-bit integers are still sound; anything larger is garbage.
constexpr float kMaxSample = 0x1p31F;

class MemoryDecoder final : public Decoder {
 public:
  MemoryDecoder(std::span<const float> samples, int rate)
      : rest_(samples), info_{rate, 1, static_cast<double>(samples.size()) / std::max(rate, 1)} {}

  StreamInfo info() const override { return info_; }

  size_t read(std::span<float> into) override {
    const size_t count = std::min(into.size(), rest_.size());
    std::ranges::copy(rest_.first(count), into.begin());
    rest_ = rest_.subspan(count);
    return count;
  }

 private:
  std::span<const float> rest_;
  StreamInfo info_;
};

StreamInfo checked(const StreamInfo& info, const std::string& name) {
  require(info.rate >= kMinSampleRate && info.rate <= kMaxSampleRate,
          "cannot read {}: expected a sample rate from {} to {} Hz, found {}", name, kMinSampleRate, kMaxSampleRate,
          info.rate);
  require(info.channels >= 1 && info.channels <= kMaxChannels, "cannot read {}: expected 1 to {} channels, found {}",
          name, kMaxChannels, info.channels);
  return info;
}

class DecodedSource final : public AudioSource {
 public:
  DecodedSource(std::unique_ptr<Decoder> decoder, std::string name, int rate, Monitor& monitor, const AudioRange& range)
      : decoder_(std::move(decoder)),
        name_(std::move(name)),
        monitor_(&monitor),
        info_(checked(decoder_->info(), name_)),
        downmixer_(info_.channels),
        resampler_(info_.rate, rate),
        block_frames_(std::min(info_.rate / 2, kMaxBlockSamples / info_.channels)),
        first_(to_frames(range.offset)),
        end_(range.duration ? first_ + to_frames(*range.duration) : std::numeric_limits<int64_t>::max()) {
    if (first_ > 0 && decoder_->seek(first_)) position_ = first_;
    while (position_ < first_) {
      require(!decode_until(first_).empty(), "cannot read {} from {} s: it lasts only {:.2f} s", name_, range.offset,
              to_seconds(position_));
    }
  }

  std::span<const float> read() override {
    while (!ended_) {
      const std::span<float> block = decode_until(end_);
      if (block.empty()) {
        ended_ = true;
        if (position_ < end_) report_damage();
        return resampler_.finish();
      }
      repair(block);
      const std::span<const float> samples = resampler_.convert(downmixer_.mix(block));
      if (!samples.empty()) return samples;
    }
    return {};
  }

  double expected_duration() const override {
    return std::clamp(info_.duration - to_seconds(first_), 0.0, to_seconds(end_ - first_));
  }

 private:
  int64_t to_frames(double seconds) const { return std::llround(std::min(seconds * info_.rate, 0x1p60)); }
  double to_seconds(int64_t frames) const { return static_cast<double>(frames) / info_.rate; }

  // One block, interleaved; empty at `frame` or at the end of the file.
  std::span<float> decode_until(int64_t frame) {
    monitor_->throw_if_cancelled();
    block_.resize(std::min(block_frames_, frame - position_) * info_.channels);
    const size_t frames = block_.empty() ? 0 : decoder_->read(block_);
    position_ += static_cast<int64_t>(frames);
    return std::span(block_).first(frames * info_.channels);
  }

  void repair(std::span<float> block) {
    for (float& sample : block) {
      if (std::fabs(sample) <= kMaxSample) continue;
      sample = 0;
      if (!std::exchange(repaired_, true)) {
        monitor_->note(fmt("{} has samples that are not numbers (NaN or infinite); they are read as silence", name_));
      }
    }
  }

  void report_damage() {
    const std::string damage = decoder_->damage();
    if (damage.empty()) return;
    require(position_ > 0, "cannot read {}: it is truncated or damaged ({})", name_, damage);
    monitor_->note(fmt("{} is truncated or damaged ({}); using the {:.1f} s that could be read", name_, damage,
                       to_seconds(position_ - first_)));
  }

  std::unique_ptr<Decoder> decoder_;
  std::string name_;
  Monitor* monitor_;
  StreamInfo info_;
  Downmixer downmixer_;
  Resampler resampler_;
  std::vector<float> block_;
  // These count frames at the file's own rate.
  int64_t block_frames_;
  int64_t first_;
  int64_t end_;
  int64_t position_ = 0;
  bool repaired_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<AudioSource> open_audio(const fs::path& file, int rate, Monitor& monitor, const AudioRange& range) {
  if (!(range.offset >= 0 && range.duration.value_or(0) >= 0)) {
    fail_usage("cannot read {}: an offset or a duration may not be negative", file);
  }
  return std::make_unique<DecodedSource>(open_decoder(file, monitor), file.string(), rate, monitor, range);
}

std::unique_ptr<AudioSource> open_audio(std::span<const float> samples, int samples_rate, int rate, Monitor& monitor) {
  return std::make_unique<DecodedSource>(std::make_unique<MemoryDecoder>(samples, samples_rate), "the audio", rate,
                                         monitor, AudioRange());
}

std::vector<float> read_audio(const fs::path& file, int rate, Monitor& monitor) {
  const std::unique_ptr<AudioSource> source = open_audio(file, rate, monitor);
  std::vector<float> samples;
  for (std::span<const float> block = source->read(); !block.empty(); block = source->read()) {
    samples.insert(samples.end(), block.begin(), block.end());
  }
  return samples;
}

std::vector<float> read_audio(const fs::path& file, int rate) {
  Monitor quiet;
  return read_audio(file, rate, quiet);
}

}  // namespace voxport
