#include "server/routes/transcription_form.h"

#include <algorithm>

#include "api/models.h"
#include "text/lists/hotword_list.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

bool parse_flag(Upload& upload, const std::string& name) {
  const std::string value = ascii_lower(upload.field(name));
  if (value == "true" || value == "1") return true;
  if (value.empty() || value == "false" || value == "0") return false;
  throw HttpError::invalid(name, fmt("{} must be true or false", name));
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

Reply parse_reply(Upload& upload, bool translate) {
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
std::optional<double> parse_temperature(Upload& upload) {
  const std::string text = upload.field("temperature");
  const double value = text.empty() ? 0 : parse_number(text).value_or(-1);
  if (value > 0 && value <= 1) return value;
  if (value == 0) return std::nullopt;
  throw HttpError::invalid("temperature", "temperature must be a number from 0 to 1");
}

std::vector<std::string> parse_languages(Upload& upload) {
  std::vector<std::string> tags;
  for (const std::string& value : upload.list("languages")) {
    for (const std::string_view each : split(value, ',')) {
      std::string tag;
      blame("languages", [&] { tag = parse_language_tag(trim(each)); });
      if (!tag.empty() && std::ranges::count(tags, tag) == 0) tags.push_back(std::move(tag));
    }
  }
  return tags;
}

int parse_track(Upload& upload) {
  const std::string text = upload.field("track");
  if (text.empty()) return 0;
  const int64_t number = parse_integer(text).value_or(0);
  if (number < 1 || number > kMostTracks) throw HttpError::invalid("track", "track must be a number from 1");
  return static_cast<int>(number);
}

// Puts a request's options together, one field at a time, so that the model's refusal is laid to the right one.
class OptionsBuilder {
 public:
  using Change = std::function<void(RecognitionOptions&)>;

  OptionsBuilder(const RecognitionModel& model, Monitor& monitor) : model_(&model), monitor_(&monitor) {}

  void insist(const std::string& field, const Change& change) {
    blame(field, [&] {
      change(options_);
      model_->check({.recognition = options_});
    });
  }

  // Clients send their hints whatever the model, so one that it cannot use is no error.
  void hint(std::string_view field, const Change& change) {
    RecognitionOptions changed = options_;
    change(changed);
    if (model_->accepts(changed)) {
      options_ = std::move(changed);
    } else {
      monitor_->note(fmt("The model cannot use this request's {}, which was ignored.", field));
    }
  }

  void hint_hotwords(std::string_view field, const std::vector<std::string>& hotwords) {
    std::vector<std::string> usable;
    std::vector<std::string> refused;
    for (const std::string& hotword : hotwords) {
      (model_->accepts({.hotwords = {hotword}}) ? usable : refused).push_back(hotword);
    }
    if (!refused.empty()) {
      monitor_->note(fmt("The model cannot use these {}, which were ignored: {}.", field, join(refused)));
    }
    hint(field,
         [&](RecognitionOptions& each) { each.hotwords.insert(each.hotwords.end(), usable.begin(), usable.end()); });
  }

  bool accepts(const RecognitionOptions& options) const { return model_->accepts(options); }
  const RecognitionOptions& options() const { return options_; }

 private:
  const RecognitionModel* model_;
  Monitor* monitor_;
  RecognitionOptions options_;
};

RecognitionOptions parse_options(Upload& upload, const Reply& reply, std::span<const std::string> languages,
                                 OptionsBuilder builder) {
  builder.insist("language",
                 [&](RecognitionOptions& each) { each.language = parse_language_tag(upload.field("language")); });
  builder.insist("model", [&](RecognitionOptions& each) { each.translate = reply.detail.translated; });
  if (builder.options().language.empty() && languages.size() == 1) {
    builder.hint("languages", [&](RecognitionOptions& each) { each.language = languages[0]; });
  }
  builder.hint("prompt", [&](RecognitionOptions& each) { each.prompt = upload.field("prompt"); });
  builder.hint("temperature", [&](RecognitionOptions& each) { each.temperature = parse_temperature(upload); });
  builder.hint("no_timestamps",
               [&](RecognitionOptions& each) { each.timestamps = !parse_flag(upload, "no_timestamps"); });
  builder.hint_hotwords("keywords", upload.list("keywords"));
  builder.hint_hotwords("hotwords", parse_hotwords(join(upload.list("hotwords"), "\n")));
  RecognitionOptions options = builder.options();
  // Models other than Whisper, which is the one that takes a temperature, score a segment only by its words.
  const bool scored_by_words = reply.detail.verbose && !builder.accepts({.temperature = 1});
  options.word_times = reply.detail.words || reply.detail.subtitles || scored_by_words ||
                       (reply.file_format && needs_words(*reply.file_format));
  return options;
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
  // Both ask for what is always done: to cut the audio where a detector hears no speech.
  allow_only("chunking_strategy", {"auto", "server_vad"});
  allow_only("chunking_strategy[type]", {"auto", "server_vad"});
  std::ranges::move(upload.unread_fields(), std::back_inserter(ignored));
  exchange.note_ignored_fields(ignored);
}

}  // namespace

TranscriptionForm parse_transcription_form(Upload& upload, const RecognitionModel& model, bool translate,
                                           HttpExchange& exchange) {
  TranscriptionForm form{.reply = parse_reply(upload, translate)};
  const std::vector<std::string> languages = parse_languages(upload);
  form.recognition = parse_options(upload, form.reply, languages, {model, exchange});
  form.audio.track = parse_track(upload);
  for (const std::string& tag : languages) form.possible_languages.push_back(language_code(tag).value_or(tag));
  note_ignored_fields(upload, form.reply, exchange);
  return form;
}

}  // namespace voxport
