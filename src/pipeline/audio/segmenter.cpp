#include "pipeline/audio/segmenter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "pipeline/audio/levelling.h"

namespace voxport {
namespace {

constexpr int64_t kFrameSamples = kSpeechFrameSamples;

constexpr int64_t frames_in(double seconds) {
  return static_cast<int64_t>(seconds * kRecognizerSampleRate) / kFrameSamples;
}

// Speech starts with kMinConfidentFrames at kSpeechThreshold or more, and lasts until a frame under kSpeechEnd.
constexpr float kSpeechEnd = 0.2F;
constexpr int64_t kMinConfidentFrames = 2;
constexpr int64_t kPadFrames = frames_in(kSpeechPadSeconds);
constexpr int64_t kClipEndingPauseFrames = frames_in(2);
// Read past a clip's limit before cutting it, to see the whole of a pause that lies across the limit.
constexpr int64_t kLookaheadFrames = frames_in(1);

}  // namespace

Segmenter::Segmenter(const RecognizerLimits& limits)
    : max_samples_(static_cast<int64_t>(limits.clip_seconds * kRecognizerSampleRate)),
      max_frames_(max_samples_ / kFrameSamples),
      fixed_window_(limits.fixed_window),
      levels_(limits.skips_soft_speech),
      frames_since_speech_(kClipEndingPauseFrames) {
  require(max_frames_ >= 2, "the model takes clips of only {} s, too short for speech", limits.clip_seconds);
}

std::vector<SpeechClip> Segmenter::push(std::span<const float> samples, std::span<const float> probabilities) {
  const size_t frames = speech_frames_in(samples.size());
  require(probabilities.empty() || probabilities.size() == frames, "expected {} speech probabilities, found {}", frames,
          probabilities.size());
  for (size_t index = 0; index < frames; ++index) {
    const Frame frame =
        make_frame(samples.subspan(index * kSpeechFrameSamples), probabilities.empty() ? 1 : probabilities[index]);
    if (probabilities.empty()) {
      detected_ = false;
      frames_since_speech_ = 0;
      keep(frame);
    } else {
      gate(frame);
    }
  }
  return std::exchange(clips_, {});
}

std::vector<SpeechClip> Segmenter::finish() {
  end_clip();
  return std::exchange(clips_, {});
}

std::vector<SpeechClip> Segmenter::cut_in_pause(double least) {
  constexpr int64_t kShortestClipFrames = frames_in(2);
  const int64_t latest = std::min(std::ssize(kept_) - std::min(frames_since_speech_, kPadFrames), max_frames_);
  if (const int64_t cut = best_pause(kShortestClipFrames, latest, frames_in(least)); cut > 0 && cut < latest) emit(cut);
  return std::exchange(clips_, {});
}

double Segmenter::next_start() const {
  const std::deque<Frame>& held = kept_.empty() ? lead_in_ : kept_;
  return static_cast<double>(held.empty() ? position_ : held.front().start) / kRecognizerSampleRate;
}

double Segmenter::pause_seconds() const {
  return static_cast<double>(frames_since_speech_ * kFrameSamples) / kRecognizerSampleRate;
}

Segmenter::Frame Segmenter::make_frame(std::span<const float> samples, float probability) {
  Frame frame{
      .start = position_, .length = std::min<int64_t>(kFrameSamples, std::ssize(samples)), .probability = probability};
  std::ranges::copy(samples.first(frame.length), frame.samples.begin());
  for (const double sample : frame.samples) frame.energy += sample * sample;
  position_ += frame.length;
  return frame;
}

void Segmenter::gate(const Frame& frame) {
  if (frame.probability >= kSpeechThreshold) ++confident_frames_;
  if (frame.probability < kSpeechEnd) confident_frames_ = 0;
  frames_since_speech_ = confident_frames_ >= kMinConfidentFrames ? 0 : frames_since_speech_ + 1;

  if (frames_since_speech_ <= kPadFrames) {
    for (; !lead_in_.empty(); lead_in_.pop_front()) keep(lead_in_.front());
    keep(frame);
    return;
  }
  lead_in_.push_back(frame);
  if (std::ssize(lead_in_) >= kPadFrames + kMinConfidentFrames) lead_in_.pop_front();
  if (!fixed_window_ && frames_since_speech_ == kClipEndingPauseFrames) end_clip();
}

void Segmenter::keep(const Frame& frame) {
  kept_.push_back(frame);
  if (std::ssize(kept_) > max_frames_ + kLookaheadFrames) emit(choose_cut());
}

void Segmenter::end_clip() {
  while (kept_samples() > max_samples_) emit(choose_cut());
  emit(std::ssize(kept_));
}

int64_t Segmenter::kept_samples() const {
  return kept_.empty() ? 0 : ((std::ssize(kept_) - 1) * kFrameSamples) + kept_.back().length;
}

int64_t Segmenter::choose_cut() const {
  if (const int64_t cut = best_pause(max_frames_ / 2, max_frames_); cut > 0) return cut;
  // Not so late that the last clip would be too short to recognise.
  const int64_t earliest = max_frames_ * 2 / 3;
  return quietest_point(earliest, std::clamp(std::ssize(kept_) - kLookaheadFrames, earliest, max_frames_));
}

// 0 if there is none.
int64_t Segmenter::best_pause(int64_t earliest, int64_t latest, int64_t least_frames) const {
  // Shorter dips also come inside words.
  constexpr int64_t kMinMarginFrames = 2;
  // A fixed window costs the same however full it is, so there a late cut is worth more.
  const double lateness_power = fixed_window_ ? 4 : 1;
  int64_t best = 0;
  double best_score = 0;
  for (int64_t begin = 0, end = 0; begin < latest; begin = end + 1) {
    for (end = begin; end < std::ssize(kept_) && kept_[end].probability < kPauseThreshold;) ++end;
    const int64_t cut = std::min((begin + end) / 2, latest);
    const int64_t margin = cut - begin;
    if (cut < earliest || margin < std::max(kMinMarginFrames, least_frames / 2)) continue;
    const double lateness = static_cast<double>(cut) / static_cast<double>(latest);
    const double score = static_cast<double>(std::min(margin, kPadFrames)) * std::pow(lateness, lateness_power);
    if (score > best_score) {
      best = cut;
      best_score = score;
    }
  }
  return best;
}

int64_t Segmenter::quietest_point(int64_t earliest, int64_t latest) const {
  // A triangle over 0.4 s, so that the gap between two words beats the closure of a consonant.
  constexpr int64_t kReach = 6;
  int64_t best = latest;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t cut = latest; cut >= earliest; --cut) {
    double energy = 0;
    for (int64_t step = 0; step < kReach; ++step) {
      const double before = kept_[std::max<int64_t>(cut - 1 - step, 0)].energy;
      const double after = kept_[std::min<int64_t>(cut + step, std::ssize(kept_) - 1)].energy;
      energy += static_cast<double>(kReach - step) * (before + after);
    }
    if (energy < least) {
      best = cut;
      least = energy;
    }
  }
  return best;
}

void Segmenter::emit(int64_t cut) {
  SpeechClip clip;
  clip.samples.reserve(cut * kFrameSamples);
  std::vector<float> probabilities;
  for (; cut > 0; --cut, kept_.pop_front()) {
    const Frame& frame = kept_.front();
    if (clip.pieces.empty() || clip.pieces.back().source_start + clip.pieces.back().length != frame.start) {
      clip.pieces.push_back({.clip_start = std::ssize(clip.samples), .source_start = frame.start, .length = 0});
    }
    clip.pieces.back().length += frame.length;
    clip.samples.insert(clip.samples.end(), frame.samples.begin(), frame.samples.begin() + frame.length);
    probabilities.push_back(frame.probability);
  }
  // A cut can leave nothing but padding.
  if (std::ranges::all_of(probabilities, [](float probability) { return probability < kSpeechThreshold; })) return;
  if (detected_ && levels_) raise_soft_speech(clip.samples, probabilities);
  if (detected_) clip.speech = std::move(probabilities);
  clips_.push_back(std::move(clip));
}

}  // namespace voxport
