// `voxport transcribe`.
#include "api/speech_to_text.h"
#include "cli/commands/commands.h"
#include "cli/live_view.h"
#include "cli/model_flags.h"
#include "cli/recording_flags.h"

namespace voxport {
namespace {

class Transcribe final : public Command {
 public:
  void declare(Flags& flags) override {
    recordings_.declare_paths(flags);
    model_.declare_name(flags, kDefaultRecognitionModel);
    // The formats say whether words are timed.
    flags.options(transcribe_job_options(), options_, {"word_times"});
    flags.toggle("--live", live_, "Show words as they are spoken; to a pipe, as JSON Lines").heading("Live input");
    flags.toggle("--mic", microphone_, "Listen to the microphone, through ffmpeg").heading("Live input");
    flags.text("--mic-device", "NAME", device_, "Another than the system's usual one").heading("Live input");
    recordings_.declare_lists(flags);
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder", "language"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const TranscribeJobOptions options = transcribe_job_options().read(with_hotwords_read(options_));
    TranscribeJobPaths& paths = recordings_.paths();
    if (microphone_ || device_) take_microphone(paths);
    if (!live_) {
      return recordings_.run("transcribe", options, console, [&](TranscribeJob& job) {
        SpeechToText(model_.request_for(options_), run, console).run(job, console);
      });
    }
    if (paths.inputs.size() > 1 || !paths.lists.empty()) fail_usage("--live takes one input");
    if (!options.formats.empty() && (paths.output.empty() || paths.output == kStandardStream))
      fail_usage("--live prints its own format; with -o FILE, it also saves the one that you choose");
    if (options.transcribe.speakers.wanted())
      fail_usage("speakers are known only at a recording's end; leave out --live");
    LiveView view(console);
    recordings_.run("transcribe", options, view, [&](TranscribeJob& job) {
      SpeechToText(model_.request_for(options_), run, console)
          .listen(job, std::bind_front(&LiveView::show, &view), console);
    });
  }

 private:
  void take_microphone(TranscribeJobPaths& paths) const {
    if (!paths.inputs.empty() || !paths.lists.empty()) fail_usage("--mic takes the place of a FILE");
    for (const Option& option : audio_options().rows()) {
      if (options_.contains(option.name)) fail_option(option.name, "`{}` is for files, not for --mic", option.name);
    }
    paths.inputs = {std::string(kStandardStream)};
    paths.microphone = device_.value_or("");
  }

  bool live_ = false;
  bool microphone_ = false;
  std::optional<std::string> device_;
  RecordingFlags recordings_;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace voxport
