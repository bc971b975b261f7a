// Decodes again the speech that a model skipped, or could not transcribe in one piece. It works for any model.
#pragma once

#include "pipeline/audio/speech_clip.h"

namespace voxport {

struct ClipJob {
  const SpeechClip* clip;
  RecordingContext context;  // The recognizer may fill in its language.
};

// Runs the clips as one batch, and then, one at a time, each region whose words do not match its speech. New words
// replace the old only if they match better and the model is confident. A clip without a detector's probabilities is
// not checked.
std::vector<ClipResult> recognize_all_speech(const Recognizer& recognizer, std::span<ClipJob> jobs,
                                             const Monitor& monitor);

}  // namespace voxport
