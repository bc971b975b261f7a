// The loaded models and live sessions. A handle is a number that is never used twice, so a stale or foreign one is only
// an error.
#pragma once

#include <memory>
#include <variant>

#include "api/speech_to_text.h"
#include "api/text_to_speech.h"

namespace voxport::c {

struct OpenSession;

// A call shares the ownership, so a model that is freed meanwhile lasts until the call ends.
using LoadedModel = std::variant<std::shared_ptr<const SpeechToText>, std::shared_ptr<const TextToSpeech>,
                                 std::shared_ptr<OpenSession>>;

// Throws in the child of a fork that came after a load, and once the process is ending.
void require_models_usable();

// For a model that gets no handle.
void note_model_loaded();
void* add_handle(LoadedModel model);
LoadedModel find_handle(const void* handle);
// Does nothing for a handle that find_handle refuses.
void remove_handle(const void* handle);

template <class Held>
std::shared_ptr<Held> held_by(const void* handle) {
  const LoadedModel model = find_handle(handle);
  const auto* wanted = std::get_if<std::shared_ptr<Held>>(&model);
  if (wanted == nullptr) fail_usage("a transcriber, a speaker and a live session cannot stand for each other");
  return *wanted;
}

template <class Model>
std::shared_ptr<const Model> model_of(const void* handle) {
  return held_by<const Model>(handle);
}

// A model for the length of one call, which leaves none of its work running: the host may exit next, and OpenVINO
// crashes if it is running then.
class ModelInUse {
 public:
  explicit ModelInUse(voxport_transcriber* handle) : model_(model_of<SpeechToText>(handle)) {}
  ModelInUse(const ModelInUse&) = delete;
  ModelInUse& operator=(const ModelInUse&) = delete;
  ~ModelInUse() { model_->wait_for_unwanted(); }

  const SpeechToText* operator->() const { return model_.get(); }

 private:
  std::shared_ptr<const SpeechToText> model_;
};

}  // namespace voxport::c
