#include "pipeline/live/events.h"

#include <array>
#include <nlohmann/json.hpp>

#include "pipeline/transcribe/transcript_format.h"

namespace voxport {

std::string_view name_of(LiveEvent::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames{"speech_started", "speech_stopped", "words", "utterance", "warning"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string to_json(const LiveEvent& event) {
  using enum LiveEvent::Kind;
  using Json = nlohmann::ordered_json;
  const Segment& segment = event.segment;
  Json object{{"type", name_of(event.kind)}, {"utterance", event.utterance}};
  if (event.kind == words || event.kind == utterance) {
    object.update(json_of(segment));
  } else {
    object.update({{"start", rounded(segment.start)}, {"end", rounded(segment.end)}});
  }
  if (event.kind == words) object["tentative"] = event.tentative;
  if (event.kind == warning) object["message"] = segment.text;
  return json_text(object);
}

}  // namespace voxport
