#include "server/load.h"

#include <algorithm>
#include <set>
#include <utility>

#include "api/language_choice.h"
#include "api/speech_to_text.h"
#include "api/task.h"
#include "api/text_to_speech.h"

namespace voxport {
namespace {

// Clients are not told where the server keeps its files, unless two of them are named alike.
std::string new_id(const std::string& name, std::set<std::string>& taken) {
  std::error_code ignored;
  fs::path path = fs::absolute(name).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::string id = name;
  if (fs::exists(path, ignored)) id = fs::is_directory(path, ignored) ? path.filename() : path.stem();
  if (taken.contains(id)) id = name;
  if (!taken.insert(id).second) fail_usage("the model {} is given twice", name);
  return id;
}

using SpeechModels = std::span<const std::shared_ptr<const TextToSpeech>>;

// A speaker vector or a saved voice is for the models that it fits. Any other file is a recording to clone.
bool takes(const TextToSpeech& model, const NamedVoice& voice, SpeechModels all) {
  const auto fits = [&](const auto& each) { return each->fits_stored_voice(voice.file); };
  return fits(&model) || (model.capabilities().clones_recordings && std::ranges::none_of(all, fits));
}

// A model's notes go to the client, who knows a voice by its name, and should not learn where its file is.
class WithoutPaths final : public Monitor {
 public:
  WithoutPaths(Monitor& client, std::span<const NamedVoice> voices) : client_(&client), voices_(voices) {}

  bool cancelled() const override { return client_->cancelled(); }
  void note(std::string_view message) override {
    std::string text(message);
    for (const NamedVoice& voice : voices_) text = replace_all(text, voice.file.string(), voice.name);
    client_->note(text);
  }

 private:
  Monitor* client_;
  std::span<const NamedVoice> voices_;
};

RecognitionModel serve(std::string id, const std::shared_ptr<const SpeechToText>& model, const std::string& diarizer) {
  const auto transcribe = [model, diarizer](std::span<const Recording> recordings, TranscribeOptions options,
                                            Monitor& monitor, const TranscribeListener& listener) {
    options.speakers.model = diarizer;
    // What the server downloads, and with which token, is none of the client's business.
    QuietMonitor loading(monitor);
    if (options.speakers.wanted()) model->speaker_labels(options.speakers, loading);
    model->transcribe(recordings, options, monitor, listener);
  };
  return {.id = std::move(id),
          .capabilities = model->capabilities(),
          .transcribe = transcribe,
          .load = std::bind_front(&SpeechToText::load, model),
          .open_session = std::bind_front(&SpeechToText::open_session, model)};
}

void complete(SpeechModel& served, const std::shared_ptr<const TextToSpeech>& model, std::span<const NamedVoice> voices,
              SpeechModels all) {
  served.sample_rate = model->sample_rate();
  served.capabilities = model->capabilities();
  std::vector<NamedVoice> files;
  std::vector<std::string>& names = served.capabilities.voices;
  for (const NamedVoice& voice : voices) {
    if (!takes(*model, voice, all)) continue;
    model->check({.synthesis = {.voice_file = voice.file}});
    names.insert(names.begin() + std::ssize(files), voice.name);
    files.push_back(voice);
  }

  const auto with_file = [files](SpeakOptions options) {
    std::string& name = options.synthesis.voice;
    const auto found = name.empty() ? files.begin() : std::ranges::find(files, name, &NamedVoice::name);
    if (found == files.end() || !options.synthesis.voice_file.empty()) return options;
    options.synthesis.voice_file = found->file;
    name.clear();
    return options;
  };
  served.check = [=](const SpeakOptions& options) { model->check(with_file(options)); };
  served.speak = [=](std::string_view text, const SpeakOptions& options, const ByteSink& sink, Monitor& monitor) {
    QuietMonitor fetching(monitor);
    WithoutPaths client(monitor, files);
    return model->speak(text, model->with_voices(with_file(options), fetching), sink, client);
  };
}

// Among several models, `language` goes only to those that have an adapter for each.
std::vector<ModelRequest> with_adapters_chosen(std::span<const ModelRequest> given, const RunOptions& options,
                                               Monitor& monitor) {
  std::vector<ModelRequest> requests(given.begin(), given.end());
  const auto has_language = [](const ModelRequest& request) { return !request.language.empty(); };
  if (requests.size() < 2 || std::ranges::none_of(requests, has_language)) return requests;
  for (ModelRequest& request : requests) {
    ModelRequest plain = request;
    plain.language = plain.vocoder = "";
    if (adapters_to_choose(locate_to_run(plain, options, monitor).path).all.empty()) request.language.clear();
    request.hub.force_download = false;  // That has just been done.
  }
  if (std::ranges::none_of(requests, has_language))
    fail_option("language", "none of the models has an adapter for each language; leave out `language`");
  return requests;
}

}  // namespace

ServedModels load_models(std::span<const ModelRequest> requests, std::span<const NamedVoice> voices,
                         const std::string& diarization_model, const RunOptions& options, Monitor& monitor) {
  for (const NamedVoice& voice : voices) require(fs::is_regular_file(voice.file), "there is no file {}", voice.file);
  ServedModels models;
  std::set<std::string> ids;
  std::vector<std::shared_ptr<const TextToSpeech>> speaking;
  for (ModelRequest request : with_adapters_chosen(requests, options, monitor)) {
    const std::string vocoder = std::exchange(request.vocoder, {});
    const bool is_synthesizer = task_of(request, options, monitor) == kSynthesize;
    std::string id = new_id(request.name, ids);
    std::error_code unreadable;
    const auto on_hub = fs::exists(request.name, unreadable) ? std::nullopt : hub_model(request.name, request.revision);
    request.hub.force_download = false;  // That has just been done.
    if (is_synthesizer) {
      request.vocoder = vocoder;
      speaking.push_back(std::make_shared<TextToSpeech>(request, options, monitor));
      models.speech.push_back({.id = std::move(id), .on_hub = on_hub});
    } else {
      const auto model = std::make_shared<SpeechToText>(request, options, monitor);
      if (!diarization_model.empty()) model->speaker_labels({.model = diarization_model}, monitor);
      models.recognition.push_back(serve(std::move(id), model, diarization_model));
      models.recognition.back().on_hub = on_hub;
    }
  }
  for (const NamedVoice& voice : voices) {
    if (std::ranges::any_of(speaking, [&](const auto& model) { return takes(*model, voice, speaking); })) continue;
    fail_usage("none of the models takes the voice {}: {}", voice.file,
               speaking.empty() ? "none of them speaks"
                                : "it is no speaker vector or saved voice of theirs, and none clones a recording");
  }
  for (size_t i = 0; i < speaking.size(); ++i) complete(models.speech[i], speaking[i], voices, speaking);
  return models;
}

}  // namespace voxport
