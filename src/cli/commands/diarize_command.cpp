// `voxport diarize`.
#include "api/speaker_labels.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/recording_flags.h"

namespace voxport {
namespace {

class Diarize final : public Command {
 public:
  void declare(Flags& flags) override {
    const OptionRows& table = transcribe_job_options();
    recordings_.declare_paths(flags);
    Option format = *table.find("format");
    format.choices = {"rttm", "json", "jsonl"};
    format.help = "Any of " + join(format.choices, ",");
    format.default_in_words = "as the output's name ends, else rttm";
    flags.option(format, options_);
    flags.options(speaker_options(), options_, {"diarize"});
    flags.options(audio_options(), options_);
    for (const char* name : {"max_seconds", "shard", "overwrite"}) flags.option(*table.find(name), options_);
    recordings_.declare_lists(flags);
    model_.declare_run(flags, "workers");
    model_.declare_source(flags, {"base", "vocoder", "language"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const TranscribeJobOptions options = transcribe_job_options().read(options_, {.is_only_turns = true});
    model_.name = options.transcribe.speakers.model;
    recordings_.run("diarize", options, console,
                    [&](TranscribeJob& job) { SpeakerLabels(model_.request(), run, console).run(job); });
  }

 private:
  RecordingFlags recordings_;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> diarize_command() { return std::make_unique<Diarize>(); }

}  // namespace voxport
