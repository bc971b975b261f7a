// Speaking, by a model's name.
#pragma once

#include "api/models.h"
#include "bundle/open.h"
#include "pipeline/speak/synthesis_pipeline.h"

namespace voxport {

// A loaded model. Several threads may use it at once.
class TextToSpeech {
 public:
  // Downloads and converts whatever it must.
  TextToSpeech(const ModelRequest& model, const RunOptions& options, Monitor& monitor);

  int sample_rate() const { return model_.loop->sample_rate(); }
  // Nothing is downloaded for these.
  SynthesisCapabilities capabilities() const;
  bool fits_stored_voice(const fs::path& file) const { return model_.loop->fits_stored_voice(file); }
  // Keeps the voice that the options clone in a file, which can then stand for their recording and its text.
  void save_voice(const SpeakOptions& options, const fs::path& file, Monitor& monitor) const;
  // Fetches the model's named voices, if they are needed and kept apart from it. `speak` does so by itself.
  SpeakOptions with_voices(SpeakOptions options, Monitor& monitor) const;
  // See SynthesisPipeline.
  void check(const SpeakOptions& options) const;
  SpeakReport speak(const Manuscript& text, const SpeakOptions& options, const ByteSink& sink, Monitor& monitor) const;
  SpeakReport speak(const Manuscript& text, const SpeakOptions& options, const SpeechFile& file,
                    Monitor& monitor) const;

  // The family's own loop, for what only that family offers.
  const Synthesizer& synthesizer() const { return *model_.loop; }

  // See EngineOptions::compilation and Engine::compile_sessions.
  void compile() const { engine_->compile_sessions(); }
  void release() const { engine_->release_sessions(); }

 private:
  TextToSpeech(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub);

  HubOptions hub_;
  std::shared_ptr<Engine> engine_;
  OpenModel<Synthesizer> model_;
  SynthesisPipeline pipeline_;
};

}  // namespace voxport
