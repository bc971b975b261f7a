// No speech without words, whatever the model: what it skipped, or could not take in one piece, is given to it again.
#pragma once

#include "pipeline/audio/speech_clip.h"

namespace voxport {

struct ClipJob {
  const SpeechClip* clip;
  RecordingContext context;  // The recognizer may fill in its language.
};

// Runs the clips as one batch, and then, one at a time, each stretch whose words do not fit its speech. New words
// replace the old only if they fit better and the model believes them. A clip without a detector's probabilities is not
// checked.
std::vector<ClipResult> recognize_all_speech(const Recognizer& recognizer, std::span<ClipJob> jobs,
                                             const Monitor& monitor);

}  // namespace voxport
