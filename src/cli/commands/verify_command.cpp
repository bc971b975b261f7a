// `voxport verify`.
#include "api/conversion.h"
#include "api/json.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"
#include "cli/spelling.h"

namespace voxport {
namespace {

std::string text_report(const Verification& verification) {
  std::string text;
  for (const VariantResult& variant : verification.variants) {
    text += fmt("{}\n{}{}\n", name_of(variant.precision), text_table(outputs_table(variant)),
                text_table(summary_table(variant)));
  }
  for (const Finding& note : verification.notes) text += printable(fmt("Note: {}\n", with_flags(note.text())));
  for (const Finding& fault : verification.faults) text += printable(fmt("Fault: {}\n", with_flags(fault.text())));
  return text + (verification.passed() ? "Passed.\n" : "Failed.\n");
}

class Verify final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("BUNDLE", "", model_.name, "A bundle, or a checkpoint or hub id for its tuned build").required();
    flags.options(verify_request_options(), options_);
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_run(flags, "workers");
    model_.declare_source(flags);
  }

  void run(Console& console) override {
    const Verification verification =
        verify_model(model_.request(), model_.run_options(), verify_request_options().read(options_), console);
    console.print(json_ ? to_json(verification) : text_report(verification));
    verification.require_passed();
  }

 private:
  ModelFlags model_;
  NamedOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace voxport
