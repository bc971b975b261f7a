// `voxport export`.
#include "api/conversion.h"
#include "base/files/text_file.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

class Export final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("MODEL", "", model_.name, "A short name, a hub id, a checkpoint or an OpenVINO bundle").required();
    flags.text("--to", "FORMAT", format_, "onnx, openvino or coreml").required();
    flags.text("-o,--output", "DIR", output_, "The folder to write into").required();
    flags.list("--precision", "LIST", precisions_, "Any of fp32,fp16,int8,uint8,int4 [fp32]").comma_separated();
    declare_group_size(flags, group_size_);
    flags.integer("--opset", "N", opset_, "From 13 [17]").within(INT32_MIN, INT32_MAX);
    flags.number("--window", "SECONDS", window_, "For coreml: the audio taken at once [15]");
    declare_vocoder(flags, model_);
    flags.text("--layout", "NAME", layout_, "The runtime to write for [the family's usual one]");
    flags.text("--max-drift", "PERCENT", max_drift_,
               "Raise the costliest layers until the output is this close to fp32's");
    flags.list("--calibrate", "FILE|DIR", calibration_, "The speech or text to measure that on [built in]").many();
    flags.path("--plan", "FILE", plan_, "Quantize as an earlier --max-drift chose");
    flags.toggle("--no-verify", no_verify_, "Do not check what was written");
    flags.toggle("--overwrite", overwrite_, "Replace another model's bundle, and foreign or edited files");
    declare_threads(flags, threads_);
    flags.toggle("--json", json_, "Print JSON");
    declare_source(flags, model_);
  }

  void run(Console& console) override {
    ExportOptions options{.format = ascii_lower(format_),
                          .precisions = parse_precisions(join(precisions_, ",")),
                          .layout = layout_,
                          .opset = opset_,
                          .window_seconds = window_,
                          .verify = !no_verify_,
                          .threads = static_cast<int>(threads_.value_or(0)),
                          .group_size = group_size_,
                          .calibration = {calibration_.begin(), calibration_.end()},
                          .plan = plan_,
                          .overwrite = overwrite_};
    if (max_drift_) options.max_drift = parse_drift(*max_drift_);
    const fs::path folder = output_;
    const Manifest manifest = export_model(model_, folder, options, console);
    console.print(json_ ? read_text(folder / kManifestName) : export_report(manifest, folder));
  }

 private:
  ModelRequest model_;
  std::string format_;
  std::string output_;
  std::string layout_;
  std::vector<std::string> precisions_;
  std::optional<std::string> max_drift_;
  std::vector<std::string> calibration_;
  fs::path plan_;
  std::optional<int64_t> group_size_;
  std::optional<int64_t> opset_;
  std::optional<int64_t> threads_;
  std::optional<double> window_;
  bool no_verify_ = false;
  bool overwrite_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<Export>(); }

}  // namespace voxport
