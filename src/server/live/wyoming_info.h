// What a Wyoming client is told that there is, and how its choices among that are read.
#pragma once

#include "server/events/wyoming_event.h"
#include "server/service/models.h"

namespace voxport {

WyomingEvent wyoming_info(const ServedModels& models);

// Each goes by the name, else by the language, else takes the first. They throw an HttpError for an unknown name.
const RecognitionModel& wyoming_recognizer(const ServedModels& models, const WyomingEvent& transcribe);

struct WyomingVoice {
  const SpeechModel* model;
  SpeakOptions options;
};
WyomingVoice wyoming_voice(const ServedModels& models, const EventField& voice);

}  // namespace voxport
