// The C API's functions that take a speaker.
#include <map>
#include <set>

#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/options.h"
#include "api/c/results.h"
#include "base/files/text_file.h"
#include "base/os/file_status.h"

using namespace voxport;
using namespace voxport::c;

namespace {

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
class TextBatch {
 public:
  TextBatch(voxport_speaker* speaker, const char* const* texts, const char* const* paths, size_t count,
            const voxport_speak_options* options)
      : model_(model_of<TextToSpeech>(speaker)),
        texts_(count == 0 ? texts : required(texts, "texts")),
        paths_(paths),
        given_(named_options_of(options)) {
    SpeakCallOptions all = speak_call_options().read(given_);
    options_ = std::move(all.speak);
    skip_if_done_ = all.skip_if_done;
    model_->check(options_);
    if (count > 1 && !options_.subtitles.empty() && !has_subtitles_beside(options_))
      fail_option("subtitles", "each text gets its own captions, so give only their format, as in `subtitles=srt`");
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

  voxport_speech* speak(size_t index, ApiCall& call, Results& results) {
    const std::string text = spoken_text(texts_[index]);
    std::string bytes;
    SpeakReport report;
    if (paths_ != nullptr) {
      const fs::path path = paths_[index];
      refuse_to_replace_earlier(path);
      choose_format(path);
      report = model_->speak(text, options_, SpeechFile{path, skip_if_done_}, call);
      if (fs::is_regular_file(path)) written_.emplace(FileStatus::of(path).inode, path);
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
    for (const fs::path& input : files_named_by(options_)) {
      if (fs::equivalent(path, input, absent)) fail_usage("the output {} is also an input", path);
    }
  }

  // Through a link, or where case is ignored, two names are one file. That shows only once the file is there.
  void refuse_to_replace_earlier(const fs::path& path) const {
    std::error_code absent;
    if (!fs::is_regular_file(path, absent)) return;
    for (auto [each, end] = written_.equal_range(FileStatus::of(path).inode); each != end; ++each) {
      require(!fs::equivalent(path, each->second, absent), "{} is the same file as {}, which has an earlier text", path,
              each->second);
    }
  }

  void choose_format(const fs::path& path) {
    if (given_.contains("format")) return;
    set_speech_format(options_, path.has_extension() ? path.extension().string().substr(1) : "wav");
  }

  std::shared_ptr<const TextToSpeech> model_;
  const char* const* texts_;
  const char* const* paths_;
  NamedOptions given_;
  SpeakOptions options_;
  bool skip_if_done_;
  std::multimap<uint64_t, fs::path> written_;  // By their inodes.
};

}  // namespace

voxport_status voxport_speaker_sample_rate(voxport_speaker* speaker, int* sample_rate) {
  clear(sample_rate);
  return run_call(nullptr, [&](ApiCall&) {
    *required(sample_rate, "sample_rate") = model_of<TextToSpeech>(speaker)->sample_rate();
  });
}

voxport_status voxport_speaker_voices(voxport_speaker* speaker, char*** voices) {
  clear(voices);
  return run_call(nullptr, [&](ApiCall&) {
    required(voices, "voices");
    Results results;
    *voices = results.hand_over(results.list(model_of<TextToSpeech>(speaker)->capabilities().voices));
  });
}

voxport_status voxport_speak(voxport_speaker* speaker, const char* text, const char* path,
                             const voxport_speak_options* options, const voxport_callbacks* callbacks,
                             voxport_speech** speech) {
  clear(speech);
  return run_call(callbacks, [&](ApiCall& call) {
    if (path == nullptr && !call.wants_audio() && speech == nullptr) {
      fail_usage("the audio has nowhere to go: give a path, an audio callback or a place for the speech");
    }
    Results results;
    voxport_speech* spoken =
        TextBatch(speaker, &text, path == nullptr ? nullptr : &path, 1, options).speak(0, call, results);
    call.settle();
    if (speech != nullptr) *speech = results.hand_over(spoken);
  });
}

voxport_status voxport_speak_batch(voxport_speaker* speaker, const char* const* texts, const char* const* paths,
                                   size_t count, const voxport_speak_options* options,
                                   const voxport_callbacks* callbacks) {
  return run_call(callbacks, [&](ApiCall& call) {
    TextBatch batch(speaker, texts, paths, count, options);
    for (size_t index = 0; index < count; ++index) {
      call.throw_if_cancelled();
      Results results;
      voxport_outcome outcome{.size = sizeof outcome, .error = ""};
      try {
        outcome.speech = batch.speak(index, call, results);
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
  return run_call(callbacks, [&](ApiCall& call) {
    const auto model = model_of<TextToSpeech>(speaker);
    const fs::path file = required_path(path, "path");
    model->save_voice(speak_call_options().read(named_options_of(options)).speak, file, call);
  });
}
