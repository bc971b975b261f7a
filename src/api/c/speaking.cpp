// The C API's functions that take a speaker.
#include <set>

#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/results.h"
#include "base/files/text_file.h"

using namespace voxport;
using namespace voxport::c;

namespace {

SpeakOptions speak_options(const voxport_speak_options& given) {
  const CodeOptions codes{.first = {optional_of(given.temperature), optional_of(given.top_k), optional_of(given.top_p)},
                          .others = {optional_of(given.subtalker_temperature), optional_of(given.subtalker_top_k),
                                     optional_of(given.subtalker_top_p)},
                          .repetition_penalty = optional_of(given.repetition_penalty),
                          .max_frames = optional_of(given.max_frames),
                          .streaming_text = given.streaming_text != 0};
  SpeakOptions options{.synthesis = {.voice = text_of(given.voice),
                                     .voice_file = text_of(given.voice_file),
                                     .language = parse_language(text_of(given.language)),
                                     .speed = unless_zero(given.speed).value_or(1),
                                     .threshold = optional_of(given.threshold),
                                     .min_length_ratio = optional_of(given.min_length_ratio),
                                     .max_length_ratio = optional_of(given.max_length_ratio),
                                     .instruction = text_of(given.instruction),
                                     .voice_text = text_of(given.voice_text),
                                     .codes = codes},
                       .seed = given.seed};
  if (!options.synthesis.voice.empty() && !options.synthesis.voice_file.empty()) {
    fail_usage("give either voice or voice_file, not both");
  }
  if (!text_of(given.format).empty()) set_speech_format(options, given.format);
  if (!text_of(given.lexicon).empty()) options.lexicon = Lexicon::read(given.lexicon);
  return options;
}

std::string spoken_text(const char* given) {
  try {
    std::string text = decode_text(given);
    check_text(text);
    return text;
  } catch (const Error& error) {
    throw BadInput(error.what());
  }
}

// The texts of one call, which are all checked before the first is spoken.
class Reading {
 public:
  Reading(voxport_speaker* speaker, const char* const* texts, const char* const* paths, size_t count,
          const voxport_speak_options* options)
      : model_(model_of<TextToSpeech>(speaker)),
        texts_(count == 0 ? texts : required(texts, "texts")),
        paths_(paths),
        given_(read_struct(options, "voxport_speak_options")),
        options_(speak_options(given_)) {
    model_->check(options_);
    std::set<fs::path> taken;
    for (size_t index = 0; index < count; ++index) {
      required(texts[index], "text");
      if (paths == nullptr) continue;
      const fs::path path = required_path(paths[index], "path");
      if (!taken.insert(path.lexically_normal()).second) fail_usage("two texts would be written to {}", path);
      refuse_to_replace_inputs(path);
      choose_format(path);
    }
  }

  voxport_speech* speak(size_t index, Call& call, Results& results) {
    const std::string text = spoken_text(texts_[index]);
    std::string bytes;
    SpeakReport report;
    if (paths_ != nullptr) {
      choose_format(paths_[index]);
      report = model_->speak(text, options_, SpeechFile{paths_[index], given_.skip_if_done != 0}, call);
    } else if (call.wants_audio()) {
      report = model_->speak(text, options_, ByteSink{.append = [&](std::string_view more) { call.send(index, more); }},
                             call);
    } else {
      const ByteSink memory{
          .append = [&](std::string_view more) { bytes += more; },
          .overwrite = [&](uint64_t at, std::string_view with) { bytes.replace(at, with.size(), with); }};
      report = model_->speak(text, options_, memory, call);
    }
    for (const std::string& warning : report.warnings()) call.note(warning);
    return results.speech(std::move(bytes), report);
  }

 private:
  void refuse_to_replace_inputs(const fs::path& path) const {
    std::error_code absent;
    for (const char* input : {given_.voice_file, given_.lexicon}) {
      if (fs::equivalent(path, text_of(input), absent)) fail_usage("the output {} is also an input", path);
    }
  }

  void choose_format(const fs::path& path) {
    if (!text_of(given_.format).empty()) return;
    set_speech_format(options_, path.has_extension() ? path.extension().string().substr(1) : "wav");
  }

  std::shared_ptr<const TextToSpeech> model_;
  const char* const* texts_;
  const char* const* paths_;
  voxport_speak_options given_;
  SpeakOptions options_;
};

}  // namespace

voxport_status voxport_speaker_sample_rate(voxport_speaker* speaker, int* sample_rate) {
  clear(sample_rate);
  return run_call(
      nullptr, [&](Call&) { *required(sample_rate, "sample_rate") = model_of<TextToSpeech>(speaker)->sample_rate(); });
}

voxport_status voxport_speaker_voices(voxport_speaker* speaker, char*** voices) {
  clear(voices);
  return run_call(nullptr, [&](Call&) {
    required(voices, "voices");
    Results results;
    *voices = results.hand_over(results.list(model_of<TextToSpeech>(speaker)->voices()));
  });
}

voxport_status voxport_speak(voxport_speaker* speaker, const char* text, const char* path,
                             const voxport_speak_options* options, const voxport_callbacks* callbacks,
                             voxport_speech** speech) {
  clear(speech);
  return run_call(callbacks, [&](Call& call) {
    if (path == nullptr && !call.wants_audio() && speech == nullptr) {
      fail_usage("the audio has nowhere to go: give a path, an audio callback or a place for the speech");
    }
    Results results;
    voxport_speech* spoken =
        Reading(speaker, &text, path == nullptr ? nullptr : &path, 1, options).speak(0, call, results);
    call.settle();
    if (speech != nullptr) *speech = results.hand_over(spoken);
  });
}

voxport_status voxport_speak_batch(voxport_speaker* speaker, const char* const* texts, const char* const* paths,
                                   size_t count, const voxport_speak_options* options,
                                   const voxport_callbacks* callbacks) {
  return run_call(callbacks, [&](Call& call) {
    Reading reading(speaker, texts, paths, count, options);
    for (size_t index = 0; index < count; ++index) {
      call.throw_if_cancelled();
      Results results;
      voxport_outcome outcome{.size = sizeof outcome, .error = ""};
      try {
        outcome.speech = reading.speak(index, call, results);
      } catch (const std::runtime_error& failure) {
        outcome.status = status_of(failure);
        if (outcome.status == VOXPORT_USAGE) throw;
        outcome.error = results.text(failure.what());
      }
      call.send(index, outcome);
    }
  });
}

voxport_status voxport_save_voice(voxport_speaker* speaker, const char* path, const voxport_speak_options* options,
                                  const voxport_callbacks* callbacks) {
  return run_call(callbacks, [&](Call& call) {
    const auto model = model_of<TextToSpeech>(speaker);
    const fs::path file = required_path(path, "path");
    const SpeakOptions voice = speak_options(read_struct(options, "voxport_speak_options"));
    model->check(voice);
    model->save_voice(voice, file, call);
  });
}
