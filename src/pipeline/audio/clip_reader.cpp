#include "pipeline/audio/clip_reader.h"

#include <algorithm>
#include <cmath>

#include "base/profile.h"
#include "base/stopwatch.h"

namespace voxport {
namespace {

// Enough frames for each call of the detector to be worth its overhead.
constexpr size_t kStepSamples = 128 * kSpeechFrameSamples;

// For a live source, in seconds. An utterance ends in a pause during which the source had to be waited for, or when
// nothing comes at all.
constexpr double kLongestStep = 0.05;
constexpr double kWaitInPause = 0.3;
constexpr double kStall = 2;
// Once a clip has been waited for this long, a pause of the usual kind between two sentences ends it; after three times
// as long, any does.
constexpr double kLongWait = 3;
constexpr double kSentencePause = 0.3;

// Lossy codecs and resampling overshoot a little, and some programs save floats on the scale of integers.
void fit_full_scale(std::vector<float>& samples) {
  float peak = 0;
  for (const float sample : samples) peak = std::max(peak, std::fabs(sample));
  if (peak <= 1) return;
  for (float& sample : samples) sample /= peak;
}

}  // namespace

ClipReader::ClipReader(std::unique_ptr<AudioSource> source, std::string_view language, bool vad,
                       const RecognizerLimits& limits, double pause)
    : source_(std::move(source)),
      labels_(source_->separate(language)),
      lanes_(labels_.size(), {.segmenter = Segmenter(limits)}),
      pause_(pause) {
  if (lanes_.size() > 1) bleed_.emplace(lanes_.size());
  if (!vad) return;
  for (Lane& lane : lanes_) lane.detector.emplace();
}

double ClipReader::next_start() const {
  double start = INFINITY;
  for (const Lane& lane : lanes_) start = std::min(start, lane.segmenter.next_start());
  return start;
}

double ClipReader::fill() {
  const ProfiledStage stage("reading audio");
  const Stopwatch watch;
  double waited = 0;
  while (!ended_ && lanes_[0].buffer.size() < examined_ + kStepSamples && waited < kLongestStep) {
    if (source_->ready()) {
      const std::span<const float> block = source_->read();
      const size_t length = block.size() / lanes_.size();
      for (size_t track = 0; track < lanes_.size(); ++track) {
        const std::span<const float> run = block.subspan(track * length, length);
        lanes_[track].buffer.insert(lanes_[track].buffer.end(), run.begin(), run.end());
      }
      ended_ = block.empty();
    }
    if (source_->live()) waited = watch.seconds();
  }
  // A step that filled up in time was not waited for.
  return waited < kLongestStep ? 0 : waited;
}

// Runs the detector and the bleed finder up to that sample of the buffers.
void ClipReader::examine(size_t samples) {
  for (size_t index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    const std::span<const float> fresh = std::span(lane.buffer).subspan(examined_, samples - examined_);
    const std::vector<float> probabilities = lane.detector ? lane.detector->detect(fresh) : std::vector<float>();
    lane.probabilities.insert(lane.probabilities.end(), probabilities.begin(), probabilities.end());
    if (bleed_) bleed_->add(index, fresh, probabilities);
  }
  examined_ = samples;
}

// Zeroes the samples too, or the model would transcribe them in the padding around a lane's own speech.
void ClipReader::silence_bleed(size_t samples) {
  for (size_t first = 0; first < samples; first += kSpeechFrameSamples) {
    const std::vector<bool> bleeds = bleed_->judge_next();
    for (size_t index = 0; index < lanes_.size(); ++index) {
      if (!bleeds[index]) continue;
      Lane& lane = lanes_[index];
      std::ranges::fill(std::span(lane.buffer).subspan(first, std::min(kSpeechFrameSamples, samples - first)), 0.0F);
      if (lane.detector) lane.probabilities[first / kSpeechFrameSamples] = 0;
    }
  }
}

std::vector<SpeechClip> ClipReader::cut(Lane& lane, size_t samples, double waited) {
  const std::span<const float> step(lane.buffer.data(), samples);
  const size_t frames = lane.detector ? speech_frames_in(samples) : 0;
  std::vector<SpeechClip> clips = lane.segmenter.push(step, std::span(lane.probabilities).first(frames));
  lane.probabilities.erase(lane.probabilities.begin(), lane.probabilities.begin() + static_cast<ptrdiff_t>(frames));
  lane.buffer.erase(lane.buffer.begin(), lane.buffer.begin() + std::ssize(step));

  const double pause = lane.segmenter.pause_seconds();
  const bool spoke = pause * kRecognizerSampleRate < static_cast<double>(samples);
  lane.waited = spoke ? 0 : lane.waited + waited;
  lane.waited_in_clip += waited;
  const size_t before = clips.size();
  if (ended_ || lane.waited >= (pause >= pause_ ? std::min(kWaitInPause, pause_ / 2) : std::max(kStall, pause_))) {
    has_waited_ |= !ended_;
    std::ranges::move(lane.segmenter.finish(), std::back_inserter(clips));
    lane.waited_in_clip = 0;
  } else if (const double patience = kLongWait * pause_ / kUsualPause; lane.waited_in_clip >= patience) {
    const double least = lane.waited_in_clip < 3 * patience ? std::min(kSentencePause, pause_) : 0;
    std::ranges::move(lane.segmenter.cut_in_pause(least), std::back_inserter(clips));
    has_waited_ |= clips.size() > before;
  }
  if (!clips.empty()) lane.waited_in_clip = 0;
  return clips;
}

std::vector<SpeechClip> ClipReader::advance(const Tap& tap) {
  const double waited = fill();
  const size_t held = lanes_[0].buffer.size();
  const ProfiledStage stage("finding speech");
  examine(held - (ended_ ? 0 : held % kSpeechFrameSamples));
  // A live source gets no lookahead, which would delay its words.
  const size_t kept = bleed_ && !ended_ && waited == 0 ? BleedFinder::kLookaheadFrames * kSpeechFrameSamples : 0;
  const size_t samples = examined_ - std::min(kept, examined_);
  if (bleed_) silence_bleed(samples);
  examined_ -= samples;
  samples_read_ += static_cast<int64_t>(samples);
  std::vector<SpeechClip> clips;
  for (size_t track = 0; track < lanes_.size(); ++track) {
    if (tap) tap(track, std::span(lanes_[track].buffer).first(samples));
    for (SpeechClip& clip : cut(lanes_[track], samples, waited)) {
      fit_full_scale(clip.samples);
      clip.track = track;
      clips.push_back(std::move(clip));
    }
  }
  return clips;
}

}  // namespace voxport
