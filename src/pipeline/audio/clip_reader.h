// One recording, from its source through the speech detector and the segmenter, a few seconds at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "audio/source.h"
#include "pipeline/audio/bleed.h"
#include "pipeline/audio/segmenter.h"

namespace voxport {

// A live source is cut like a file for as long as it keeps ahead. Once it has to be waited for, a pause ends the clip.
// Where the source has several runs, a voice that bleeds from one into another is silenced there.
class ClipReader {
 public:
  // Without `vad`, silence is kept. `language` chooses among the source's tracks. A `pause` of so many seconds ends a
  // live clip.
  ClipReader(std::unique_ptr<AudioSource> source, std::string_view language, bool vad, const RecognizerLimits& limits,
             double pause = kUsualPause);

  // Is given each lane's samples, silence too, as they are read.
  using Tap = std::function<void(size_t lane, std::span<const float> samples)>;

  // Reads on, and returns the clips that this completed: often none. Waits only a moment for a live source.
  std::vector<SpeechClip> advance(const Tap& tap = {});
  bool live() const { return source_->live(); }
  // Whether a clip has been ended early because the source had to be waited for.
  bool has_waited() const { return has_waited_; }
  bool ended() const { return ended_; }

  // A clip's `track` is an index into these.
  const std::vector<AudioLabel>& labels() const { return labels_; }
  std::vector<Warning> warnings() const { return source_->warnings(); }
  double seconds_read() const { return static_cast<double>(samples_read_) / kRecognizerSampleRate; }
  // No clip that is still to come starts before this.
  double next_start() const;
  double expected_duration() const { return source_->expected_duration(); }

 private:
  struct Lane {
    std::optional<SpeechDetector> detector;
    Segmenter segmenter;
    std::vector<float> buffer;
    std::vector<float> probabilities;  // For the part of the buffer that has been examined.
    double waited = 0;                 // For the source, since it last had speech.
    double waited_in_clip = 0;
  };

  // Returns the seconds spent waiting.
  double fill();
  void examine(size_t samples);
  void silence_bleed(size_t samples);
  std::vector<SpeechClip> cut(Lane& lane, size_t samples, double waited);

  std::unique_ptr<AudioSource> source_;
  std::vector<AudioLabel> labels_;
  std::vector<Lane> lanes_;
  double pause_;
  std::optional<BleedFinder> bleed_;
  size_t examined_ = 0;  // Samples of each buffer.
  int64_t samples_read_ = 0;
  bool has_waited_ = false;
  bool ended_ = false;
};

}  // namespace voxport
