// `voxport speak`.

#include "api/text_to_speech.h"
#include "base/os/standard_streams.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "pipeline/speak/job.h"

namespace voxport {
namespace {

// On the command line --voice takes a file too.
NamedOptions with_voice_file(NamedOptions given) {
  const auto named = given.find("voice");
  if (named == given.end() || given.contains("voice_file")) return given;
  const fs::path voice = named->second.back();
  // The weight in a blend, as in "af_sky:0.5", is none.
  const bool has_ending = voice.has_extension() && voice.native().find_first_of(":(") == std::string::npos;
  std::error_code unreadable;
  if (voice.has_parent_path() || has_ending || fs::is_regular_file(voice, unreadable)) {
    given["voice_file"] = {voice};
    given.erase(named);
  }
  return given;
}

class Speak final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("TEXT", "", paths_.text, "What to say [standard input]");
    flags.list("--file", "PATH", paths_.inputs,
               "A text, Markdown, SSML or EPUB file, or a folder of them; may be repeated");
    flags.text("-o,--output", "PATH", paths_.output,
               "A file, or - for standard output, where the format is pcm by default; for several texts, a folder or "
               "one .m4b book");
    model_.declare_name(flags, kDefaultSynthesisModel);
    flags.options(speak_job_options(), options_, {"voice"});
    Option voice = *speak_job_options().find("voice");
    voice.placeholder = "NAME|FILE";
    voice.help += ", or what --voice-file takes";
    flags.option(voice, options_);
    flags.text("--save-voice", "FILE", saved_voice_, "Keep a cloned voice; needs no text and no -o");
    model_.declare_run(flags, "workers");
    model_.declare_source(flags, {"language"});
  }

  void run(Console& console) override {
    run_ = model_.run_options();
    const NamedOptions options = with_voice_file(options_);
    if (paths_.output.empty()) {
      if (saved_voice_.empty() || paths_.text || !paths_.inputs.empty()) {
        fail_usage("--output is required: -o FILE, or -o - for standard output");
      }
      return load(speak_job_options().read(options).speak, console);
    }
    const SpeakJob job(checked_paths(console), options, console);
    const auto to_sink = [&](const Manuscript& text, const SpeakOptions& each, const ByteSink& sink, Monitor& monitor) {
      if (each.format == AudioFormat::pcm) {
        console.note(fmt("Raw PCM: 16-bit little-endian, mono, {} Hz.", loaded_->sample_rate()));
      }
      return loaded_->speak(text, each, sink, monitor);
    };
    const auto to_file = [&](const Manuscript& text, const SpeakOptions& each, const SpeechFile& file,
                             Monitor& monitor) { return loaded_->speak(text, each, file, monitor); };
    job.run({[&](const SpeakOptions& each) { load(each, console); }, to_sink, to_file});
  }

 private:
  SpeakJobPaths checked_paths(Console& console) const {
    SpeakJobPaths paths = paths_;
    if (fs::path(saved_voice_).lexically_normal() == fs::path(paths.output).lexically_normal()) {
      fail_usage("--save-voice and -o name the same file");
    }
    if (paths.text && !paths.inputs.empty()) fail_usage("give either TEXT or --file, not both");
    if (paths.output == kStandardStream && is_terminal(StandardStream::output)) {
      fail_usage("will not write audio to a terminal; use a pipe, or -o FILE");
    }
    if (paths.text == kStandardStream) paths.text.reset();
    if (paths.inputs.empty()) paths.inputs.emplace_back(kStandardStream);
    std::error_code unreadable;
    if (paths.text && fs::path(*paths.text).has_extension() && fs::is_regular_file(*paths.text, unreadable)) {
      console.note(fmt("Saying the name '{}'; --file reads what is in that file.", *paths.text));
    }
    return paths;
  }

  void load(const SpeakOptions& options, Console& console) {
    if (loaded_) return;
    loaded_ = std::make_unique<TextToSpeech>(model_.request(), run_, console);
    saved_voice_.empty() ? loaded_->check(options) : loaded_->save_voice(options, saved_voice_, console);
  }

  SpeakJobPaths paths_;
  std::string saved_voice_;
  NamedOptions options_;
  ModelFlags model_;
  RunOptions run_;
  std::unique_ptr<TextToSpeech> loaded_;
};

}  // namespace

std::unique_ptr<Command> speak_command() { return std::make_unique<Speak>(); }

}  // namespace voxport
