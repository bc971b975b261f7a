// libvoxport for C++17: values, RAII and exceptions over voxport.h, which explains the fields and gives the rules.
//
//   const voxport::Transcriber model({"whisper-base"});
//   const voxport::Transcript transcript = model.transcribe(voxport::Recording::file("talk.mp3"));
//   std::cout << transcript.format("srt");
//
// A failure throws voxport::Error. What a callback throws stops the call, which then throws it on.
#pragma once

#include "voxport/detail/bridge.hpp"
#include "voxport/types.hpp"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): C++17 cannot, with an inline one.
namespace voxport {
inline namespace v1 {

inline std::string library_version() { return voxport_version(); }

// Those that return a string return JSON, but for models_pull, which returns the folder.

inline std::string describe_options() { return detail::Call().text(voxport_describe_options); }

inline std::string locate(const Model& model, const RunOptions& run = {}, const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  return c.text(voxport_locate, c(model), c(run), c.callbacks());
}

inline std::string inspect(const Model& model, const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  return c.text(voxport_inspect, c(model), c.callbacks());
}

inline std::string models_list(const std::string& cache_dir = {}) {
  detail::Call c;
  return c.text(voxport_models_list, c(cache_dir));
}

inline std::string models_pull(const Model& model, const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  return c.text(voxport_models_pull, c(model), c.callbacks());
}

// Returns the bytes freed.
inline uint64_t models_remove(const Model& model) {
  detail::Call c;
  uint64_t freed = 0;
  c.check(voxport_models_remove(c(model), &freed));
  return freed;
}

inline std::string export_bundle(const Model& model, const std::string& folder, const ExportOptions& options = {},
                                 const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  return c.text(voxport_export, c(model), c(folder), c(options), c.callbacks());
}

// A model that fails its checks is a result, not an exception.
inline Verification verify(const Model& model, const RunOptions& run = {}, const VerifyOptions& options = {},
                           const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  detail::Result<char> json;
  const voxport_status status = voxport_verify(c(model), c(run), c(options), c.callbacks(), &json.value);
  if (json.value == nullptr) c.check(status);
  return {status == VOXPORT_OK, status == VOXPORT_OK ? "" : voxport_last_error(), json.value};
}

inline std::string list_recordings(const std::string& path) {
  detail::Call c;
  return c.text(voxport_list_recordings, c(path));
}

inline std::vector<std::string> read_hotwords(const std::string& file_or_words) {
  detail::Call c;
  detail::Result<char*> hotwords;
  c.check(voxport_read_hotwords(c(file_or_words), &hotwords.value));
  return detail::value_of(hotwords.value);
}

inline Output output_state(const std::string& path) {
  detail::Call c;
  int state = 0;
  c.check(voxport_output_state(c(path), &state));
  return static_cast<Output>(state);
}

inline void write_output(const std::string& path, std::string_view bytes) {
  detail::Call c;
  c.check(voxport_write_output(c(path), bytes.data(), bytes.size()));
}

// Only the turns. `model` is the diarization model.
inline Transcript diarize(const Recording& recording, const TranscribeOptions& options = {}, const Model& model = {},
                          const RunOptions& run = {}, const Callbacks& callbacks = {}) {
  detail::Call c(callbacks);
  detail::Result<voxport_transcript> transcript;
  c.check(voxport_diarize(c(model), c(run), c.keep(c.view(recording)), c(options), c.callbacks(), &transcript.value));
  return detail::value_of(*transcript.value);
}

inline std::string Transcript::format(const std::string& format_name, const SubtitleOptions& options) const {
  detail::Call c;
  return c.text(voxport_format_transcript, c(*this), c(format_name), c(options));
}

// Several threads may use one at once.
class Transcriber {
 public:
  explicit Transcriber(const Model& model = {}, const RunOptions& run = {}, const Callbacks& callbacks = {}) {
    detail::Call c(callbacks);
    voxport_transcriber* loaded = nullptr;
    c.check(voxport_transcriber_load(c(model), c(run), c.callbacks(), &loaded));
    handle_.reset(loaded);
  }

  Transcript transcribe(const Recording& recording, const TranscribeOptions& options = {},
                        const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    detail::Result<voxport_transcript> transcript;
    c.check(voxport_transcribe(get(), c.keep(c.view(recording)), c(options), c.callbacks(), &transcript.value));
    return detail::value_of(*transcript.value);
  }

  // Results go to `callbacks.finished` if that is set, and are returned otherwise.
  std::vector<Outcome> transcribe_batch(const std::vector<Recording>& recordings, const TranscribeOptions& options = {},
                                        const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    std::vector<voxport_recording> views;
    views.reserve(recordings.size());
    for (const Recording& recording : recordings) views.push_back(c.view(recording));
    c.check(voxport_transcribe_batch(get(), views.data(), views.size(), c(options), c.callbacks()));
    return c.take_outcomes();
  }

  Transcript align(const Recording& recording, const std::string& text, const TranscribeOptions& options = {},
                   const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    detail::Result<voxport_transcript> transcript;
    c.check(voxport_align(get(), c.keep(c.view(recording)), c(text), c(options), c.callbacks(), &transcript.value));
    return detail::value_of(*transcript.value);
  }

  // Throws for options that this model cannot honour.
  void check(const TranscribeOptions& options) const { transcribe_batch({}, options); }

  // Returns JSON.
  std::string transcribe_to_folder(const std::vector<std::string>& inputs, const std::string& folder,
                                   const TranscribeOptions& options = {}, const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    return c.text(voxport_transcribe_to_folder, get(), c(inputs), c(folder), c(options), c.callbacks());
  }

  // Returns JSON.
  std::string evaluate(const std::string& manifest, const TranscribeOptions& options = {},
                       const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    return c.text(voxport_evaluate, get(), c(manifest), c(options), c.callbacks());
  }

  void compile() const { detail::check(voxport_transcriber_compile(get())); }
  void release() const { detail::check(voxport_transcriber_release(get())); }
  voxport_transcriber* get() const { return handle_.get(); }

 private:
  std::unique_ptr<voxport_transcriber, void (*)(voxport_transcriber*)> handle_{nullptr, voxport_transcriber_free};
};

// Words while they are spoken. Each call returns the events since the last, and it takes one call at a time.
class LiveSession {
 public:
  LiveSession(const Transcriber& transcriber, int sample_rate, const TranscribeOptions& options = {}) {
    detail::Arguments c;
    voxport_live* opened = nullptr;
    detail::check(voxport_live_open(transcriber.get(), sample_rate, c(options), &opened));
    handle_.reset(opened);
  }

  std::vector<LiveEvent> push(const float* samples, size_t count, const Callbacks& callbacks = {}) const {
    return events_of(voxport_live_push, callbacks, samples, count);
  }
  std::vector<LiveEvent> wait(double seconds, const Callbacks& callbacks = {}) const {
    return events_of(voxport_live_wait, callbacks, seconds);
  }
  std::vector<LiveEvent> finish(const Callbacks& callbacks = {}) const {
    return events_of(voxport_live_finish, callbacks);
  }

  voxport_live* get() const { return handle_.get(); }

 private:
  template <class Function, class... Given>
  std::vector<LiveEvent> events_of(Function function, const Callbacks& callbacks, Given... given) const {
    detail::Call c(callbacks);
    detail::Result<voxport_live_event*> events;
    c.check(function(get(), given..., c.callbacks(), &events.value));
    return detail::value_of(events.value);
  }

  std::unique_ptr<voxport_live, void (*)(voxport_live*)> handle_{nullptr, voxport_live_free};
};

// Several threads may use one at once.
class Speaker {
 public:
  explicit Speaker(const Model& model = {}, const RunOptions& run = {}, const Callbacks& callbacks = {}) {
    detail::Call c(callbacks);
    voxport_speaker* loaded = nullptr;
    c.check(voxport_speaker_load(c(model), c(run), c.callbacks(), &loaded));
    handle_.reset(loaded);
  }

  // The audio goes to `callbacks.audio` if that is set, and into the result otherwise.
  Speech speak(const std::string& text, const SpeakOptions& options = {}, const Callbacks& callbacks = {}) const {
    return say(text, nullptr, options, callbacks);
  }

  Speech speak_to_file(const std::string& text, const std::string& path, const SpeakOptions& options = {},
                       const Callbacks& callbacks = {}) const {
    return say(text, &path, options, callbacks);
  }

  // `paths` is empty, or has one for each text. Results are as in a batch of recordings.
  std::vector<Outcome> speak_batch(const std::vector<std::string>& texts, const std::vector<std::string>& paths = {},
                                   const SpeakOptions& options = {}, const Callbacks& callbacks = {}) const {
    if (!paths.empty() && paths.size() != texts.size()) throw Error(VOXPORT_USAGE, "give one path for each text");
    detail::Call c(callbacks);
    c.check(voxport_speak_batch(get(), c(texts), paths.empty() ? nullptr : c(paths), texts.size(), c(options),
                                c.callbacks()));
    return c.take_outcomes();
  }

  // Returns JSON.
  std::string speak_to_folder(const std::vector<std::string>& inputs, const std::string& folder,
                              const SpeakOptions& options = {}, const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    return c.text(voxport_speak_to_folder, get(), c(inputs), c(folder), c(options), c.callbacks());
  }

  // Throws for options that this model cannot honour.
  void check(const SpeakOptions& options) const { speak_batch({}, {}, options); }

  void save_voice(const std::string& path, const SpeakOptions& options, const Callbacks& callbacks = {}) const {
    detail::Call c(callbacks);
    c.check(voxport_save_voice(get(), c(path), c(options), c.callbacks()));
  }

  int sample_rate() const {
    int rate = 0;
    detail::check(voxport_speaker_sample_rate(get(), &rate));
    return rate;
  }

  std::vector<std::string> voices() const {
    detail::Result<char*> names;
    detail::check(voxport_speaker_voices(get(), &names.value));
    return detail::value_of(names.value);
  }

  void compile() const { detail::check(voxport_speaker_compile(get())); }
  void release() const { detail::check(voxport_speaker_release(get())); }
  voxport_speaker* get() const { return handle_.get(); }

 private:
  Speech say(const std::string& text, const std::string* path, const SpeakOptions& options,
             const Callbacks& callbacks) const {
    detail::Call c(callbacks);
    detail::Result<voxport_speech> speech;
    c.check(voxport_speak(get(), c(text), path ? c(*path) : nullptr, c(options), c.callbacks(), &speech.value));
    return detail::value_of(*speech.value);
  }

  std::unique_ptr<voxport_speaker, void (*)(voxport_speaker*)> handle_{nullptr, voxport_speaker_free};
};

}  // namespace v1
}  // namespace voxport
