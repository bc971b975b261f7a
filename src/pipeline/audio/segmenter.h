// Cuts a stream of samples into clips that a recognizer can take. It runs no model, and the clips depend only on the
// samples and their speech probabilities, not on how they arrive. It holds little more than one clip.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "pipeline/audio/speech_clip.h"
#include "pipeline/audio/speech_detector.h"

namespace voxport {

// Speech is kept with its padding, which shortens every longer pause to twice that. A long pause also ends the clip,
// unless the recognizer has a fixed window to fill. A clip that grows too long is cut in a pause, the longer and the
// later the better, or else at its quietest point. Soft speech is raised if the recognizer needs that.
class Segmenter {
 public:
  explicit Segmenter(const RecognizerLimits& limits);

  // One probability for each frame, or none to keep everything. Only the recording's last frame may be incomplete.
  // Returns the clips that are now certain.
  std::vector<SpeechClip> push(std::span<const float> samples, std::span<const float> probabilities);
  // Ends the clip in the best pause of so many seconds or more that speech has followed, if it has one.
  std::vector<SpeechClip> cut_in_pause(double least);
  // Ends the clip here. More samples may follow.
  std::vector<SpeechClip> finish();

  // In seconds: no clip that is still to come starts before this; how long there has been no speech.
  double next_start() const;
  double pause_seconds() const;

 private:
  struct Frame {
    std::array<float, kSpeechFrameSamples> samples;
    int64_t start;  // In the recording, in samples.
    int64_t length;
    double energy;
    float probability;
  };

  Frame make_frame(std::span<const float> samples, float probability);
  void gate(const Frame& frame);
  void keep(const Frame& frame);
  void end_clip();
  int64_t kept_samples() const;

  // Cuts are counts of kept frames.
  int64_t choose_cut() const;
  int64_t best_pause(int64_t earliest, int64_t latest, int64_t least_frames = 0) const;
  int64_t quietest_point(int64_t earliest, int64_t latest) const;
  void emit(int64_t cut);

  int64_t max_samples_;
  int64_t max_frames_;
  bool fixed_window_;
  bool levels_;
  bool detected_ = true;  // The probabilities are a detector's.

  int64_t position_ = 0;
  int64_t confident_frames_ = 0;
  int64_t frames_since_speech_;
  std::deque<Frame> lead_in_;  // The end of the present silence, in case speech follows.
  std::deque<Frame> kept_;
  std::vector<SpeechClip> clips_;
};

}  // namespace voxport
