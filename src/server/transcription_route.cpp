#include <algorithm>

#include "api/models.h"
#include "pipeline/transcript_format.h"
#include "server/routes.h"
#include "server/upload.h"
#include "server/wire.h"

namespace voxport {
namespace {

// How the client wants its transcript.
struct Reply {
  std::optional<TranscriptFormat> file_format;  // None for OpenAI's JSON.
  TranscriptDetail detail;
  bool streamed = false;
};

bool parse_flag(const Upload& upload, const std::string& name) {
  const std::string value = ascii_lower(upload.field(name));
  if (value == "true" || value == "1") return true;
  if (value.empty() || value == "false" || value == "0") return false;
  throw HttpError::invalid(name, fmt("{} must be true or false", name));
}

bool wants_words(const Upload& upload) {
  const std::string name = "timestamp_granularities";
  bool words = false;
  for (const std::string& value : upload.list(name)) {
    for (const std::string_view each : split(value, ',')) {
      if (trim(each) != "word" && trim(each) != "segment")
        throw HttpError::invalid(name, name + " are word and segment");
      words = words || trim(each) == "word";
    }
  }
  return words;
}

Reply parse_reply(const Upload& upload, bool translate) {
  const std::string format = upload.field("response_format");
  Reply reply{.detail = {.verbose = format == "verbose_json",
                         .translated = translate,
                         .words = wants_words(upload),
                         .subtitles = std::ranges::count(upload.list("include"), "subtitles") > 0},
              .streamed = parse_flag(upload, "stream")};
  if (format == "text" || format == "srt" || format == "vtt") {
    reply.file_format = transcript_format(format == "text" ? "txt" : format);
  } else if (!format.empty() && format != "json" && !reply.detail.verbose) {
    throw HttpError::invalid("response_format", "response_format must be json, text, srt, vtt or verbose_json");
  }
  if (reply.detail.words && !reply.detail.verbose) {
    throw HttpError::invalid("timestamp_granularities", "the times of words need response_format verbose_json");
  }
  if (reply.streamed && (format == "srt" || format == "vtt")) {
    throw HttpError::invalid("stream", "subtitles are not streamed; with include[]=subtitles, the last event has them");
  }
  return reply;
}

// 0 asks for the model's usual search, as it does of OpenAI.
std::optional<double> parse_temperature(const Upload& upload) {
  const std::string text = upload.field("temperature");
  const double value = text.empty() ? 0 : parse_number(text).value_or(-1);
  if (value > 0 && value <= 1) return value;
  if (value == 0) return std::nullopt;
  throw HttpError::invalid("temperature", "temperature must be a number from 0 to 1");
}

RecognitionOptions parse_options(const Upload& upload, const Reply& reply, const RecognitionModel& model,
                                 Exchange& exchange) {
  RecognitionOptions options;
  const auto insist = [&](const std::string& parameter, const auto& change) {
    blame(parameter, [&] {
      change(options);
      model.check({.recognition = options});
    });
  };
  insist("language", [&](RecognitionOptions& each) { each.language = parse_language(upload.field("language")); });
  insist("model", [&](RecognitionOptions& each) { each.translate = reply.detail.translated; });
  options.word_times =
      reply.detail.words || reply.detail.subtitles || (reply.file_format && needs_words(*reply.file_format));

  // Clients send their hints whatever the model, so one that it cannot use is no error.
  const auto hint = [&](std::string_view parameter, const auto& change) {
    RecognitionOptions changed = options;
    change(changed);
    if (model.accepts(changed)) {
      options = std::move(changed);
    } else {
      exchange.note(fmt("The model cannot use this request's {}, which was ignored.", parameter));
    }
  };
  hint("prompt", [&](RecognitionOptions& each) { each.prompt = upload.field("prompt"); });
  hint("temperature", [&](RecognitionOptions& each) { each.temperature = parse_temperature(upload); });
  hint("keywords", [&](RecognitionOptions& each) { each.hotwords = upload.list("keywords"); });
  return options;
}

// Sends each segment's text as it is heard. Joined, the deltas are the whole text.
class DeltaSender {
 public:
  DeltaSender(Exchange& exchange, const TranscriptDetail& detail) : exchange_(&exchange), detail_(detail) {}

  void operator()(size_t /*recording*/, const Transcript& part) {
    if (part.segments.empty()) return;
    const size_t sent = text_.size();
    append_text(text_, part.text);
    send_event(*exchange_, transcript_delta_json(std::string_view(text_).substr(sent), part, segments_, detail_));
    segments_ += part.segments.size();
  }

 private:
  Exchange* exchange_;
  TranscriptDetail detail_;
  std::string text_;
  size_t segments_ = 0;
};

void send_transcript(const Transcript& transcript, const Reply& reply, Exchange& exchange) {
  if (reply.streamed) {
    send_event(exchange, transcript_done_json(transcript, reply.detail, exchange.notes()));
    send_event(exchange, "[DONE]");
    exchange.end_stream();
  } else if (reply.file_format) {
    exchange.reply(200, reply.file_format == TranscriptFormat::vtt ? "text/vtt; charset=utf-8" : kTextType,
                   render(transcript, *reply.file_format, {}));
  } else {
    exchange.reply(200, kJsonType, transcript_json(transcript, reply.detail));
  }
}

void recognize(Service& service, Exchange& exchange, bool translate) {
  const Upload upload(exchange, service.limits.upload_bytes);
  const RecognitionModel& model = service.models.for_recognition(upload.field("model"));
  const Reply reply = parse_reply(upload, translate);
  const TranscribeOptions options{.recognition = parse_options(upload, reply, model, exchange),
                                  .max_seconds = service.limits.audio_seconds};

  TranscribeResult result;
  TranscribeListener listener{.finished = [&](TranscribeResult finished) { result = std::move(finished); }};
  if (reply.streamed) listener.heard = DeltaSender(exchange, reply.detail);
  const Recording recording = upload.recording(options.max_seconds);
  model.transcribe({&recording, 1}, options, exchange, listener);

  if (result.fault == Fault::model) fail("{}", result.error);
  if (result.fault != Fault::none) throw HttpError::invalid("file", result.error);
  service.metrics.count_audio(model.id, result.transcript.duration);
  send_transcript(result.transcript, reply, exchange);
}

}  // namespace

void answer_transcription(Service& service, Exchange& exchange) { recognize(service, exchange, /*translate=*/false); }

void answer_translation(Service& service, Exchange& exchange) { recognize(service, exchange, /*translate=*/true); }

}  // namespace voxport
