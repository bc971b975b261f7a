// One recording, from its source through the speech detector and the segmenter, a few seconds at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "audio/source.h"
#include "pipeline/segmenter.h"

namespace voxport {

class ClipReader {
 public:
  // With no `speech_model`, silence is kept.
  ClipReader(std::unique_ptr<AudioSource> source, const Session* speech_model, const RecognizerLimits& limits);

  // Reads on, and returns the clips that this completed: often none.
  std::vector<SpeechClip> advance();
  bool ended() const { return ended_; }

  double seconds_read() const { return static_cast<double>(samples_read_) / kRecognizerSampleRate; }
  double seconds_held() const { return segmenter_.held_seconds(); }
  double expected_duration() const { return source_->expected_duration(); }

 private:
  std::unique_ptr<AudioSource> source_;
  std::optional<SpeechDetector> detector_;
  Segmenter segmenter_;
  std::vector<float> buffer_;
  int64_t samples_read_ = 0;
  bool ended_ = false;
};

}  // namespace voxport
