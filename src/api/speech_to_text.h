// Transcribing, by a model's name.
#pragma once

#include "api/models.h"
#include "pipeline/evaluation.h"
#include "pipeline/transcriber.h"

namespace voxport {

// A loaded model. Several threads may use it at once.
class SpeechToText {
 public:
  // Downloads and converts whatever it must.
  SpeechToText(const ModelRequest& model, const RunOptions& options, Monitor& monitor);

  // See Transcriber::transcribe.
  void transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                  const std::function<void(TranscribeResult)>& finished) const;
  Evaluation evaluate(std::span<const ManifestItem> items, const TranscribeOptions& options, Monitor& monitor) const;

  // See EngineOptions::compilation and Engine::compile_sessions.
  void compile() const { engine_->compile_sessions(); }
  void release() const { engine_->release_sessions(); }

 private:
  SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options);

  std::shared_ptr<Engine> engine_;
  std::unique_ptr<Recognizer> recognizer_;
  Transcriber transcriber_;
};

}  // namespace voxport
