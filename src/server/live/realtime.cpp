#include "server/live/realtime.h"

#include <algorithm>
#include <cmath>

#include "pipeline/transcribe/transcript_format.h"
#include "server/events/realtime_event.h"
#include "server/live/joined_text.h"
#include "server/live/served_session.h"

namespace voxport {
namespace {

constexpr std::string_view kItemEvent = "conversation.item.input_audio_transcription.";
// A client that never commits gets its item when the text is this long, which is about 20 hours of speech.
constexpr size_t kMostItemBytes = 1'000'000;
constexpr size_t kMostItemWarnings = 1000;
constexpr size_t kMostWaitingItems = 100;

// One transcript: an utterance, or without turn detection all those up to a commit.
struct RealtimeItem {
  std::string id;
  double start = 0;
  double end = 0;
  std::deque<int64_t> utterances;  // Of the live session, that have not ended.
  bool is_committed = false;
  JoinedText text;
  std::vector<std::string> languages;
  std::vector<Warning> warnings;
};

class RealtimeSession {
 public:
  RealtimeSession(Service& service, WebSocket& socket, std::string_view id, const RecognitionModel& model)
      : service_(service), socket_(socket), id_(id), session_(service, model, hints_of(settings_)) {
    settings_.transcription.model = model.id;
  }

  void run() {
    send_settings("session.created", /*flat=*/false);
    while (!socket_.is_server_stopping()) {
      if (const std::optional<std::string> message = socket_.receive(session_.patience())) answer(*message);
      session_->wait({});
      report();
    }
    if (open_item() != nullptr) commit();
    drain();
    socket_.close(WebSocket::Closing::going_away);
  }

  void fail_all() {
    const EventJson error = error_object({500, "server_error", ""});
    for (const RealtimeItem& item : items_) send_about(item, "failed", {{"error", error}});
    send("error", {{"error", error}});
    socket_.close(WebSocket::Closing::failed);
  }

 private:
  static LiveHints hints_of(const RealtimeSettings& settings) {
    const auto& [model, language, languages, prompt, keywords] = settings.transcription;
    LiveHints hints{language.empty() && languages.size() == 1 ? languages[0] : language, prompt, keywords};
    if (!settings.turn_detection) return hints;
    hints.pause = settings.turn_detection->pause_seconds();
    hints.threshold = static_cast<float>(settings.turn_detection->threshold);
    return hints;
  }

  std::string new_id(std::string_view kind) { return fmt("{}_{}_{}", kind, id_, ++ids_); }

  void send(std::string_view type, EventJson fields = EventJson::object()) {
    fields.update({{"type", type}, {"event_id", new_id("event")}});
    socket_.send(event_text(fields));
  }

  void send_about(const RealtimeItem& item, std::string_view type, EventJson fields) {
    fields.update({{"item_id", item.id}, {"content_index", 0}});
    send(fmt("{}{}", kItemEvent, type), std::move(fields));
  }

  void send_settings(std::string_view type, bool flat) {
    EventJson session = settings_json(settings_, flat);
    session["id"] = "sess_" + id_;
    send(type, {{"session", std::move(session)}});
  }

  void answer(std::string_view message) {
    EventJson their_id;
    try {
      const EventJson json = parse_event_json(message);
      if (const EventField id = EventField(&json)["event_id"]) their_id = id.text();
      obey(read_realtime_event(json, settings_));
    } catch (const HttpError& error) {
      EventJson object = error_object(error);
      object["event_id"] = their_id;
      send("error", {{"error", std::move(object)}});
    }
  }

  void obey(const RealtimeEvent& event) {
    switch (event.type) {
      case RealtimeEvent::Type::update:
        update(event.settings);
        return send_settings("session.updated", /*flat=*/false);
      case RealtimeEvent::Type::flat_update:
        update(event.settings);
        return send_settings("transcription_session.updated", /*flat=*/true);
      case RealtimeEvent::Type::append:
        return append(event.audio);
      case RealtimeEvent::Type::commit:
        return commit();
      case RealtimeEvent::Type::clear:
        return clear();
    }
  }

  // What was said under the old settings is finished under them.
  void update(RealtimeSettings settings) {
    const RecognitionModel& model = service_.models.for_recognition(settings.transcription.model);
    if (settings.transcription.model.empty()) settings.transcription.model = model.id;
    if (settings.transcription != settings_.transcription || settings.turn_detection != settings_.turn_detection) {
      ServedSession next(service_, model, hints_of(settings));
      drain();
      session_ = std::move(next);
      origin_ = clock_;
      for (RealtimeItem& item : items_) item.text.renumber();
    }
    settings_ = std::move(settings);
  }

  void append(std::string_view audio) {
    for (; !audio.empty(); report()) {
      clock_ += session_.push_some(audio, settings_.format);
      socket_.keep_alive();
    }
  }

  void commit() {
    if (clock_ <= buffer_start_ && open_item() == nullptr)
      throw HttpError(400, "input_audio_buffer_commit_empty", "there is no audio to commit");
    const std::string before = last_committed_;
    session_->end_utterance();
    report();
    // With turn detection, that has committed the speech, if there was any.
    if (last_committed_ == before) commit_item(clock_);
    buffer_start_ = clock_;
    for (report(); items_.size() > kMostWaitingItems; report()) wait_a_moment();
  }

  void clear() {
    session_->discard_utterance();
    if (open_item() != nullptr) items_.pop_back();
    buffer_start_ = clock_;
    send("input_audio_buffer.cleared");
  }

  void drain() {
    session_->end_utterance();
    for (report(); !session_->is_idle(); report()) wait_a_moment();
  }

  void wait_a_moment() {
    session_->wait(LiveSession::kMoment);
    socket_.keep_alive();
  }

  RealtimeItem* open_item() { return items_.empty() || items_.back().is_committed ? nullptr : &items_.back(); }

  RealtimeItem& open_item_from(double start) {
    if (open_item() == nullptr) items_.push_back({new_id("item"), start});
    return items_.back();
  }

  void commit_item(double end) {
    RealtimeItem& item = open_item_from(buffer_start_);
    item.is_committed = true;
    item.end = buffer_start_ = std::max(end, item.start);
    send("input_audio_buffer.committed",
         {{"item_id", item.id},
          {"previous_item_id", last_committed_.empty() ? EventJson() : EventJson(last_committed_)}});
    last_committed_ = item.id;
  }

  void report() {
    for (const LiveEvent& event : session_->take_events()) {
      if (event.kind == LiveEvent::Kind::speech_started) start_speech(event);
      if (event.kind == LiveEvent::Kind::speech_stopped) stop_speech(event);
      // One that was cleared has no item.
      const auto item = std::ranges::find_if(
          items_, [&](const RealtimeItem& each) { return std::ranges::count(each.utterances, event.utterance) > 0; });
      if (item == items_.end()) continue;
      if (event.kind == LiveEvent::Kind::words) add_words(*item, event);
      if (event.kind == LiveEvent::Kind::warning) add_warning(*item, event.segment);
      if (event.kind == LiveEvent::Kind::utterance) std::erase(item->utterances, event.utterance);
    }
    for (; !items_.empty() && items_.front().is_committed && items_.front().utterances.empty(); items_.pop_front())
      complete(items_.front());
  }

  void start_speech(const LiveEvent& event) {
    const auto& detection = settings_.turn_detection;
    const double start = detection ? origin_ + event.segment.start - (detection->prefix_padding_ms / 1000) : 0;
    RealtimeItem& item = open_item_from(std::max(start, buffer_start_));
    item.utterances.push_back(event.utterance);
    if (detection)
      send("input_audio_buffer.speech_started", {{"item_id", item.id}, {"audio_start_ms", milliseconds(item.start)}});
  }

  void stop_speech(const LiveEvent& event) {
    const RealtimeItem* item = open_item();
    if (item == nullptr) return;
    if (!settings_.turn_detection) return item->text.text().size() > kMostItemBytes ? commit_item(clock_) : void();
    // As OpenAI's does, it has the pause that ended it.
    const double end = std::min(origin_ + event.segment.end + settings_.turn_detection->pause_seconds(), clock_);
    send("input_audio_buffer.speech_stopped", {{"item_id", item->id}, {"audio_end_ms", milliseconds(end)}});
    commit_item(end);
  }

  void add_words(RealtimeItem& item, const LiveEvent& event) {
    const std::string delta = item.text.add(event);
    if (!delta.empty()) send_about(item, "delta", {{"delta", delta}});
    if (settings_.tentative)
      send(kTentativeEvent, {{"item_id", item.id}, {"text", item.text.continuation(event, event.tentative)}});
    const std::string& language = event.segment.language;
    if (!delta.empty() && !language.empty() && std::ranges::count(item.languages, language) == 0)
      item.languages.push_back(language);
  }

  void add_warning(RealtimeItem& item, const Segment& missed) const {
    if (item.warnings.size() < kMostItemWarnings)
      item.warnings.push_back({origin_ + missed.start, origin_ + missed.end, "this speech gave no words"});
  }

  void complete(const RealtimeItem& item) {
    EventJson languages = EventJson::array();
    for (const std::string& code : item.languages) languages.push_back({{"code", code}});
    send_about(item, "completed",
               {{"transcript", item.text.text()},
                {"languages", std::move(languages)},
                {"warnings", json_of(item.warnings)},
                {"usage", {{"type", "duration"}, {"seconds", rounded(item.end - item.start)}}}});
  }

  Service& service_;
  WebSocket& socket_;
  std::string id_;
  int64_t ids_ = 0;
  RealtimeSettings settings_;
  ServedSession session_;
  std::deque<RealtimeItem> items_;  // Only the last may be uncommitted.
  std::string last_committed_;
  // In seconds of all the audio that was sent: its end, where the uncommitted part starts, and where `session_` does.
  double clock_ = 0;
  double buffer_start_ = 0;
  double origin_ = 0;
};

}  // namespace

void answer_realtime(Service& service, HttpExchange& exchange) {
  if (const std::string intent = exchange.query("intent"); !intent.empty() && intent != "transcription")
    throw HttpError::invalid("intent", "intent must be transcription, as this server holds no conversations");
  // Clients that know only conversations name such a model here, and the transcriber in their settings.
  const std::string name = exchange.query("model");
  const bool is_conversational = name.starts_with("gpt-") && name.find("realtime") != std::string::npos;
  const RecognitionModel& model = service.models.for_recognition(is_conversational ? "" : name);
  const Slots::Slot slot = service.sessions.take();
  if (!slot) throw_busy(exchange, service.sessions.why_full());

  const std::unique_ptr<WebSocket> socket = exchange.upgrade("realtime", kMostRealtimeMessageBytes);
  const std::string id = new_request_id();
  RealtimeSession session(service, *socket, std::string_view(id).substr(id.find('_') + 1, 16), model);
  try {
    session.run();
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error != nullptr && error->kind() == ErrorKind::cancelled) return;
    failure_of([&] { session.fail_all(); });
    throw;
  }
}

}  // namespace voxport
