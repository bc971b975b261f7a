#include "server/service/models.h"

#include <algorithm>

#include "server/http/exchange.h"

namespace voxport {
namespace {

// By their form, since dated versions keep coming.
bool is_openai_recognizer(std::string_view name) {
  return name == "whisper-1" ||
         (name.starts_with("gpt-") && (name.find("-transcribe") != name.npos || name.find("-whisper") != name.npos));
}

bool is_openai_synthesizer(std::string_view name) {
  return name.starts_with("tts-1") || (name.starts_with("gpt-") && name.find("-tts") != std::string_view::npos);
}

// A name without a branch stands for any.
bool is_same_on_hub(const std::optional<HubModel>& served, const std::optional<HubModel>& named) {
  return served && named && ascii_lower(served->id) == ascii_lower(named->id) && served->folder == named->folder &&
         (named->revision.empty() || named->revision == served->revision);
}

template <class Model>
const Model* find_model(const std::vector<Model>& models, std::string_view name, bool means_default) {
  const auto found = std::ranges::find(models, name, &Model::id);
  if (found != models.end()) return &*found;
  const std::optional<HubModel> named = hub_model(name);
  for (const Model& model : models) {
    if (is_same_on_hub(model.on_hub, named)) return &model;
  }
  return means_default && !models.empty() ? &models.front() : nullptr;
}

template <class Model>
const Model& choose(const std::vector<Model>& models, std::string_view name, bool is_openai, std::string_view task) {
  if (const Model* model = find_model(models, name, name.empty() || is_openai)) return *model;
  std::vector<std::string_view> ids;
  ids.reserve(models.size());
  for (const Model& model : models) ids.push_back(model.id);
  throw HttpError(404, "model_not_found",
                  ids.empty() ? fmt("this server was started with no model for {}", task)
                              : fmt("this server has no model '{}' for {}; it has {}", name, task, join(ids)),
                  "model");
}

}  // namespace

const RecognitionModel& ServedModels::for_recognition(std::string_view name) const {
  return choose(recognition, name, is_openai_recognizer(name), "transcription");
}

const SpeechModel& ServedModels::for_speech(std::string_view name) const {
  return choose(speech, name, is_openai_synthesizer(name), "speech");
}

const std::string& ServedModels::id_for(std::string_view name) const {
  if (const auto* model = find_model(recognition, name, is_openai_recognizer(name))) return model->id;
  if (const auto* model = find_model(speech, name, is_openai_synthesizer(name))) return model->id;
  throw HttpError(404, "model_not_found", fmt("this server has no model '{}'", name), "model");
}

}  // namespace voxport
