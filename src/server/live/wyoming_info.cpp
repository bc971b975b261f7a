#include "server/live/wyoming_info.h"

#include <algorithm>

#include "base/version.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

EventJson artifact(const std::string& name, EventJson more) {
  more.update({{"name", name},
               {"description", name},
               {"installed", true},
               {"version", version()},
               {"attribution", {{"name", "voxport"}, {"url", ""}}}});
  return more;
}

// Home Assistant offers a model only for the languages that it lists. One that does not say takes any.
std::vector<std::string> offered_languages(const Capabilities& model) {
  return model.languages.empty() ? two_letter_languages() : model.languages;
}

// Else the first of all, of which there must be one.
template <class Model>
const Model& first_that_knows(const std::vector<Model>& models, std::string_view language) {
  const std::string code = language_code(language).value_or("");
  const auto found = std::ranges::find_if(
      models, [&](const Model& model) { return std::ranges::count(model.capabilities.languages, code) > 0; });
  return found == models.end() ? models.front() : *found;
}

}  // namespace

WyomingEvent wyoming_info(const ServedModels& models) {
  EventJson recognizers = EventJson::array();
  for (const RecognitionModel& model : models.recognition)
    recognizers.push_back(artifact(model.id, {{"languages", offered_languages(model.capabilities)}}));
  EventJson voices = EventJson::array();
  for (const SpeechModel& model : models.speech) {
    EventJson& voice = voices.emplace_back(artifact(model.id, {{"languages", offered_languages(model.capabilities)}}));
    for (const std::string& name : model.capabilities.voices) voice["speakers"].push_back({{"name", name}});
  }
  WyomingEvent info{"info", {{"asr", EventJson::array()}, {"tts", EventJson::array()}}};
  if (!recognizers.empty())
    info.data["asr"].push_back(artifact("voxport", {{"models", recognizers}, {"supports_transcript_streaming", true}}));
  if (!voices.empty())
    info.data["tts"].push_back(artifact("voxport", {{"voices", voices}, {"supports_synthesize_streaming", true}}));
  return info;
}

const RecognitionModel& wyoming_recognizer(const ServedModels& models, const WyomingEvent& transcribe) {
  const RecognitionModel& named = models.for_recognition(transcribe["name"].text());
  return transcribe["name"].text().empty() ? first_that_knows(models.recognition, transcribe["language"].text())
                                           : named;
}

WyomingVoice wyoming_voice(const ServedModels& models, const EventField& voice) {
  const SpeechModel& named = models.for_speech(voice["name"].text());
  const std::string_view language = voice["language"].text();
  const SpeechModel& model = voice["name"].text().empty() ? first_that_knows(models.speech, language) : named;
  SpeakOptions options{.format = AudioFormat::pcm};
  // Only ever a name from the model's list.
  if (const std::string speaker = ascii_lower(voice["speaker"].text()); !speaker.empty()) {
    const auto found = std::ranges::find(model.capabilities.voices, speaker, ascii_lower);
    if (found == model.capabilities.voices.end()) voice["speaker"].refuse(fmt("is not one of {}", model.id));
    options.synthesis.voice = *found;
  }
  const std::string code = language_code(language).value_or("");
  if (std::ranges::count(model.capabilities.languages, code) > 0) options.synthesis.language = code;
  return {&model, std::move(options)};
}

}  // namespace voxport
