#include "server/live/wyoming.h"

#include "base/utf8.h"
#include "server/live/joined_text.h"
#include "server/live/served_session.h"
#include "server/live/wyoming_info.h"
#include "text/spoken/document.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// Between two events, unless audio is being sent. A streamed text waits for the language model that writes it.
constexpr double kWyomingPatienceSeconds = 600;

// A voice assistant's client has its own idea of when its user has finished, so a pause need not end the context.
constexpr double kWyomingPause = 1;

struct WyomingListening {
  Slots::Slot slot;
  ServedSession session;
  JoinedText text;
  std::string language;
  Stopwatch watch;
};

struct WyomingSpeaking {
  WyomingVoice voice;
  bool is_whole = false;  // It is spoken only at its end, as SSML must be.
  std::string unspoken;
  size_t characters = 0;
  bool has_started = false;
  Stopwatch watch;
};

class WyomingConnection {
 public:
  WyomingConnection(Service& service, ByteStream& stream, Monitor& log)
      : service_(service), stream_(stream), log_(log) {}

  void run() {
    constexpr std::chrono::milliseconds kLook(100);
    const ListenerState& listener = stream_.listener();
    uint64_t times_full = listener.times_full;
    // From the last whole event, or from the start of the next, so that a client cannot trickle for ever.
    for (Stopwatch silence;;) {
      const std::optional<std::string_view> bytes = stream_.read(listening_ ? listening_->session.patience() : kLook);
      if (!bytes) return;
      if (!bytes->empty() && reader_.is_between_events()) silence = {};
      reader_.add(*bytes);
      while (const std::optional<WyomingEvent> event = reader_.next()) {
        answer(*event);
        silence = {};
        times_full = listener.times_full;
      }
      report();
      const bool is_amid = listening_ || !reader_.is_between_events();
      const bool is_pressed = listener.stopping || listener.times_full != times_full;
      if (is_pressed && !is_amid && !speaking_) return;
      if (silence.seconds() > (is_amid || is_pressed ? service_.limits.idle_seconds : kWyomingPatienceSeconds))
        throw HttpError(408, "request_timeout", "no event came in time");
    }
  }

  void refuse(const HttpError& error) {
    note(listening_ ? "transcribe" : (speaking_ ? "synthesize" : "event"), error.status, 0, error.log_message());
    failure_of([&] { send({"error", {{"text", error.public_message()}, {"code", error.code}}}); });
  }

 private:
  void send(const WyomingEvent& event) { stream_.write(event.bytes()); }

  void note(std::string_view job, int status, double seconds, std::string_view reason = {}) {
    service_.metrics.count_request(fmt("wyoming/{}", job), status, seconds);
    log_.note(trim(fmt("{} wyoming {} {} {:.3f}s {}", stream_.client_address(), job, status, seconds, reason)));
  }

  // The protocol asks that other events be passed over.
  void answer(const WyomingEvent& event) {
    if (event.type == "describe") send(wyoming_info(service_.models));
    if (event.type == "ping") send({"pong", {{"text", event["text"] ? EventJson(event["text"].text()) : EventJson()}}});
    if (event.type == "transcribe") request_ = {event.type, event.data};
    if (event.type == "audio-start") start_listening();
    if (event.type == "audio-chunk") listen(event);
    if (event.type == "audio-stop") stop_listening();
    if (event.type == "synthesize-start") start_speaking(event);
    if (event.type == "synthesize-chunk" && speaking_) add_text(*speaking_, event);
    if (event.type == "synthesize-stop") {
      stop_speaking();
      send({"synthesize-stopped"});
    }
    // Amid a streamed text, it is the same text again, for servers that take no stream.
    if (event.type == "synthesize" && !speaking_) {
      add_text(start_speaking(event, /*is_whole=*/true), event);
      stop_speaking();
    }
  }

  WyomingListening& start_listening() {
    listening_.reset();
    Slots::Slot slot = service_.sessions.take();
    if (!slot) throw HttpError(429, "busy", service_.sessions.why_full());
    LiveHints hints{.language = std::string(request_["language"].text()), .pause = kWyomingPause};
    for (const char* list : {"transcript_names", "transcript_terms"})
      std::ranges::move(request_[list].texts(), std::back_inserter(hints.keywords));
    listening_.emplace(std::move(slot), ServedSession(service_, wyoming_recognizer(service_.models, request_), hints));
    send({"transcript-start"});
    return *listening_;
  }

  void listen(const WyomingEvent& chunk) {
    const WireFormat format = chunk.audio_format();
    ServedSession& session = (listening_ ? *listening_ : start_listening()).session;
    for (std::string_view audio = chunk.payload; !audio.empty(); report()) session.push_some(audio, format);
    if (session->seconds() > service_.limits.audio_seconds)
      throw HttpError(400, "audio_too_long",
                      fmt("the audio is longer than the limit of {} s", service_.limits.audio_seconds));
  }

  void stop_listening() {
    WyomingListening& listening = listening_ ? *listening_ : start_listening();
    for (listening.session->end_utterance(); !listening.session->is_idle(); report()) {
      stream_.throw_if_cancelled();
      listening.session->wait(LiveSession::kMoment);
    }
    report();
    WyomingEvent transcript{"transcript", {{"text", listening.text.text()}}};
    if (!listening.language.empty()) transcript.data["language"] = listening.language;
    if (request_["context"]) transcript.data["context"] = request_.data["context"];
    send(transcript);
    send({"transcript-stop"});
    note("transcribe", 200, listening.watch.seconds());
    listening_.reset();
    request_ = {};
  }

  void report() {
    if (!listening_) return;
    listening_->session->wait({});
    for (const LiveEvent& event : listening_->session->take_events()) {
      if (event.kind != LiveEvent::Kind::words || event.segment.text.empty()) continue;
      if (listening_->language.empty()) listening_->language = event.segment.language;
      send({"transcript-chunk", {{"text", listening_->text.add(event)}}});
    }
  }

  WyomingSpeaking& start_speaking(const WyomingEvent& event, bool is_whole = false) {
    return speaking_.emplace(wyoming_voice(service_.models, event["voice"]),
                             is_whole || event["text_format"].text() == "ssml");
  }

  // Speaks all but the last sentence, which may go on.
  void add_text(WyomingSpeaking& speaking, const WyomingEvent& event) {
    const std::string_view text = event["text"].text(WyomingReader::kMostJsonBytes);
    speaking.characters += to_code_points(text).size();
    if (std::cmp_greater(speaking.characters, service_.limits.text_characters))
      event["text"].refuse(fmt("may have {} characters", service_.limits.text_characters));
    std::string& unspoken = speaking.unspoken += text;
    if (speaking.is_whole || trim(unspoken).starts_with('<')) return;
    const std::vector<std::string_view> sentences = split_sentences(unspoken);
    // A text without sentences is cut too, or each chunk would search all of it again.
    constexpr size_t kLongestSentenceBytes = 2000;
    size_t last = sentences.size() < 2 ? 0 : sentences.back().data() - unspoken.data();
    if (unspoken.size() - last > kLongestSentenceBytes) last = unspoken.size();
    if (last == 0) return;
    speak(speaking, unspoken.substr(0, last));
    unspoken.erase(0, last);
  }

  void speak(WyomingSpeaking& speaking, const std::string& text) {
    const SpeechModel& model = *speaking.voice.model;
    const EventJson format{{"rate", model.sample_rate}, {"width", 2}, {"channels", 1}};
    const Slots::Slot slot = service_.requests.take();
    if (!slot) throw HttpError(429, "busy", service_.requests.why_full());
    if (!std::exchange(speaking.has_started, true)) send({"audio-start", format});
    FairSemaphore::Permit permit(service_.synthesis);
    const auto deliver = [&](std::string_view pcm) {
      // Small devices play each chunk from a small buffer.
      constexpr size_t kChunkBytes = 4096;
      permit.release();
      service_.metrics.count_audio(model.id, static_cast<double>(pcm.size()) / 2 / model.sample_rate);
      for (size_t at = 0; at < pcm.size(); at += kChunkBytes)
        send({"audio-chunk", format, std::string(pcm.substr(at, kChunkBytes))});
      permit.acquire(stream_);
    };
    permit.acquire(stream_);
    try {
      if (!trim(text).empty()) model.speak(text, speaking.voice.options, {.append = deliver}, stream_);
    } catch (const NothingToSay&) {
      return;  // An answer may be only an emoji, or end in one.
    } catch (const BrokenMarkup& error) {
      throw HttpError::invalid("text", error.what());
    }
  }

  void stop_speaking() {
    if (!speaking_) return;
    speak(*speaking_, speaking_->unspoken);
    send({"audio-stop"});
    note("synthesize", 200, speaking_->watch.seconds());
    speaking_.reset();
  }

  Service& service_;
  ByteStream& stream_;
  Monitor& log_;
  WyomingReader reader_;
  WyomingEvent request_;  // The `transcribe` that came before the audio.
  std::optional<WyomingListening> listening_;
  std::optional<WyomingSpeaking> speaking_;
};

}  // namespace

void serve_wyoming(Service& service, ByteStream& stream, Monitor& log) {
  WyomingConnection connection(service, stream, log);
  try {
    connection.run();
  } catch (const std::exception&) {
    connection.refuse(current_http_error());
  }
}

}  // namespace voxport
