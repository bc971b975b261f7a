// Transcribing, by a model's name.
#pragma once

#include <mutex>

#include "api/identity.h"
#include "api/speaker_labels.h"
#include "bundle/open.h"
#include "pipeline/align/given_text.h"
#include "pipeline/live/listening.h"
#include "pipeline/transcribe/evaluation.h"
#include "pipeline/transcribe/job.h"
#include "pipeline/transcribe/transcriber.h"
#include "pipeline/transcribe/transcript_format.h"

namespace voxport {

// A loaded model. Several threads may use it at once, and their recordings share its batches.
class SpeechToText {
 public:
  // Downloads and converts whatever it must.
  SpeechToText(const ModelRequest& model, const RunOptions& options, Monitor& monitor);

  // See Transcriber.
  const RecognitionCapabilities& capabilities() const { return transcriber_.capabilities(); }
  void check(const TranscribeOptions& options) const { transcriber_.check(options); }
  void transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                  const TranscribeListener& listener) const;
  Evaluation evaluate(std::span<const ManifestItem> items, const TranscribeOptions& options, Monitor& monitor) const;
  void run(TranscribeJob& job, Monitor& monitor) const;
  // As those, but with `text` timed in place of the recording's own words. See pipeline/align.
  void align(const Recording& recording, std::span<const GivenPassage> text, const TranscribeOptions& options,
             Monitor& monitor, const TranscribeListener& listener) const;
  void align(TranscribeJob& job, std::span<const GivenPassage> text, Monitor& monitor) const;

  // See pipeline/live. A session must not outlive the model.
  std::unique_ptr<LiveSession> open_session(const LiveOptions& options) const {
    return std::make_unique<LiveSession>(transcriber_, options);
  }
  void listen(TranscribeJob& job, ShowLiveEvent show, Monitor& monitor) const;

  // The model that the options name. It is loaded when it is first asked for, and kept.
  const SpeakerLabels& speaker_labels(const SpeakerOptions& options, Monitor& monitor) const;

  void wait_for_unwanted() const { transcriber_.wait_for_unwanted(); }
  SchedulerLoad load() const { return transcriber_.load(); }

  // See EngineOptions::compilation and Engine::compile_sessions.
  void compile() const { engine_->compile_sessions(); }
  void release() const { engine_->release_sessions(); }

 private:
  SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub);

  ModelIdentity identity_for(const TranscribeOptions& options, Monitor& monitor) const;

  ModelSource source_;
  RunOptions options_;
  HubOptions hub_;
  mutable std::mutex labels_mutex_;
  mutable std::map<std::string, SpeakerLabels> labels_;
  std::shared_ptr<Engine> engine_;
  OpenModel<Recognizer> recognizer_;
  Transcriber transcriber_;
};

}  // namespace voxport
