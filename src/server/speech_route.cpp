#include <algorithm>
#include <cstring>
#include <utility>

#include "api/models.h"
#include "base/text_file.h"
#include "server/routes.h"
#include "server/wire.h"

namespace voxport {
namespace {

// OpenAI's, for every format. Raw samples cannot say that theirs is another.
constexpr int kSpeechRate = 24000;
constexpr size_t kMaxInstructionCharacters = 4096;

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

SpeechRequest read_request(Exchange& exchange, size_t max_characters) {
  // JSON may spell a character as two escapes.
  constexpr size_t kMaxCharacterBytes = 12;
  constexpr size_t kOtherBytes = 100'000;
  SpeechRequest request = parse_speech_request(exchange.read_body((kMaxCharacterBytes * max_characters) + kOtherBytes));
  if (request.input.empty()) throw HttpError(400, "missing_required_parameter", "input must be some text", "input");
  check_length("input", request.input, max_characters);
  check_length("instructions", request.instructions, kMaxInstructionCharacters);
  if (!audio_format(request.response_format)) {
    throw HttpError::invalid("response_format", fmt("response_format must be one of {}", join(audio_format_names())));
  }
  if (request.stream_format != "audio" && request.stream_format != "sse") {
    throw HttpError::invalid("stream_format", "stream_format must be audio or sse");
  }
  return request;
}

// Empty for the model's usual one. A voice is only ever a name from the model's list.
std::string choose_voice(const std::string& name, const SpeechModel& model) {
  const std::string wanted = ascii_lower(name);
  if (const auto found = std::ranges::find(model.voices, wanted, ascii_lower); found != model.voices.end())
    return *found;
  if (name.empty() || wanted == "default" || std::ranges::count(kOpenAiVoices, wanted) > 0) return {};
  throw HttpError::invalid("voice", fmt("{} has no voice '{}'; GET /v1/models lists its voices, and OpenAI's names "
                                        "stand for its usual one",
                                        model.id, name));
}

SpeakOptions parse_options(const SpeechRequest& request, const SpeechModel& model, Exchange& exchange) {
  SpeakOptions options{.format = AudioFormat::pcm, .seed = request.seed};
  SynthesisOptions& synthesis = options.synthesis;
  if (model.takes_instructions) {
    synthesis.instruction = request.instructions;
  } else if (!trim(request.instructions).empty()) {
    exchange.note("The model cannot follow instructions, so they were ignored.");
  }
  const auto insist = [&](const std::string& parameter, const auto& change) {
    blame(parameter, [&] {
      change();
      model.check(options);
    });
  };
  insist("voice", [&] { synthesis.voice = choose_voice(request.voice, model); });
  insist("language", [&] { synthesis.language = parse_language(request.language); });
  try {
    synthesis.speed = request.speed;
    model.check(options);
  } catch (const Error& error) {
    if (request.speed < kSlowestSpeed || request.speed > kFastestSpeed) throw HttpError::invalid("speed", error.what());
    synthesis.speed = 1;
    exchange.note("The model has only one speed, so speed was ignored.");
  }
  return options;
}

// Encodes a model's samples and sends them, as audio or as events.
class SpeechSender {
 public:
  SpeechSender(const SpeechRequest& request, int rate, Exchange& exchange)
      : format_(*audio_format(request.response_format)),
        as_events_(request.stream_format == "sse"),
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
      encoder_ =
          AudioEncoder::open(format_, rate_, {.append = [this](std::string_view bytes) { send(bytes); }}, kSpeechRate);
    }
    encoder_->write(std::exchange(samples_, {}));
  }

  void finish(std::span<const std::string> warnings) {
    flush();
    encoder_->finish();
    for (const std::string& warning : warnings) exchange_.note(warning);
    if (as_events_) {
      send_event(exchange_, speech_done_json(exchange_.notes()));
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
  int rate_;
  Exchange& exchange_;
  std::vector<int16_t> samples_;
  double seconds_ = 0;
  std::unique_ptr<AudioEncoder> encoder_;
};

// An encoder may be sending from a thread of its own, so the model's notes must not reach the exchange.
class ClientWatch final : public Monitor {
 public:
  explicit ClientWatch(const Exchange& exchange) : exchange_(exchange) {}
  bool cancelled() const override { return exchange_.cancelled(); }

 private:
  const Exchange& exchange_;
};

}  // namespace

void answer_speech(Service& service, Exchange& exchange) {
  const SpeechRequest request = read_request(exchange, service.limits.text_characters);
  const SpeechModel& model = service.models.for_speech(request.model);
  const SpeakOptions options = parse_options(request, model, exchange);

  SpeechSender sender(request, model.sample_rate, exchange);
  ClientWatch watch(exchange);
  Turns::Place place(service.speakers);
  // Each piece ends a turn, so that neither a long text nor a slow reader holds up the others.
  const auto deliver = [&](std::string_view pcm) {
    if (!sender.add(pcm)) return;
    place.leave();
    sender.flush();
    place.wait(watch);
  };
  place.wait(watch);
  try {
    const SpeakReport report = model.speak(request.input, options, {.append = deliver}, watch);
    place.leave();
    service.metrics.count_audio(model.id, sender.seconds());
    sender.finish(report.warnings());
  } catch (const NothingToSay& error) {
    throw HttpError::invalid("input", error.what());
  }
}

}  // namespace voxport
