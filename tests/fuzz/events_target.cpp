// What clients of the live protocols send: Realtime's messages, a line for each, and a stream of Wyoming's events.
#include "fuzz/targets.h"
#include "server/events/realtime_event.h"
#include "server/events/wyoming_event.h"

namespace voxport::fuzz {
namespace {

std::map<std::string, Files> event_seeds() {
  const std::string nested =
      R"({"type":"session.update","session":{"type":"transcription","include":["x"],"audio":{"input":{)"
      R"("format":{"type":"audio/pcm","rate":24000},"turn_detection":{"type":"semantic_vad","eagerness":"low"},)"
      R"("transcription":{"model":"whisper-1","languages":["en"],"prompt":"Hi","keywords":["a"]}}}}})";
  const std::string flat =
      R"({"type":"transcription_session.update","session":{"input_audio_format":"g711_alaw",)"
      R"("turn_detection":{"type":"server_vad","threshold":0.4,"prefix_padding_ms":10,"silence_duration_ms":200}}})";
  const std::string audio = R"({"type":"input_audio_buffer.append","audio":"AAECAwQ="})"
                            "\n"
                            R"({"type":"input_audio_buffer.commit"})";
  const WyomingEvent chunk{"audio-chunk", {{"rate", 16000}, {"width", 3}, {"channels", 2}}, "abcdefghijklm"};
  const std::string inline_data = R"({"type":"transcribe","data":{"language":"en","transcript_names":["Ann"]}})";
  return {{"nested", {{"realtime", nested + '\n' + audio}}},
          {"flat", {{"realtime", flat + '\n' + audio}}},
          {"wyoming", {{"wyoming", inline_data + '\n' + chunk.bytes() + chunk.bytes()}}}};
}

void try_realtime(std::string_view messages) {
  RealtimeSettings settings;
  WireDecoder decoder;
  for (const std::string_view message : split(messages, '\n')) {
    const RealtimeEvent event = read_realtime_event(parse_event_json(message), settings);
    if (event.type == RealtimeEvent::Type::update || event.type == RealtimeEvent::Type::flat_update)
      settings = event.settings;
    decoder.decode(event.audio, settings.format);
    if (settings.turn_detection) settings.turn_detection->pause_seconds();
    for (const bool flat : {false, true}) event_text(settings_json(settings, flat));
  }
}

void try_wyoming(std::string_view stream) {
  constexpr size_t kPieceBytes = 7;
  WyomingReader reader;
  WireDecoder decoder;
  for (size_t at = 0; at < stream.size(); at += kPieceBytes) {
    reader.add(stream.substr(at, kPieceBytes));
    while (const std::optional<WyomingEvent> event = reader.next()) {
      if (event->type == "audio-chunk") decoder.decode(event->payload, event->audio_format());
      (*event)["transcript_names"].texts();
      (*event)["voice"]["name"].text();
      event->bytes();
    }
  }
  require(reader.is_between_events(), "the stream ends inside an event");
}

void try_events(const fs::path& folder, const fs::path& /*scratch*/) {
  for (const auto& [name, content] : read_folder(folder))
    name == "wyoming" ? try_wyoming(content) : try_realtime(content);
}

}  // namespace

Target events_target() { return {"events", event_seeds, try_events}; }

}  // namespace voxport::fuzz
