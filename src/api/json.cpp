#include "api/json.h"

#include <nlohmann/json.hpp>

#include "api/identity.h"
#include "api/language_choice.h"
#include "base/files/json_string.h"
#include "pipeline/transcribe/transcript_format.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& tree) { return json_text(tree, /*indent=*/2); }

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

Json json_of(const SampleFields& fields) {
  Json object = Json::object();
  for (const auto& field : fields) std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  return object;
}

Json json_of(const VariantResult& variant) {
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
  for (const SampleFields& sample : variant.scores.samples) samples.push_back(json_of(sample));
  return {{"precision", name_of(variant.precision)},
          {"drift", variant.drift()},
          {"bytes", variant.bytes},
          {"fp32_bytes", variant.fp32_bytes},
          {"compute_seconds", variant.compute_seconds},
          {"fp32_compute_seconds", variant.fp32_compute_seconds},
          {"graphs", std::move(graphs)},
          {"samples", std::move(samples)}};
}

Json object_of(const Facts& facts) {
  Json object = Json::object();
  for (const auto& [name, value] : facts) object[name] = value;
  return object;
}

Json bundle_json(const Manifest& bundle) {
  Json graphs = Json::array();
  for (const GraphEntry& graph : bundle.graphs) {
    graphs.push_back({{"name", graph.name},
                      {"precision", name_of(graph.precision)},
                      {"files", graph.files},
                      {"verified", !graph.differences.empty()}});
  }
  return {{"format", bundle.format},     {"layout", bundle.layout},     {"source", bundle.source},
          {"revision", bundle.revision}, {"producer", bundle.producer}, {"graphs", std::move(graphs)}};
}

}  // namespace

std::string to_json(const Verification& verification) {
  Json variants = Json::array();
  for (const VariantResult& variant : verification.variants) variants.push_back(json_of(variant));
  const Json json = {{"passed", verification.passed()},        {"family", verification.manifest.family},
                     {"format", verification.manifest.format}, {"faults", json_of(verification.faults)},
                     {"notes", json_of(verification.notes)},   {"precisions", std::move(variants)}};
  return dump(json);
}

std::string to_json(const Inspection& inspection) {
  Json tensors = Json::array();
  for (const auto& tensor : inspection.tensors) {
    tensors.push_back({{"name", tensor.name}, {"dtype", tensor.dtype}, {"shape", tensor.sizes}});
  }
  return dump({{"family", inspection.family.empty() ? Json() : Json(inspection.family)},
               {"config", object_of(inspection.facts.config)},
               {"front_end", object_of(inspection.facts.front_end)},
               {"vocabulary_size", inspection.facts.vocabulary_size},
               {"license", inspection.facts.license},
               {"credit", inspection.facts.credit},
               {"warnings", inspection.facts.warnings},
               {"bundle", inspection.bundle ? bundle_json(*inspection.bundle) : Json()},
               {"weights", inspection.weights_name},
               {"inert_globals", inspection.inert_globals},
               {"parameters", inspection.parameter_count()},
               {"tensors", std::move(tensors)}});
}

std::string to_json(std::span<const CachedModel> models) {
  Json list = Json::array();
  for (const CachedModel& model : models) {
    list.push_back({{"id", model.id},
                    {"revisions", model.revisions},
                    {"commit", model.commit},
                    {"bytes", model.bytes},
                    {"folder", model.folder.string()}});
  }
  return dump(list);
}

std::string to_json(std::span<const ManifestItem> recordings) {
  std::vector<std::string> lines;
  lines.reserve(recordings.size());
  for (const ManifestItem& item : recordings) {
    lines.push_back(fmt(R"(  {{"path": {}, "offset": {}, "duration": {}, "language": {}}})",
                        json_string(item.file.string()), item.range.offset, item.range.duration.value_or(0),
                        json_string(item.language)));
  }
  return fmt("[\n{}\n]\n", join(lines, ",\n"));
}

std::string to_json(const JobReport& report, std::span<const std::string> errors) {
  return fmt(R"({{"inputs": {}, "skipped": {}, "failed": {}, "errors": {}}})", report.inputs, report.skipped,
             json_strings(report.failed), json_strings(errors)) +
         '\n';
}

std::string to_json(const ModelSource& source, const Task& task, const RunOptions& options) {
  return fmt(R"({{"path": {}, "hub_id": {}, "revision": {}, "task": "{}", "identity": {}, )"
             R"("identity_v1": {}, "adapter_languages": {}}})",
             json_string(source.path.string()), json_string(source.hub_id), json_string(source.revision), task.name,
             json_string(run_identity(source, options)), json_string(run_identity_v1(source, options)),
             json_strings(adapters_to_choose(source.path).all)) +
         '\n';
}

}  // namespace voxport
