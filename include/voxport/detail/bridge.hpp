// Between the values of types.hpp and the C structs. Not for use outside voxport.hpp.
#pragma once

#include <exception>
#include <memory>
#include <utility>

#include "voxport/types.hpp"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): C++17 cannot, with an inline one.
namespace voxport {
inline namespace v1 {
namespace detail {

inline void check(voxport_status status) {
  if (status != VOXPORT_OK) throw Error(status, voxport_last_error());
}

template <class T>
struct Result {
  Result() = default;
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;
  ~Result() { voxport_free(static_cast<void*>(value)); }

  T* value = nullptr;
};

inline std::vector<std::string> value_of(const char* const* list) {
  std::vector<std::string> strings;
  for (; *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

// The results of an earlier library end before the fields that came later.
inline Segment value_of(const voxport_segment& s) {
  Segment segment{s.text, s.start, s.end, {}, s.language, s.emotion, s.event, static_cast<int>(s.channel)};
  if (s.size > offsetof(voxport_segment, track)) segment.track = static_cast<int>(s.track);
  if (s.size > offsetof(voxport_segment, speaker)) segment.speaker = s.speaker;
  for (size_t i = 0; i < s.word_count; ++i) {
    const voxport_word& word = *s.words[i];
    const bool estimated = word.size > offsetof(voxport_word, estimated) && word.estimated != 0;
    segment.words.push_back({word.text, word.start, word.end, word.confidence, estimated});
  }
  return segment;
}

inline Transcript value_of(const voxport_transcript& t) {
  Transcript transcript{t.name, t.text, t.language, t.duration};
  for (size_t i = 0; i < t.segment_count; ++i) transcript.segments.push_back(value_of(*t.segments[i]));
  for (size_t i = 0; t.size > offsetof(voxport_transcript, warning_count) && i < t.warning_count; ++i) {
    const voxport_warning& warning = *t.warnings[i];
    transcript.warnings.push_back({warning.message, warning.start, warning.end});
  }
  for (size_t i = 0; t.size > offsetof(voxport_transcript, turn_count) && i < t.turn_count; ++i) {
    const voxport_turn& turn = *t.turns[i];
    transcript.turns.push_back(
        {turn.speaker, turn.start, turn.end, static_cast<int>(turn.channel), static_cast<int>(turn.track)});
  }
  return transcript;
}

inline std::vector<LiveEvent> value_of(const voxport_live_event* const* list) {
  std::vector<LiveEvent> events;
  for (; *list != nullptr; ++list) {
    const voxport_live_event& e = **list;
    events.push_back({e.type, e.utterance, value_of(*e.segment), e.tentative});
  }
  return events;
}

inline Speech value_of(const voxport_speech& s) {
  return {std::string(static_cast<const char*>(s.bytes), s.byte_count), value_of(s.warnings), s.skipped != 0};
}

inline Outcome value_of(const voxport_outcome& o) {
  return {static_cast<voxport_status>(o.status), o.error, o.transcript ? value_of(*o.transcript) : Transcript(),
          o.speech ? value_of(*o.speech) : Speech()};
}

// Turns values into C arguments, which last as long as it and the values do.
class Arguments {
 public:
  template <class T>
  const T* keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  const char* operator()(const std::string& text) const {
    if (text.find('\0') != std::string::npos) throw Error(VOXPORT_USAGE, "a string has a null character in it");
    return text.c_str();
  }

  template <class T>
  const T* operator()(const std::optional<T>& value) const {
    return value ? &*value : nullptr;
  }

  template <class T>
  auto operator()(const std::vector<T>& values) {
    std::vector<decltype((*this)(values[0]))> list;
    list.reserve(values.size() + 1);
    for (const T& value : values) list.push_back((*this)(value));
    list.push_back(nullptr);
    return keep(std::move(list))->data();
  }

  // Null for none, which an earlier library then takes for a field that is not set.
  const char* const* named(const std::vector<std::string>& options) {
    return options.empty() ? nullptr : (*this)(options);
  }

  const voxport_model* operator()(const Model& m) {
    Arguments& c = *this;
    return make<voxport_model>(c(m.name), c(m.base), c(m.vocoder), c(m.revision), c(m.token), c(m.cache_dir), m.offline,
                               m.force_download, named(m.by_name));
  }

  const voxport_run_options* operator()(const RunOptions& o) {
    Arguments& c = *this;
    return make<voxport_run_options>(c(o.precision), c(o.engine), c(o.device), c(o.engine_options), o.threads,
                                     o.workers, o.group_size, static_cast<int>(o.compilation), named(o.by_name));
  }

  const voxport_export_options* operator()(const ExportOptions& o) {
    Arguments& c = *this;
    return make<voxport_export_options>(c(o.format), c(o.precision), c(o.layout), c(o.max_drift), c(o.calibration),
                                        c(o.plan), o.window_seconds, o.opset, o.group_size, o.threads, !o.verify,
                                        o.overwrite, named(o.by_name));
  }

  const voxport_verify_options* operator()(const VerifyOptions& o) {
    Arguments& c = *this;
    return make<voxport_verify_options>(c(o.against), c(o.audio), c(o.texts), c(o.expected), c(o.max_drift),
                                        c(o.report), named(o.by_name));
  }

  const voxport_transcribe_options* operator()(const TranscribeOptions& o) {
    Arguments& c = *this;
    return make<voxport_transcribe_options>(c(o.language), c(o.prompt), c(o.hotwords), c(o.temperature), o.max_seconds,
                                            o.beam_size, o.word_times, o.translate, o.itn, !o.vad, o.stream_only,
                                            !o.timestamps, named(o.by_name), o.diarize, o.num_speakers, o.min_speakers,
                                            o.max_speakers, named(o.known_speakers), c(o.diarization_model));
  }

  const voxport_subtitle_options* operator()(const SubtitleOptions& o) {
    return make<voxport_subtitle_options>(o.line_width, o.cue_lines, o.cue_seconds, named(o.by_name));
  }

  const voxport_speak_options* operator()(const SpeakOptions& o) {
    Arguments& c = *this;
    return make<voxport_speak_options>(
        c(o.format), c(o.voice), c(o.voice_file), c(o.language), c(o.lexicon), o.speed, o.seed, o.skip_if_done,
        o.streaming_text, c(o.instruction), c(o.voice_text), c(o.temperature), c(o.top_k), c(o.top_p),
        c(o.repetition_penalty), c(o.subtalker_temperature), c(o.subtalker_top_k), c(o.subtalker_top_p),
        c(o.max_frames), c(o.threshold), c(o.min_length_ratio), c(o.max_length_ratio), named(o.by_name));
  }

  const voxport_word* operator()(const Word& w) {
    return make<voxport_word>((*this)(w.text), w.start, w.end, w.confidence, w.estimated);
  }

  const voxport_segment* operator()(const Segment& s) {
    Arguments& c = *this;
    return make<voxport_segment>(c(s.text), s.start, s.end, c(s.words), s.words.size(), c(s.language), c(s.emotion),
                                 c(s.event), s.channel, s.track, c(s.speaker));
  }

  const voxport_turn* operator()(const Turn& t) {
    return make<voxport_turn>((*this)(t.speaker), t.start, t.end, t.channel, t.track);
  }

  const voxport_warning* operator()(const TranscriptWarning& w) {
    return make<voxport_warning>((*this)(w.message), w.start, w.end);
  }

  const voxport_transcript* operator()(const Transcript& t) {
    Arguments& c = *this;
    return make<voxport_transcript>(c(t.name), c(t.text), c(t.language), t.duration, c(t.segments), t.segments.size(),
                                    c(t.warnings), t.warnings.size(), c(t.turns), t.turns.size());
  }

  voxport_recording view(const Recording& r) const {
    const Arguments& c = *this;
    return {sizeof(voxport_recording),
            c(r.path),
            c(r.descriptor),
            r.bytes,
            r.samples,
            r.count,
            r.sample_rate,
            r.channels,
            r.channel,
            r.offset,
            r.duration,
            c(r.name),
            c(r.language),
            r.track};
  }

 private:
  template <class T, class... Fields>
  const T* make(Fields... fields) {
    return keep(T{sizeof(T), fields...});
  }

  std::vector<std::shared_ptr<const void>> kept_;
};

// One call of the library: its arguments, its callbacks, and what they throw.
class Call : public Arguments {
 public:
  Call() = default;
  explicit Call(const Callbacks& callbacks) : user_(&callbacks) {}

  const voxport_callbacks* callbacks() {
    return keep(voxport_callbacks{sizeof(voxport_callbacks), this, user_->cancelled ? poll : nullptr,
                                  user_->progress ? progress : nullptr, user_->note ? note : nullptr,
                                  user_->segment ? segment : nullptr, user_->audio ? audio : nullptr, finished});
  }

  void check(voxport_status status) const {
    if (thrown_) std::rethrow_exception(thrown_);
    detail::check(status);
  }

  // For a function whose result is a string.
  template <class Function, class... Given>
  std::string text(Function function, Given... arguments) const {
    Result<char> result;
    check(function(arguments..., &result.value));
    return result.value;
  }

  std::vector<Outcome> take_outcomes() { return std::move(outcomes_); }

 private:
  template <class Function>
  static int guard(void* user, const Function& function) {
    Call& call = *static_cast<Call*>(user);
    try {
      function(call);
      return call.cancelled_ ? 1 : 0;
    } catch (...) {
      call.thrown_ = std::current_exception();
      // A thread that is being ended unwinds with no exception to keep, and must go on doing so.
      if (!call.thrown_) throw;
      return 1;
    }
  }

  static int poll(void* user) {
    return guard(user, [](Call& c) { c.cancelled_ = c.user_->cancelled(); });
  }
  static int progress(void* user, const char* task, double done, double total, const char* unit) {
    return guard(user, [&](Call& c) { c.user_->progress(task, done, total, unit); });
  }
  static int note(void* user, const char* message) {
    return guard(user, [&](Call& c) { c.user_->note(message); });
  }
  static int segment(void* user, size_t index, const voxport_segment* given) {
    return guard(user, [&](Call& c) { c.user_->segment(index, value_of(*given)); });
  }
  static int audio(void* user, size_t index, const void* bytes, size_t count) {
    return guard(user, [&](Call& c) { c.user_->audio(index, {static_cast<const char*>(bytes), count}); });
  }
  static int finished(void* user, size_t index, const voxport_outcome* outcome) {
    return guard(user, [&](Call& c) {
      c.user_->finished ? c.user_->finished(index, value_of(*outcome)) : c.outcomes_.push_back(value_of(*outcome));
    });
  }

  const Callbacks* user_ = nullptr;
  std::vector<Outcome> outcomes_;
  std::exception_ptr thrown_;
  bool cancelled_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace voxport
