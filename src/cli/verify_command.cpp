// `voxport verify`.
#include <nlohmann/json.hpp>

#include "api/conversion.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

Json number_or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json json_of(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& [file, place, problem] : findings)
    list.push_back({{"file", file}, {"place", place}, {"problem", problem}});
  return list;
}

Json json_of(const std::vector<Comparison>& comparisons, Precision precision) {
  Json list = Json::array();
  for (const Comparison& each : comparisons) {
    const auto measured = [&](double number) { return each.defect.empty() ? Json(number) : Json(); };
    list.push_back({{"name", each.name},
                    {"passed", each.excess(precision).empty()},
                    {"max_difference", measured(each.max_difference)},
                    {"largest_value", each.largest_value},
                    {"snr_db", measured(each.snr_db())},
                    {"decisions", each.decisions},
                    {"agreement", number_or_null(each.agreement())}});
  }
  return list;
}

Json json_of(const SampleResult& sample, bool speaks) {
  if (speaks) {
    return {{"name", sample.name},
            {"fp32_seconds", sample.reference_seconds},
            {"seconds", sample.seconds},
            {"snr_db", number_or_null(sample.snr_db)}};
  }
  return {{"name", sample.name},
          {"fp32_text", sample.reference_text},
          {"text", sample.text},
          {"words", sample.edits.reference_length},
          {"word_differences", sample.edits.errors()}};
}

Json json_of(const VariantResult& variant, bool speaks) {
  Json graphs = Json::array();
  for (const GraphResult& graph : variant.graphs) {
    graphs.push_back({{"name", graph.name},
                      {"file", graph.file},
                      {"precision", name_of(graph.precision)},
                      {"weights_compared", graph.weights_compared},
                      {"outputs", json_of(graph.outputs, graph.precision)},
                      {"expected", json_of(graph.expected, graph.precision)},
                      {"layers", json_of(graph.layers, graph.precision)}});
  }
  Json samples = Json::array();
  for (const SampleResult& sample : variant.samples) samples.push_back(json_of(sample, speaks));
  return {{"precision", name_of(variant.precision)},
          {"drift", variant.drift()},
          {"bytes", variant.bytes},
          {"fp32_bytes", variant.fp32_bytes},
          {"compute_seconds", variant.compute_seconds},
          {"fp32_compute_seconds", variant.fp32_compute_seconds},
          {"graphs", std::move(graphs)},
          {"samples", std::move(samples)}};
}

std::string json_report(const Verification& verification) {
  Json variants = Json::array();
  for (const VariantResult& variant : verification.variants) variants.push_back(json_of(variant, verification.speaks));
  const Json json = {{"passed", verification.passed()},        {"family", verification.manifest.family},
                     {"format", verification.manifest.format}, {"faults", json_of(verification.faults)},
                     {"notes", json_of(verification.notes)},   {"precisions", std::move(variants)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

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
    flags.text("--against", "MODEL", against_, "The bundle's checkpoint [where its manifest says]");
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
                          .expected = expected_,
                          .layers = !report_.empty()};
    if (max_drift_) options.max_drift = parse_drift(*max_drift_);
    if (fs::is_directory(report_)) fail_usage("--report names a file, and {} is a folder", report_);
    if (!report_.empty() && !fs::exists(report_)) require_writable_folder(fs::absolute(report_).parent_path());

    const Verification verification = verify_model(model_, against_, options, console);
    if (!report_.empty()) write_file(report_, html_report(verification));
    console.print(json_ ? json_report(verification) : text_report(verification));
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
