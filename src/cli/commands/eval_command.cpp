// `voxport eval`.
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/recognition_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

class Eval final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("MANIFEST", "", manifest_, "JSON, CSV or TSV with audio_filepath and text").required();
    flags.toggle("--json", json_, "Print JSON");
    declare_model(flags, model_, kDefaultRecognitionModel);
    recognition_.declare(flags);
    run_.declare(flags);
    run_.declare_workers(flags);
    declare_source(flags, model_);
  }

  void run(Console& console) override {
    const RunOptions run = run_.options();
    const TranscribeOptions options = recognition_.options();
    const std::vector<ManifestItem> items = read_manifest(manifest_, console);
    std::error_code unreadable;
    require(std::ranges::any_of(items, [&](const ManifestItem& item) { return fs::exists(item.file, unreadable); }),
            "none of the recordings in {} exists; the first would be {}", manifest_, items[0].file);

    const SpeechToText model(model_, run, console);
    const Evaluation evaluation = model.evaluate(items, options, console);
    for (const EvaluatedItem& item : evaluation.items) {
      if (!item.error.empty()) console.error(item.error);
    }
    console.print(json_ ? to_json(evaluation) : evaluation_report(evaluation));
  }

 private:
  std::string manifest_;
  bool json_ = false;
  ModelRequest model_;
  RecognitionFlags recognition_;
  RunFlags run_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace voxport
