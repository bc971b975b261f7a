// The library's one facade: everything that the command line can do, by a model's name.
//
//   Monitor monitor;
//   const SpeechToText model({.name = "whisper-base"}, {}, monitor);
//   model.transcribe({{Recording::from_file("talk.mp3")}}, {}, monitor, [](TranscribeResult result) { ... });
#pragma once

#include <string>
#include <vector>

#include "convert/export.h"
#include "convert/inspect.h"
#include "hub/cache.h"
#include "hub/hub.h"
#include "models/speecht5/generator.h"
#include "pipeline/evaluation.h"
#include "pipeline/speaker.h"
#include "pipeline/transcriber.h"

namespace voxport {

constexpr std::string_view kDefaultRecognitionModel = "whisper-small";
constexpr std::string_view kDefaultSynthesisModel = "piper/en_US-ljspeech-medium";

struct ModelRequest {
  // A path if there is one of this name; else a short name or a hub id.
  std::string name;
  // A model, named in the same way, that has the small files that a fine-tune lacks.
  std::string base;
  // Of `name`, or of `base` if only that comes from the hub.
  std::string revision;
  HubOptions hub;
  // For a checkpoint that has no vocoder of its own (SpeechT5); empty for the usual one. Named like `name`.
  std::string vocoder;
};

struct RunOptions {
  // By default int8 for a checkpoint, and the smallest files of a bundle.
  std::optional<Precision> precision;
  EngineOptions engine;
};

// What RecognitionOptions wants, from a code or an English name; empty for "auto". Anything else is a usage error.
std::string parse_language(std::string_view code_or_name);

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

// A loaded model. Several threads may use it at once.
class TextToSpeech {
 public:
  // Downloads and converts whatever it must.
  TextToSpeech(const ModelRequest& model, const RunOptions& options, Monitor& monitor);

  int sample_rate() const { return synthesizer_->sample_rate(); }
  // See Speaker.
  void check(const SpeakOptions& options) const;
  SpeakReport speak(std::string_view text, const SpeakOptions& options, const ByteSink& sink, Monitor& monitor) const;
  SpeakReport speak(std::string_view text, const SpeakOptions& options, const SpeechFile& file, Monitor& monitor) const;

  // For token ids, spectrograms and attention weights. Throws for a model of another family.
  const speecht5::Generator& speecht5_generator() const;

  // See EngineOptions::compilation and Engine::compile_sessions.
  void compile() const { engine_->compile_sessions(); }
  void release() const { engine_->release_sessions(); }

 private:
  TextToSpeech(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub);
  // Fetches the model's named voices, if they are needed and kept apart from it.
  SpeakOptions with_voices(SpeakOptions options, Monitor& monitor) const;

  HubOptions hub_;
  std::shared_ptr<Engine> engine_;
  std::unique_ptr<Synthesizer> synthesizer_;
  Speaker speaker_;
};

// The options and the folder are checked before anything is downloaded.
Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor);
Inspection inspect_model(const ModelRequest& model, Monitor& monitor);

// These three concern the hub's cache, so a name is never taken for a path.
std::vector<CachedModel> cached_models(const HubOptions& options);
// Brings the cache up to date with the hub, and returns the model's folder.
fs::path pull_model(const ModelRequest& model, Monitor& monitor);
// Returns the bytes freed.
uint64_t remove_model(const ModelRequest& model);

}  // namespace voxport
