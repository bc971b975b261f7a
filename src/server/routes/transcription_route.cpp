#include <algorithm>

#include "base/utf8.h"
#include "server/routes/keep_alive_response.h"
#include "server/routes/request_options.h"
#include "server/routes/routes.h"
#include "server/routes/transcription_form.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

// Sends each segment's text as soon as it is known. Joined, the deltas are the whole text.
class DeltaSender {
 public:
  DeltaSender(HttpExchange& exchange, const TranscriptDetail& detail) : exchange_(&exchange), detail_(detail) {}

  void operator()(size_t /*recording*/, const Transcript& part) {
    if (detail_.diarized) {
      for (const Segment& segment : part.segments)
        send_event(*exchange_, transcript_segment_json(segment, segments_++));
      return;
    }
    const size_t sent = text_.size();
    append_text(text_, part.text);
    send_event(*exchange_, transcript_delta_json(std::string_view(text_).substr(sent), part, segments_, detail_));
    segments_ += part.segments.size();
  }

 private:
  HttpExchange* exchange_;
  TranscriptDetail detail_;
  std::string text_;
  size_t segments_ = 0;
};

std::string_view content_type_of(const Reply& reply) {
  if (reply.streamed) return kEventsType;
  if (!reply.file_format) return kJsonType;
  return reply.file_format == TranscriptFormat::vtt ? kVttType : kTextType;
}

void note_unexpected_languages(const Transcript& transcript, std::span<const std::string> possible, Monitor& monitor) {
  if (possible.empty()) return;
  if (possible.size() > 1 && !transcript.segments.empty() && transcript.language.empty()) {
    monitor.note("The model does not tell languages apart, so the request's languages were ignored.");
  }
  for (const Segment& segment : transcript.segments) {
    if (segment.language.empty() || std::ranges::count(possible, segment.language) > 0) continue;
    monitor.note(fmt("The model heard '{}', which is not among the request's languages.", segment.language));
  }
}

// A note has no times, so it is about the whole recording. The transcript's own warnings were notes too, but with the
// upload's name where they have "the recording".
void add_notes_to_warnings(std::span<const std::string> notes, Transcript& transcript) {
  std::vector<Warning> general;
  for (const std::string& note : notes) {
    const auto is_repeated = [&](const Warning& warning) {
      return note.ends_with(replace_all(warning.message, "the recording ", ""));
    };
    if (std::ranges::none_of(transcript.warnings, is_repeated)) general.push_back({0, transcript.duration, note});
  }
  transcript.warnings.insert(transcript.warnings.begin(), general.begin(), general.end());
}

// An upload has no path, so an error that names one is about this machine, as when its ffmpeg cannot be run.
bool names_a_path(std::string_view error) {
  static const Pattern path(R"( /\S)");
  return path.occurs_in(repair_utf8(error));
}

void recognize(Service& service, HttpExchange& exchange, bool translate) {
  Upload upload(exchange, service.limits.upload_bytes, service.disk);
  const RecognitionModel& model = service.models.for_recognition(upload.field("model"));
  const TranscriptionForm form = parse_transcription_form(upload, model, translate, exchange);
  const Reply& reply = form.reply;
  TranscribeOptions options = form.options;
  // A request can lower the server's limit, but not raise it.
  const double limit = service.limits.audio_seconds;
  options.max_seconds = options.max_seconds > 0 ? std::min(options.max_seconds, limit) : limit;

  TranscribeResult result;
  TranscribeListener listener{.finished = [&](TranscribeResult finished) { result = std::move(finished); }};
  if (reply.streamed) listener.segments_ready = DeltaSender(exchange, reply.detail);
  const Recording recording = upload.recording(form.audio, options.max_seconds);
  KeepAliveResponse answer(exchange, content_type_of(reply), service.limits.keep_alive_seconds);
  with_field_errors([&] {
    try {
      model.transcribe({&recording, 1}, options, answer, listener);
    } catch (const Error& error) {
      if (names_a_path(error.what())) fail("{}", error.what());
      throw;
    }
  });
  if (result.fault == Fault::model || names_a_path(result.error)) fail("{}", result.error);
  if (result.fault != Fault::none) throw HttpError::invalid("file", result.error);
  Transcript& transcript = result.transcript;
  service.metrics.count_audio(model.id, transcript.duration);
  note_unexpected_languages(transcript, form.possible_languages, exchange);
  add_notes_to_warnings(exchange.notes(), transcript);
  service.warnings.keep(exchange.id(), exchange.notes());
  if (!reply.streamed) {
    return answer.finish(reply.file_format ? render(transcript, *reply.file_format, reply.detail.cues)
                                           : transcript_json(transcript, reply.detail));
  }
  send_event(exchange, transcript_done_json(transcript, reply.detail));
  send_event(exchange, "[DONE]");
  exchange.end_stream();
}

}  // namespace

void answer_transcription(Service& service, HttpExchange& exchange) {
  recognize(service, exchange, /*translate=*/false);
}

void answer_translation(Service& service, HttpExchange& exchange) { recognize(service, exchange, /*translate=*/true); }

}  // namespace voxport
