// `voxport transcribe`.
#include <algorithm>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/file_plan.h"
#include "cli/model_flags.h"
#include "cli/recognition_flags.h"

namespace voxport {
namespace {

Recording recording_of(const PlannedFile& file) {
  if (file.input != kStandardStream) return Recording::from_file(file.input);
  const auto open = [](Monitor& monitor) {
    return with_context("standard input", [&] { return Recording::from_file("/dev/stdin").open(monitor); });
  };
  return {.name = std::string(kStandardStream), .open = open};
}

class Transcribe final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("FILE", "", inputs_, "Audio or video files, folders of them, or - for standard input").many().required();
    flags.text("-f,--format", "NAME", format_, "txt, json, jsonl, srt, vtt or tsv [as -o ends, else txt]");
    flags.text("-o,--output", "PATH", output_, "A file; for several inputs, a folder");
    declare_model(flags, model_, kDefaultRecognitionModel);
    recognition_.declare(flags);
    run_.declare(flags);
    declare_source(flags, model_);
  }

  void run(Console& console) override {
    const RunOptions run = run_.options();
    const TranscribeOptions options = recognition_.options();
    const TranscriptFormat format = output_format();
    const std::string& extension = transcript_format_names()[static_cast<size_t>(format)];
    const FilePlan plan = plan_files(inputs_, output_, extension, kRecordings);
    const bool stands_alone =
        format == TranscriptFormat::srt || format == TranscriptFormat::vtt || format == TranscriptFormat::tsv;
    if (stands_alone && plan.files.size() > 1 && plan.files[0].output.empty()) {
      fail_usage("several recordings cannot share one {} file; give a folder with -o", extension);
    }
    for (const std::string& error : plan.errors) console.error(error);
    if (plan.files.empty()) return;

    std::vector<Recording> recordings(plan.files.size());
    std::ranges::transform(plan.files, recordings.begin(), recording_of);
    const SpeechToText model(model_, run, console);
    model.transcribe(recordings, options, console, [&](const TranscribeResult& result) {
      if (!result.error.empty()) return console.error(result.error);
      const fs::path& output = plan.files[result.index].output;
      const std::string text = render(result.transcript, format);
      if (output.empty()) return console.print(text);
      attempt(console, [&] { write_file(output, text); });
    });
  }

 private:
  TranscriptFormat output_format() const {
    if (format_.empty()) {
      const std::string extension = fs::path(output_).extension().string();
      if (extension.empty() || writes_to_folder(inputs_, output_)) return TranscriptFormat::txt;
      return transcript_format(extension.substr(1)).value_or(TranscriptFormat::txt);
    }
    const std::optional<TranscriptFormat> format = transcript_format(format_);
    if (!format) fail_usage("unknown format \"{}\"; choose from: {}", format_, join(transcript_format_names()));
    return *format;
  }

  std::vector<std::string> inputs_;
  std::string format_;
  std::string output_;
  ModelRequest model_;
  RecognitionFlags recognition_;
  RunFlags run_;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace voxport
