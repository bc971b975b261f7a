// Finds where the utterances of a stream start and end, and keeps their audio as runs. Silence is not kept.
#pragma once

#include <deque>

#include "pipeline/live/events.h"
#include "pipeline/live/speech_run.h"

namespace voxport {

struct EndpointOptions {
  bool vad = true;  // False takes all for speech.
  double pause = 0;
  float threshold = kSpeechThreshold;
};

class Endpointer {
 public:
  // It appends to both, which must outlive it. The last run may be open, and must then stay.
  Endpointer(const EndpointOptions& options, std::deque<SpeechRun>& runs, std::vector<LiveEvent>& events)
      : options_(options), runs_(&runs), events_(&events) {}

  // At the recognizers' rate.
  void push(std::span<const float> samples);
  // As if a pause had come.
  void end_utterance();

  bool is_in_utterance() const { return utterance_start_.has_value(); }
  // The number of the latest.
  int64_t utterance() const { return lead_in_.utterance; }
  double seconds() const { return static_cast<double>(position_) / kRecognizerSampleRate; }

 private:
  void add_frame(std::span<const float> frame, float probability);
  void open_run();
  void close_run(double time);
  void stop_speech();
  double needed_pause() const;
  bool has_open_run() const { return !runs_->empty() && !runs_->back().is_closed; }
  double silent_seconds() const { return seconds() - last_speech_; }

  EndpointOptions options_;
  std::deque<SpeechRun>* runs_;
  std::vector<LiveEvent>* events_;
  SpeechDetector detector_;
  std::vector<float> pending_;  // Less than a frame.
  SpeechRun lead_in_;           // The end of the present silence, in case speech follows.
  int64_t position_ = 0;
  int confident_frames_ = 0;
  double last_speech_ = 0;
  std::optional<double> utterance_start_;
};

}  // namespace voxport
