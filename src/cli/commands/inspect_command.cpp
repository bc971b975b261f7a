// `voxport inspect`.
#include "api/conversion.h"
#include "api/json.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

class Inspect final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("MODEL", "", model_.name, kModelHelp).required();
    flags.toggle("--tensors", tensors_, "List every tensor");
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_source(flags, {"vocoder"});
  }

  void run(Console& console) override {
    const Inspection inspection = inspect_model(model_.request(), console);
    console.print(json_ ? to_json(inspection) : inspection_report(inspection, tensors_));
    for (const std::string& warning : inspection.facts.warnings) {
      inspection.family.empty() ? console.error(warning) : console.note(warning);
    }
  }

 private:
  ModelFlags model_;
  bool tensors_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace voxport
