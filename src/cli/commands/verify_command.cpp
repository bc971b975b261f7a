// `voxport verify`.
#include "api/conversion.h"
#include "api/json.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

std::string text_report(const Verification& verification) {
  std::string text;
  for (const VariantResult& variant : verification.variants) {
    text += fmt("{}\n{}{}\n", name_of(variant.precision), text_table(outputs_table(variant)),
                text_table(summary_table(variant)));
  }
  for (const Finding& note : verification.notes) text += printable(fmt("Note: {}\n", note.text()));
  for (const Finding& fault : verification.faults) text += printable(fmt("Fault: {}\n", fault.text()));
  return text + (verification.passed() ? "Passed.\n" : "Failed.\n");
}

class Verify final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("BUNDLE", "", model_.name, "A bundle, or a checkpoint or hub id for its tuned build").required();
    flags.text("--against", "MODEL", against_, "The bundle's checkpoint [the one that it was exported from]");
    flags.list("--audio", "FILE|DIR", audio_, "Recordings to compare on [a built-in sample]").many();
    flags.list("--text", "TEXT", texts_, "For a model that speaks; may be repeated [built in]");
    flags.path("--expected", "FILE.npz", expected_,
               "Inputs and outputs from the makers' code, named as the graphs' are");
    flags.text("--max-drift", "PERCENT", max_drift_, "Fail if more of the words than this differ from fp32's");
    flags.path("--report", "FILE.html", report_, "Write a page with the error by layer, the plan and the transcripts");
    flags.toggle("--json", json_, "Print JSON");
    run_.declare(flags);
    declare_vocoder(flags, model_);
    declare_source(flags, model_);
  }

  void run(Console& console) override {
    const RunOptions run = run_.options();
    VerifyOptions options{.precision = run.precision,
                          .engine = run.engine,
                          .audio = {audio_.begin(), audio_.end()},
                          .texts = texts_,
                          .expected = expected_};
    if (max_drift_) options.max_drift = parse_drift(*max_drift_);
    const Verification verification = verify_model(model_, against_, options, report_, console);
    console.print(json_ ? to_json(verification) : text_report(verification));
    verification.require_passed();
  }

 private:
  ModelRequest model_;
  RunFlags run_;
  std::string against_;
  std::vector<std::string> audio_;
  std::vector<std::string> texts_;
  fs::path expected_;
  fs::path report_;
  std::optional<std::string> max_drift_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace voxport
