// `voxport align`.
#include "api/speech_to_text.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "pipeline/jobs/input_files.h"

namespace voxport {
namespace {

class Align final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("AUDIO", "", audio_, "An audio or video file, or - for standard input").required();
    flags.text("TEXT", "", paths_.aligned_text, "What is said in it: text, a script, subtitles or a transcript, or -")
        .required();
    flags.text("-o,--output", "PATH", paths_.output, "A file or a folder");
    model_.declare_name(flags, kDefaultRecognitionModel);
    Option format = *transcribe_job_options().find("format");
    format.default_in_words = "as the output's name ends, else srt";
    flags.option(format, options_);
    flags.options(transcribe_job_options(), options_, {"format", "word_times", "translate", "shard"});
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder", "language"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const std::string& file = paths_.aligned_text;
    if (audio_ == kStandardStream && file == kStandardStream) fail_usage("standard input can be read only once");
    if (is_recording(file)) fail_usage("{} is a recording; give the AUDIO first, and then the TEXT", file);
    const std::string content = read_text_input(file, kMostAlignedBytes);
    const std::vector<GivenPassage> text = with_context(file, [&] { return parse_given_text(content); });

    paths_.inputs = {audio_};
    TranscribeJobOptions options = transcribe_job_options().read(with_hotwords_read(options_));
    // Text without times would be of no use.
    const bool names_its_format = fs::path(paths_.output).has_extension() &&
                                  !writes_to_folder(paths_.output, /*many=*/false, /*names_a_format=*/false);
    if (options.formats.empty() && !names_its_format) options.formats = {TranscriptFormat::srt};
    TranscribeJob job(paths_, options, console);
    if (job.has_recordings()) SpeechToText(model_.request_for(options_), run, console).align(job, text, console);
  }

 private:
  std::string audio_;
  TranscribeJobPaths paths_;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> align_command() { return std::make_unique<Align>(); }

}  // namespace voxport
