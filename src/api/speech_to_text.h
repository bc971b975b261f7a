// Transcribing, by a model's name.
#pragma once

#include "api/identity.h"
#include "bundle/open.h"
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
  void run(TranscribeJob& job) const;

  void wait_for_unwanted() const { transcriber_.wait_for_unwanted(); }
  SchedulerLoad load() const { return transcriber_.load(); }

  // See EngineOptions::compilation and Engine::compile_sessions.
  void compile() const { engine_->compile_sessions(); }
  void release() const { engine_->release_sessions(); }

 private:
  SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options);

  ModelSource source_;
  RunOptions options_;
  std::shared_ptr<Engine> engine_;
  OpenModel<Recognizer> recognizer_;
  Transcriber transcriber_;
};

}  // namespace voxport
