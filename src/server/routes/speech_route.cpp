#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/files/text_file.h"
#include "server/routes/openai_json.h"
#include "server/routes/request_options.h"
#include "server/routes/routes.h"
#include "text/spoken/document.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

// OpenAI's, for every format. Raw samples cannot say that theirs is another.
constexpr int kSpeechRate = 24000;
constexpr size_t kMaxInstructionCharacters = 4096;
// For a text with nothing to say. Clients that send a text in pieces send such ones too.
constexpr double kSilenceSeconds = 0.3;

constexpr std::array<std::string_view, 13> kOpenAiVoices{"alloy", "ash",  "ballad", "cedar", "coral",   "echo", "fable",
                                                         "marin", "nova", "onyx",   "sage",  "shimmer", "verse"};

// In the order of AudioFormat.
constexpr std::array<std::string_view, 7> kMediaTypes{"audio/wav", "audio/flac", "audio/ogg", "audio/mpeg",
                                                      "audio/pcm", "audio/ogg",  "audio/aac"};

void check_length(const std::string& parameter, std::string_view text, size_t limit) {
  const size_t length = to_code_points(text).size();
  if (length <= limit) return;
  throw HttpError(400, "string_above_max_length",
                  fmt("{} has {} characters; the limit is {}", parameter, length, limit), parameter);
}

SpeechRequest read_request(HttpExchange& exchange, size_t max_characters) {
  // JSON may spell a character as two escapes.
  constexpr size_t kMaxCharacterBytes = 12;
  constexpr size_t kOtherBytes = 100'000;
  const std::string body = exchange.read_body((kMaxCharacterBytes * max_characters) + kOtherBytes);
  SpeechRequest request = parse_speech_request(body);
  exchange.note_ignored_fields(request.unknown_fields);
  if (request.input.empty()) throw HttpError(400, "missing_required_parameter", "input must be some text", "input");
  check_length("input", request.input, max_characters);
  if (const auto instruct = request.options.find("instruct"); instruct != request.options.end()) {
    check_length("instructions", instruct->second.at(0), kMaxInstructionCharacters);
    if (trim(instruct->second[0]).empty()) request.options.erase(instruct);
  }
  if (!audio_format(request.response_format)) {
    throw HttpError::invalid("response_format", fmt("response_format must be one of {}", join(audio_format_names())));
  }
  if (request.stream_format != "audio" && request.stream_format != "sse") {
    throw HttpError::invalid("stream_format", "stream_format must be audio or sse");
  }
  return request;
}

bool has_voice(const SpeechModel& model, std::string_view name) {
  return std::ranges::count(model.capabilities.voices, ascii_lower(name), ascii_lower) > 0;
}

// Each Piper voice is a model, which clients that know only OpenAI's models name as the voice: by its id, with or
// without "piper/". The request is then left with that model's usual voice. Another model's own voice chooses that
// model too.
const SpeechModel& choose_model(SpeechRequest& request, const ServedModels& models) {
  const SpeechModel& named = models.for_speech(request.model);
  if (request.voice.empty() || has_voice(named, request.voice)) return named;
  const auto short_name = [](std::string_view name) {
    return ascii_lower(name.substr(name.starts_with("piper/") ? name.find('/') + 1 : 0));
  };
  for (const SpeechModel& model : models.speech) {
    if (short_name(model.id) != short_name(request.voice)) continue;
    request.voice.clear();
    return model;
  }
  if (std::ranges::count(kOpenAiVoices, ascii_lower(request.voice)) > 0) return named;
  const auto owner =
      std::ranges::find_if(models.speech, [&](const SpeechModel& model) { return has_voice(model, request.voice); });
  return owner == models.speech.end() ? named : *owner;
}

// Empty for the model's usual one. A voice is only ever a name from the model's list, or a blend that the model checks.
std::string choose_voice(const std::string& name, const SpeechModel& model) {
  const std::string wanted = ascii_lower(name);
  if (const auto found = std::ranges::find(model.capabilities.voices, wanted, ascii_lower);
      found != model.capabilities.voices.end())
    return *found;
  if (name.empty() || wanted == "default") return {};
  if (std::ranges::count(kOpenAiVoices, wanted) > 0) {
    // Kokoro has namesakes of some, such as "am_echo".
    const auto is_namesake = [&](const std::string& voice) { return voice.ends_with("_" + wanted); };
    const auto namesake = std::ranges::find_if(model.capabilities.voices, is_namesake);
    return model.capabilities.blends_voices && namesake != model.capabilities.voices.end() ? *namesake : "";
  }
  if (model.capabilities.blends_voices) return name;
  throw HttpError::invalid("voice", fmt("{} has no voice '{}'; GET /v1/models lists its voices and the other models, "
                                        "and OpenAI's names stand for its usual one",
                                        model.id, name));
}

SpeakOptions parse_speak_options(const SpeechRequest& request, const SpeechModel& model, Monitor& monitor) {
  const OptionTable<SpeakOptions>& table = speak_options();
  SpeakOptions options;
  with_field_errors([&] {
    NamedOptions given = request.options;
    drop_unusable_hints(given, table.changed(table.read(given)), table, model.capabilities, monitor);
    options = table.read(given, {.format = AudioFormat::pcm});
    options.synthesis.voice = choose_voice(request.voice, model);
    model.check(options);
  });
  return options;
}

// Encodes a model's samples and sends them, as audio or as events.
class SpeechSender {
 public:
  SpeechSender(const SpeechRequest& request, int rate, HttpExchange& exchange)
      : format_(*audio_format(request.response_format)),
        as_events_(request.stream_format == "sse"),
        characters_(to_code_points(request.input).size()),
        rate_(rate),
        exchange_(exchange) {}

  // A pause is kept, to go with the speech that follows it. Returns whether there is something to send.
  bool add(std::string_view pcm) {
    const size_t before = samples_.size();
    samples_.resize(before + (pcm.size() / sizeof(int16_t)));
    if (!pcm.empty()) std::memcpy(&samples_[before], pcm.data(), pcm.size());
    seconds_ += static_cast<double>(samples_.size() - before) / rate_;
    return pcm.find_first_not_of('\0') != std::string_view::npos;
  }

  void flush() {
    // Not before there is audio, since a header would begin the answer.
    if (!encoder_) {
      encoder_ = AudioEncoder::open(format_, rate_, {.append = [this](std::string_view bytes) { send(bytes); }},
                                    {.rate = kSpeechRate});
    }
    encoder_->write(std::exchange(samples_, {}));
  }

  void finish(std::span<const std::string> warnings, WarningLog& log) {
    flush();
    encoder_->finish();
    for (const std::string& warning : warnings) exchange_.note(warning);
    log.keep(exchange_.id(), exchange_.notes());
    if (as_events_) {
      send_event(exchange_, speech_done_json(exchange_.notes(), characters_, seconds_));
      send_event(exchange_, "[DONE]");
    }
    exchange_.end_stream();
  }

  double seconds() const { return seconds_; }

 private:
  void send(std::string_view bytes) {
    if (!as_events_) return exchange_.stream(kMediaTypes.at(static_cast<size_t>(format_)), bytes);
    if (!bytes.empty()) send_event(exchange_, speech_delta_json(bytes));
  }

  AudioFormat format_;
  bool as_events_;
  size_t characters_;
  int rate_;
  HttpExchange& exchange_;
  std::vector<int16_t> samples_;
  double seconds_ = 0;
  std::unique_ptr<AudioEncoder> encoder_;
};

// An encoder may be sending from a thread of its own, so the model's notes wait here for a safe moment.
class DeferredNotes final : public Monitor {
 public:
  explicit DeferredNotes(const HttpExchange& exchange) : exchange_(exchange) {}
  bool cancelled() const override { return exchange_.cancelled(); }
  void note(std::string_view message) override { notes_.emplace_back(message); }

  std::vector<std::string> warnings(const SpeakReport& report) const {
    std::vector<std::string> all = report.warnings();
    all.insert(all.end(), notes_.begin(), notes_.end());
    return all;
  }

 private:
  const HttpExchange& exchange_;
  std::vector<std::string> notes_;
};

bool has_lost_words(const SpeakReport& report) {
  // An emoji may come with a combining mark.
  const auto is_letter_or_digit = [](char32_t each) { return is_word_character(each) && !is_combining_mark(each); };
  return !report.cut_off.empty() || std::ranges::any_of(report.unsaid, is_letter_or_digit);
}

}  // namespace

void answer_speech(Service& service, HttpExchange& exchange) {
  SpeechRequest request = read_request(exchange, service.limits.text_characters);
  const SpeechModel& model = choose_model(request, service.models);
  SpeakOptions options = parse_speak_options(request, model, exchange);

  SpeechSender sender(request, model.sample_rate, exchange);
  DeferredNotes monitor(exchange);
  // A stream of audio has only its headers to warn in.
  SpeakReport report;
  options.before_audio = [&](const SpeakReport& so_far) {
    report = so_far;
    for (const std::string& warning : monitor.warnings(report)) exchange.note(warning);
  };
  FairSemaphore::Permit permit(service.synthesis);
  // The permit is released after each piece, so that neither a long text nor a slow reader holds up the others.
  const auto deliver = [&](std::string_view pcm) {
    if (!sender.add(pcm)) return;
    permit.release();
    sender.flush();
    permit.acquire(monitor);
  };
  permit.acquire(monitor);
  try {
    report = model.speak(request.input, options, {.append = deliver}, monitor);
  } catch (const NothingToSay& error) {
    // Silence must not pass for words.
    if (has_lost_words(report)) throw HttpError::invalid("input", error.what());
    exchange.note(fmt("The answer is silence, since {}.", error.what()));
    sender.add(std::string(std::lround(kSilenceSeconds * model.sample_rate) * sizeof(int16_t), '\0'));
  } catch (const BrokenMarkup& error) {
    throw HttpError::invalid("input", error.what());
  }
  permit.release();
  service.metrics.count_audio(model.id, sender.seconds());
  sender.finish(monitor.warnings(report), service.warnings);
}

}  // namespace voxport
