// The models that a server was started with. A request can only choose among them, by id or by their names on the
// hub.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hub/names.h"
#include "pipeline/live/session.h"
#include "pipeline/speak/synthesis_pipeline.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

// The functions are those of SpeechToText.
struct RecognitionModel {
  std::string id;
  RecognitionCapabilities capabilities;
  TranscribeFunction transcribe;
  std::function<SchedulerLoad()> load;
  std::function<std::unique_ptr<LiveSession>(const LiveOptions&)> open_session;
  std::optional<HubModel> on_hub;
};

// The functions are those of TextToSpeech.
struct SpeechModel {
  std::string id;
  int sample_rate = 0;
  SynthesisCapabilities capabilities;  // Its voices include the server's named files.
  std::function<void(const SpeakOptions&)> check;
  std::function<SpeakReport(std::string_view, const SpeakOptions&, const ByteSink&, Monitor&)> speak;
  std::optional<HubModel> on_hub;
};

struct ServedModels {
  std::vector<RecognitionModel> recognition;
  std::vector<SpeechModel> speech;

  // The first of its kind also stands for no name, and for OpenAI's names. Both throw an HttpError.
  const RecognitionModel& for_recognition(std::string_view name) const;
  const SpeechModel& for_speech(std::string_view name) const;
  // The id of the model, of either kind, that answers to `name`.
  const std::string& id_for(std::string_view name) const;
};

}  // namespace voxport
