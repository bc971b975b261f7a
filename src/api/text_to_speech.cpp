#include "api/text_to_speech.h"

#include <set>

#include "base/version.h"
#include "bundle/open.h"
#include "models/speecht5/synthesizer.h"

namespace voxport {
namespace {

// Changes when a model's files do. Other files may come and go beside them, such as the audio that it makes.
std::string files_identity(const fs::path& model) {
  std::set<fs::path> files = {model, model.string() + ".json", fs::path(model).replace_extension()};
  if (fs::is_directory(model)) files = {fs::directory_iterator(model), fs::directory_iterator()};
  std::string identity = fs::absolute(model).string();
  for (const fs::path& file : files) {
    const bool matters = is_weights_name(file.filename().string()) || file.extension() == ".json";
    if (!matters || !fs::is_regular_file(file)) continue;
    const auto changed = static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count());
    identity += fmt(" {} {} {}", file.filename(), fs::file_size(file), changed);
  }
  return identity;
}

std::string run_identity(const ModelSource& source, const RunOptions& options) {
  return fmt("{} {} {} {} {}", version(),
             files_identity(source.path) + (source.vocoder ? files_identity(*source.vocoder) : ""),
             options.precision ? name_of(*options.precision) : "", options.engine.name,
             options.engine.group_size.value_or(0));
}

}  // namespace

TextToSpeech::TextToSpeech(const ModelRequest& model, const RunOptions& options, Monitor& monitor)
    : TextToSpeech(monitor, locate_to_run(model, options, monitor), options, model.hub) {}

TextToSpeech::TextToSpeech(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub)
    : hub_(std::move(hub)),
      engine_(open_engine_for(source, options.engine)),
      synthesizer_(open_synthesizer(source, options.precision, *engine_, monitor)),
      speaker_(*synthesizer_, run_identity(source, options)) {}

void TextToSpeech::check(const SpeakOptions& options) const { speaker_.check(options); }

const speecht5::Generator& TextToSpeech::speecht5_generator() const { return speecht5::generator_of(*synthesizer_); }

SpeakOptions TextToSpeech::with_voices(SpeakOptions options, Monitor& monitor) const {
  const std::optional<VoiceLibrary> voices = synthesizer_->limits().voices;
  if (!voices || !options.synthesis.voice_file.empty() || !options.synthesis.voice_library.empty()) return options;
  check(options);
  options.synthesis.voice_library = with_context("the named voices are needed, unless --voice gives a file", [&] {
    return fetch_data_file(voices->data_set, voices->file, hub_, monitor);
  });
  return options;
}

SpeakReport TextToSpeech::speak(std::string_view text, const SpeakOptions& options, const ByteSink& sink,
                                Monitor& monitor) const {
  return speaker_.speak(text, with_voices(options, monitor), sink, monitor);
}

SpeakReport TextToSpeech::speak(std::string_view text, const SpeakOptions& options, const SpeechFile& file,
                                Monitor& monitor) const {
  return speaker_.speak(text, with_voices(options, monitor), file, monitor);
}

}  // namespace voxport
