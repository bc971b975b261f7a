#include "pipeline/live/endpointer.h"

#include <algorithm>

namespace voxport {
namespace {

// Speech starts with so many frames at the threshold, and lasts until a frame is below that share of it.
constexpr int kStartingFrames = 2;
constexpr float kEndingShare = 0.4F;
// This pause ends a run, even where the utterance goes on.
constexpr double kRunPause = 1;
// An utterance must end for memory to stay bounded. From the first length on, ever shorter pauses end it, at the second
// any does, and at the third it ends in any case.
constexpr double kLongUtterance = 60;
constexpr double kVeryLongUtterance = 120;
constexpr double kLongestUtterance = 150;

}  // namespace

void Endpointer::push(std::span<const float> samples) {
  pending_.insert(pending_.end(), samples.begin(), samples.end());
  const size_t frames = pending_.size() / kSpeechFrameSamples;
  const std::span<const float> whole(pending_.data(), frames * kSpeechFrameSamples);
  const std::vector<float> probabilities = options_.vad ? detector_.detect(whole) : std::vector(frames, 1.0F);
  for (size_t frame = 0; frame < frames; ++frame)
    add_frame(whole.subspan(frame * kSpeechFrameSamples, kSpeechFrameSamples), probabilities[frame]);
  pending_.erase(pending_.begin(), pending_.begin() + std::ssize(whole));
}

void Endpointer::end_utterance() {
  position_ += std::ssize(pending_);
  if (has_open_run() && !pending_.empty()) runs_->back().add(pending_, runs_->back().speech.back());
  pending_.clear();
  if (has_open_run()) close_run(last_speech_ + kSpeechPadSeconds);
  if (is_in_utterance()) stop_speech();
  lead_in_ = {.utterance = utterance(), .first_sample = position_};
  confident_frames_ = 0;
}

void Endpointer::add_frame(std::span<const float> frame, float probability) {
  position_ += std::ssize(frame);
  if (probability >= options_.threshold) confident_frames_ = std::min(confident_frames_ + 1, kStartingFrames);
  if (probability < kEndingShare * options_.threshold) confident_frames_ = 0;
  const bool speaks = confident_frames_ == kStartingFrames;
  if (speaks) last_speech_ = seconds();
  // Whoever reads the run knows only the usual threshold.
  if (probability >= options_.threshold) probability = std::max(probability, kSpeechThreshold);

  (has_open_run() ? runs_->back() : lead_in_).add(frame, probability);
  if (speaks && !has_open_run()) open_run();
  const bool ends = is_in_utterance() && silent_seconds() >= needed_pause();
  // The rest of the pause leads into the next run: the detector is late for a soft first sound.
  if (has_open_run() && (ends || silent_seconds() >= kRunPause))
    close_run(last_speech_ + std::min(kTrailingSeconds, silent_seconds() / 2));
  if (ends) stop_speech();
  lead_in_.cut_before(seconds() - kSpeechPadSeconds);
}

double Endpointer::needed_pause() const {
  const double length = seconds() - utterance_start_.value_or(0);
  if (length >= kLongestUtterance) return 0;
  const double share = std::min((kVeryLongUtterance - length) / (kVeryLongUtterance - kLongUtterance), 1.0);
  return std::max(share * options_.pause, kSpeechFrameSeconds / 2);
}

void Endpointer::open_run() {
  if (!is_in_utterance()) {
    const double start = std::max(seconds() - (kStartingFrames * kSpeechFrameSeconds), lead_in_.start());
    utterance_start_ = start;
    events_->push_back({LiveEvent::Kind::speech_started, ++lead_in_.utterance, {{.start = start, .end = start}}});
  }
  runs_->push_back(std::exchange(lead_in_, {.utterance = utterance(), .first_sample = position_}));
}

void Endpointer::close_run(double time) {
  lead_in_ = std::move(runs_->back());
  runs_->back() = lead_in_.cut_before(time);
}

void Endpointer::stop_speech() {
  const double start = std::exchange(utterance_start_, std::nullopt).value_or(0);
  events_->push_back({LiveEvent::Kind::speech_stopped, utterance(), {{.start = start, .end = last_speech_}}});
  // Its runs may all have been decoded already.
  if (runs_->empty()) runs_->push_back({.utterance = utterance(), .first_sample = position_, .is_closed = true});
  runs_->back().ends_utterance = true;
}

}  // namespace voxport
