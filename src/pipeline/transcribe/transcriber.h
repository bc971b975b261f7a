// Recordings of any length in, transcripts out: reads, finds the speech, and feeds a recognizer in batches.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "pipeline/audio/recording.h"
#include "pipeline/schedule/scheduler.h"
#include "pipeline/speakers/diarizer.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {

struct TranscribeOptions {
  RecognitionOptions recognition;  // Here the language is a tag from language_tag, which may name a Chinese script.
  bool vad = true;                 // False lets silence reach the model too.
  double max_seconds = 0;          // A recording that claims or decodes to more than this fails; 0 for no limit.
  SpeakerOptions speakers;
  double pause = kUsualPause;  // In seconds, of live input.
  std::optional<double> clip_seconds;
};

const OptionTable<TranscribeOptions>& transcribe_options();

// As a model takes them: it knows languages, not scripts.
RecognitionOptions without_script(RecognitionOptions options);

enum class Fault : uint8_t { none, audio, too_long, model };

struct TranscribeResult {
  size_t index = 0;       // Among the recordings.
  Transcript transcript;  // Only `file` is set after an error.
  std::string error;      // Names the recording; empty if all went well.
  Fault fault = Fault::none;
};

struct TranscribeListener {
  // Optional. A recording's next segments and their text, in order, as soon as they are known. The part's duration is
  // the time before which nothing more will start.
  std::function<void(size_t index, const Transcript& part)> segments_ready;
  // Once for each recording, in their order, and before any segment of the next.
  std::function<void(TranscribeResult)> finished;
  // False leaves the text and the segments out of the result, so that a stream without end does not fill the memory.
  bool keeps_segments = true;
};

// The signature of Transcriber::transcribe, for what takes transcripts from any source.
using TranscribeFunction =
    std::function<void(std::span<const Recording>, const TranscribeOptions&, Monitor&, const TranscribeListener&)>;

// Gives the model that the options name, which must outlive the call that asked for it.
using FindDiarizer = std::function<const Diarizer&(const SpeakerOptions&, Monitor&)>;

// The result for a recording that failed. Its error is `message`, with the recording's name if that lacks it.
TranscribeResult failed_result(size_t index, const std::string& name, Fault fault, const std::string& message);

// Several threads may use one at once. Their calls share batches and take turns, and a recording's text does not
// depend on the others.
class Transcriber {
 public:
  // `recognizer` must outlive it. `workers` batches run side by side.
  explicit Transcriber(const Recognizer& recognizer, int workers = 1, FindDiarizer find_diarizer = {})
      : recognizer_(&recognizer),
        find_diarizer_(std::move(find_diarizer)),
        capabilities_(recognizer.capabilities()),
        scheduler_(recognizer, workers) {}

  const RecognitionCapabilities& capabilities() const { return capabilities_; }
  // Throws a usage error for options that the model cannot honour.
  void check(const TranscribeOptions& options) const;
  // Uses `listener` and `monitor` on the calling thread only. A recording that fails does not stop the others. Bad
  // options, cancellation and whatever the listener throws end this call, by throwing, and no other.
  void transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                  const TranscribeListener& listener) const;

  // A call that was cancelled, or whose recording failed, returns without waiting for its running batches. This waits.
  void wait_for_unwanted() const { scheduler_.wait_for_unwanted(); }
  SchedulerLoad load() const { return scheduler_.load(); }

  // For live sessions, which share its batches.
  Scheduler& scheduler() const { return scheduler_; }
  // The recognizer's, with the longest clip that these options allow.
  RecognizerLimits limits(const TranscribeOptions& options) const;

 private:
  const Recognizer* recognizer_;
  FindDiarizer find_diarizer_;
  RecognitionCapabilities capabilities_;
  mutable Scheduler scheduler_;
};

}  // namespace voxport
