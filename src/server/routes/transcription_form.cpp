#include "server/routes/transcription_form.h"

#include <algorithm>

#include "audio/options.h"
#include "models/options.h"
#include "server/routes/request_options.h"
#include "text/lists/hotword_list.h"
#include "text/lists/typed_lines.h"
#include "text/tokenizers/base64.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

bool parse_flag(Upload& upload, const std::string& name) {
  const std::string value = upload.field(name);
  return !value.empty() && Option{.name = name, .type = OptionType::flag}.normalized(value) == "true";
}

NamedOptions options_in(Upload& upload, const OptionRows& table) {
  return requested_options(table, [&](const std::string& field, const Option&) { return upload.list(field); });
}

bool wants_words(Upload& upload) {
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

Reply parse_reply(Upload& upload) {
  const std::string format = upload.field("response_format");
  Reply reply{.detail = {.verbose = format == "verbose_json",
                         .diarized = format == "diarized_json",
                         .words = wants_words(upload),
                         .subtitles = std::ranges::count(upload.list("include"), "subtitles") > 0,
                         .cues = subtitle_options().read(options_in(upload, subtitle_options()))},
              .streamed = parse_flag(upload, "stream")};
  if (format == "text" || format == "srt" || format == "vtt") {
    reply.file_format = transcript_format(format == "text" ? "txt" : format);
  } else if (!format.empty() && format != "json" && !reply.detail.verbose && !reply.detail.diarized) {
    throw HttpError::invalid("response_format",
                             "response_format must be json, text, srt, vtt, verbose_json or diarized_json");
  }
  if (reply.detail.words && !reply.detail.verbose) {
    throw HttpError::invalid("timestamp_granularities", "the times of words need response_format verbose_json");
  }
  if (reply.streamed && (format == "srt" || format == "vtt")) {
    throw HttpError::invalid("stream", "subtitles are not streamed; with include[]=subtitles, the last event has them");
  }
  return reply;
}

std::vector<std::string> parse_languages(Upload& upload) {
  std::vector<std::string> tags;
  for (const std::string& value : upload.list("languages")) {
    for (const std::string_view each : split(value, ',')) {
      std::string tag;
      with_field_errors([&] { tag = parse_language_tag(trim(each)); }, "languages");
      if (!tag.empty() && std::ranges::count(tags, tag) == 0) tags.push_back(std::move(tag));
    }
  }
  return tags;
}

// OpenAI's `keywords` are hotwords too. Each that the model cannot use is left out by itself.
void add_usable_hotwords(RecognitionOptions& options, std::string_view field, const std::vector<std::string>& hotwords,
                         const RecognitionCapabilities& model, Monitor& monitor) {
  const bool has_beam_search = model.honours("hotwords") && options.temperature == 0;
  std::vector<std::string> refused;
  for (const std::string& hotword : hotwords) {
    const bool is_usable = has_beam_search && model.hotword_problem(hotword, options).empty();
    (is_usable ? options.hotwords : refused).push_back(hotword);
  }
  if (refused.empty()) return;
  monitor.note(fmt("The model cannot use these {}, which were ignored: {}.", field, join(refused)));
}

TranscribeOptions parse_transcribe_options(Upload& upload, std::span<const std::string> languages,
                                           const RecognitionCapabilities& model, Monitor& monitor) {
  const OptionTable<TranscribeOptions>& table = transcribe_options();
  NamedOptions given = options_in(upload, table);
  given.erase("hotwords");
  drop_unusable_hints(given, table.changed(table.read(given)), table, model, monitor);
  TranscribeOptions options = table.read(given);
  RecognitionOptions& recognition = options.recognition;
  if (recognition.language.empty() && languages.size() == 1) {
    if (model.knows(languages[0])) recognition.language = languages[0];
    if (recognition.language.empty()) monitor.note("The model cannot use this request's languages, which was ignored.");
  }
  add_usable_hotwords(recognition, "keywords", upload.list("keywords"), model, monitor);
  add_usable_hotwords(recognition, "hotwords", parse_hotwords(join(upload.list("hotwords"), "\n")), model, monitor);
  return options;
}

// As data URLs. Nothing is ever fetched for a client.
std::vector<KnownSpeaker> parse_known_speakers(Upload& upload) {
  constexpr size_t kMostKnownSpeakers = 16;
  constexpr std::string_view kMarker = ";base64,";
  const std::vector<std::string> names = upload.list("known_speaker_names");
  const std::vector<std::string> references = upload.list(kReferencesField);
  if (names.size() != references.size() || names.size() > kMostKnownSpeakers) {
    throw HttpError::invalid(kReferencesField, fmt("give one of {} for each of known_speaker_names, and at most {}",
                                                   kReferencesField, kMostKnownSpeakers));
  }
  std::vector<KnownSpeaker> known;
  for (const std::string& url : references) {
    const size_t marker = url.starts_with("data:") ? url.find(kMarker) : url.npos;
    std::optional<std::string> content =
        marker == url.npos ? std::nullopt : from_base64(url.substr(marker + kMarker.size()));
    if (!content) {
      throw HttpError::invalid(
          kReferencesField, fmt("each of {} is a data URL, such as data:audio/wav;base64,UklGR...", kReferencesField));
    }
    known.push_back({as_seen(names[known.size()]), "reference", std::make_shared<std::string>(std::move(*content))});
  }
  return known;
}

bool reply_needs_words(const Reply& reply, const Capabilities& model) {
  // Models other than Whisper, which is the one that takes a temperature, score a segment only by its words.
  const bool scored_by_words = reply.detail.verbose && !model.honours("temperature");
  return reply.detail.words || reply.detail.subtitles || scored_by_words ||
         (reply.file_format && needs_words(*reply.file_format));
}

void note_ignored_fields(Upload& upload, const Reply& reply, HttpExchange& exchange) {
  std::vector<std::string> ignored;
  const auto allow_only = [&](const std::string& field, std::initializer_list<std::string_view> known) {
    for (const std::string& value : upload.list(field)) {
      if (std::ranges::count(known, value) == 0) ignored.push_back(fmt("{}={}", field, value));
    }
  };
  const bool is_json = !reply.file_format || reply.streamed;
  allow_only("include", {is_json ? "subtitles" : ""});
  const bool has_times = reply.detail.verbose || (!is_json && reply.file_format != transcript_format("txt"));
  if (!has_times) allow_only("timestamp_granularities", {});
  // Both ask for what is always done: to cut the audio where a detector finds no speech.
  allow_only("chunking_strategy", {"auto", "server_vad"});
  allow_only("chunking_strategy[type]", {"auto", "server_vad"});
  std::ranges::move(upload.unread_fields(), std::back_inserter(ignored));
  exchange.note_ignored_fields(ignored);
}

}  // namespace

TranscriptionForm parse_transcription_form(Upload& upload, const RecognitionModel& model, bool translate,
                                           HttpExchange& exchange) {
  TranscriptionForm form;
  with_field_errors([&] {
    form.reply = parse_reply(upload);
    const std::vector<std::string> languages = parse_languages(upload);
    for (const std::string& tag : languages) form.possible_languages.push_back(language_code(tag).value_or(tag));
    form.options = parse_transcribe_options(upload, languages, model.capabilities, exchange);
    RecognitionOptions& recognition = form.options.recognition;
    if (translate && !model.capabilities.honours("translate")) {
      throw HttpError::invalid("model", fmt("{} cannot translate; GET /v1/models says which can", model.id));
    }
    form.reply.detail.translated = recognition.translate |= translate;
    recognition.word_times |= reply_needs_words(form.reply, model.capabilities);
    check_options(model.capabilities, recognition);
    SpeakerOptions& speakers = form.options.speakers;
    speakers.diarize |= speakers.lettered = form.reply.detail.diarized;
    speakers.known = parse_known_speakers(upload);
    speakers.check();
    form.audio = audio_options().read(options_in(upload, audio_options()));
    check_options(form.audio);
  });
  note_ignored_fields(upload, form.reply, exchange);
  return form;
}

}  // namespace voxport
