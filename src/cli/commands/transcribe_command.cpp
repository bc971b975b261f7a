// `voxport transcribe`.
#include "api/speech_to_text.h"
#include "cli/commands/commands.h"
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
    recordings_.declare_lists(flags);
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    recordings_.run("transcribe", transcribe_job_options().read(with_hotwords_read(options_)), console,
                    [&](TranscribeJob& job) { SpeechToText(model_.request(), run, console).run(job, console); });
  }

 private:
  RecordingFlags recordings_;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace voxport
