#include "pipeline/clip_reader.h"

#include <algorithm>
#include <cmath>

namespace voxport {
namespace {

// Enough frames for each call of the detector to be worth its overhead.
constexpr size_t kStepSamples = 128 * kSpeechFrameSamples;

// Lossy codecs and resampling overshoot a little, and some programs save floats on the scale of integers.
void fit_full_scale(std::vector<float>& samples) {
  float peak = 0;
  for (const float sample : samples) peak = std::max(peak, std::fabs(sample));
  if (peak <= 1) return;
  for (float& sample : samples) sample /= peak;
}

}  // namespace

ClipReader::ClipReader(std::unique_ptr<AudioSource> source, const Session* speech_model, const RecognizerLimits& limits)
    : source_(std::move(source)), segmenter_(limits) {
  if (speech_model != nullptr) detector_.emplace(*speech_model);
}

std::vector<SpeechClip> ClipReader::advance() {
  while (!ended_ && buffer_.size() < kStepSamples) {
    const std::span<const float> block = source_->read();
    buffer_.insert(buffer_.end(), block.begin(), block.end());
    ended_ = block.empty();
  }
  const std::span<const float> step(buffer_.data(),
                                    buffer_.size() - (ended_ ? 0 : buffer_.size() % kSpeechFrameSamples));
  std::vector<SpeechClip> clips = segmenter_.push(step, detector_ ? detector_->detect(step) : std::vector<float>());
  samples_read_ += std::ssize(step);
  buffer_.erase(buffer_.begin(), buffer_.begin() + std::ssize(step));
  if (ended_) std::ranges::move(segmenter_.finish(), std::back_inserter(clips));
  for (SpeechClip& clip : clips) fit_full_scale(clip.samples);
  return clips;
}

}  // namespace voxport
