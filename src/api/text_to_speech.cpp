#include "api/text_to_speech.h"

#include "api/identity.h"
#include "base/files/output.h"

namespace voxport {
namespace {

ModelSource with_vocoder_of(const std::optional<TunedBuild>& build, ModelSource source) {
  if (build) source.vocoder = build->vocoder;
  return source;
}

}  // namespace

TextToSpeech::TextToSpeech(const ModelRequest& model, const RunOptions& options, Monitor& monitor)
    : TextToSpeech(monitor, locate_to_run(model, options, monitor), options, model.hub) {}

TextToSpeech::TextToSpeech(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub)
    : hub_(std::move(hub)),
      engine_(open_engine_for(source, options.engine)),
      model_(open_model(kSynthesize, source, options.precision, *engine_, monitor)),
      pipeline_(*model_.loop, run_identity(with_vocoder_of(model_.build, source), options),
                run_identity_v1(source, options)) {}

SynthesisCapabilities TextToSpeech::capabilities() const {
  SynthesisCapabilities can = model_.loop->capabilities();
  can.license = model_.license;
  return can;
}

void TextToSpeech::check(const SpeakOptions& options) const { pipeline_.check(options); }

void TextToSpeech::save_voice(const SpeakOptions& options, const fs::path& file, Monitor& monitor) const {
  check(options);
  std::error_code absent;
  if (fs::equivalent(file, options.synthesis.voice_file, absent))
    fail_usage("the saved voice would replace {}, which it is made from; choose another name", file);
  write_file(file, model_.loop->saved_voice(options.synthesis, monitor));
}

SpeakOptions TextToSpeech::with_voices(SpeakOptions options, Monitor& monitor) const {
  const std::optional<VoiceLibrary> voices = model_.loop->limits().voices;
  if (!voices || !options.synthesis.voice_file.empty() || !options.synthesis.voice_library.empty()) return options;
  check(options);
  options.synthesis.voice_library = with_context("the named voices are needed, unless `voice_file` is given", [&] {
    return fetch_data_file(voices->data_set, voices->file, hub_, monitor);
  });
  return options;
}

SpeakReport TextToSpeech::speak(const Manuscript& text, const SpeakOptions& options, const ByteSink& sink,
                                Monitor& monitor) const {
  return pipeline_.speak(text, with_voices(options, monitor), sink, monitor);
}

SpeakReport TextToSpeech::speak(const Manuscript& text, const SpeakOptions& options, const SpeechFile& file,
                                Monitor& monitor) const {
  return pipeline_.speak(text, with_voices(options, monitor), file, monitor);
}

}  // namespace voxport
