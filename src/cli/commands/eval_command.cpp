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
    flags.text("MANIFEST", "", manifest_, "JSON, CSV or TSV with audio_filepath and text").required();
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_name(flags, kDefaultRecognitionModel);
    flags.options(transcribe_options(), options_, {"word_times"});
    model_.declare_run(flags);
    model_.declare_source(flags, {"vocoder"});
  }

  void run(Console& console) override {
    const RunOptions run = model_.run_options();
    const TranscribeOptions options = transcribe_options().read(with_hotwords_read(options_));
    const std::vector<ManifestItem> items = read_manifest(manifest_, console);
    std::error_code unreadable;
    require(std::ranges::any_of(items, [&](const ManifestItem& item) { return fs::exists(item.file, unreadable); }),
            "none of the recordings in {} exists; the first would be {}", manifest_, items[0].file);

    const SpeechToText model(model_.request(), run, console);
    const Evaluation evaluation = model.evaluate(items, options, console);
    for (const EvaluatedItem& item : evaluation.items) {
      if (!item.error.empty()) console.error(item.error);
    }
    console.print(json_ ? to_json(evaluation) : evaluation_report(evaluation));
  }

 private:
  std::string manifest_;
  bool json_ = false;
  NamedOptions options_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace voxport
