// `voxport export`.
#include "api/conversion.h"
#include "base/files/text_file.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

Option without_default(Option option) {
  option.defaults.clear();
  return option;
}

class Export final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("MODEL", "", model_.name, "A short name, a hub id, a checkpoint or an OpenVINO bundle").required();
    flags.text("-o,--output", "DIR", output_, "The folder to write into").required();
    flags.option(without_default(*export_options().find("to")), options_).required();
    flags.options(export_options(), options_, {"to"});
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_source(flags);
  }

  void run(Console& console) override {
    const ExportOptions options = export_options().read(options_);
    const fs::path folder = output_;
    const Manifest manifest = export_model(model_.request(), folder, options, console);
    console.print(json_ ? read_text(folder / kManifestName) : export_report(manifest, folder));
  }

 private:
  ModelFlags model_;
  std::string output_;
  NamedOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<Export>(); }

}  // namespace voxport
