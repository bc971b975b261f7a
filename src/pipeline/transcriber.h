// Recordings of any length in, transcripts out: reads, finds the speech, and feeds a recognizer in batches.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "audio/source.h"
#include "engine/engine.h"
#include "models/recognizer.h"
#include "pipeline/transcript.h"

namespace voxport {

struct Recording {
  static Recording from_file(const fs::path& file, const AudioRange& range = {});
  // Mono samples, which must outlive the recording.
  static Recording from_samples(std::string name, std::span<const float> samples, int rate);

  std::string name;
  // Called when its turn comes, for a source at kRecognizerSampleRate.
  std::function<std::unique_ptr<AudioSource>(Monitor&)> open;
  // Used if the options name no language and the model can be told this one.
  std::string language_hint;
};

struct TranscribeOptions {
  RecognitionOptions recognition;
  bool vad = true;  // False lets silence reach the model too.
};

struct TranscribeResult {
  size_t index = 0;       // Among the recordings.
  Transcript transcript;  // Only `file` is set after an error.
  std::string error;      // Names the recording; empty if all went well.
};

// Several threads may use one at once.
class Transcriber {
 public:
  // `recognizer` must outlive it; `engine` runs the speech detector.
  Transcriber(const Recognizer& recognizer, const Engine& engine);

  // Calls `finished` once for each recording, in their order, as soon as it can. A recording that fails does not stop
  // the others; options that the model cannot honour, cancellation and whatever `finished` throws do, by throwing.
  void transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                  const std::function<void(TranscribeResult)>& finished) const;

 private:
  const Recognizer* recognizer_;
  std::unique_ptr<Session> speech_model_;
};

}  // namespace voxport
