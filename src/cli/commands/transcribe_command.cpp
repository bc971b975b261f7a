// `voxport transcribe`.
#include "api/speech_to_text.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"

namespace voxport {
namespace {

class Transcribe final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("FILE", "", paths_.inputs, "Audio or video files, folders, lists or manifests, or - for standard input")
        .many();
    flags.text("-o,--output", "PATH", paths_.output, "A file; for several inputs, a folder");
    model_.declare_name(flags, kDefaultRecognitionModel);
    // The formats say whether words are timed.
    flags.options(transcribe_job_options(), options_, {"word_times"});
    flags.list("--list", "FILE", paths_.lists, "A list of paths or a manifest of any name, or -").heading("Many files");
    flags.text("--failed-list", "FILE", failed_list_, "Write the paths that failed here").heading("Many files");
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const TranscribeJobOptions options = transcribe_job_options().read(with_hotwords_read(options_));
    refuse_to_replace_recording(failed_list_, "failed_list");
    if (paths_.inputs.empty() && paths_.lists.empty()) {
      fail_usage("name a FILE to transcribe; see voxport transcribe --help");
    }
    TranscribeJob job(paths_, options, console);
    if (job.has_recordings()) SpeechToText(model_.request(), run, console).run(job);

    const std::vector<std::string>& failed = job.report().failed;
    if (job.report().inputs > 1 && !failed.empty()) {
      console.note(fmt("{} of {} recordings failed:\n  {}", failed.size(), job.report().inputs, join(failed, "\n  ")));
    }
    if (!failed_list_.empty()) write_file(failed_list_, failed.empty() ? "" : join(failed, "\n") + '\n');
  }

 private:
  TranscribeJobPaths paths_;
  std::string failed_list_;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace voxport
