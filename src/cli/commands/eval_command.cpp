// `voxport eval`.
#include <algorithm>

#include "api/speech_to_text.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

class Eval final : public Command {
 public:
  void declare(Flags& flags) override {
    flags
        .text("MANIFEST", "", manifest_,
              "JSON, CSV or TSV with audio_filepath, and text or rttm_filepath; or RTTM files")
        .required();
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_name(flags, kDefaultRecognitionModel);
    flags.options(transcribe_options(), options_, {"word_times", "diarize"});
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder", "language"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const TranscribeOptions options = transcribe_options().read(with_hotwords_read(options_));
    if (const auto labelled = read_labelled_recordings(manifest_, console); !labelled.empty()) {
      const ModelRequest request{.name = options.speakers.model, .hub = model_.request().hub};
      return report(SpeakerLabels(request, run, console).evaluate(labelled, options, console), console);
    }
    const std::vector<ManifestItem> items = read_manifest(manifest_, console);
    std::error_code unreadable;
    require(std::ranges::any_of(items, [&](const ManifestItem& item) { return fs::exists(item.file, unreadable); }),
            "none of the recordings in {} exists; the first would be {}", manifest_, items[0].file);

    report(SpeechToText(model_.request_for(options_), run, console).evaluate(items, options, console), console);
  }

 private:
  void report(const auto& evaluation, Console& console) const {
    for (const auto& item : evaluation.items) {
      if (!item.error.empty()) console.error(item.error);
    }
    console.print(json_ ? to_json(evaluation) : evaluation_report(evaluation));
  }

  std::string manifest_;
  bool json_ = false;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace voxport
