// The C API's functions that need no loaded model: finding, caching, inspecting, exporting and verifying.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/results.h"
#include "api/json.h"
#include "api/task.h"
#include "base/files/text_file.h"

using namespace voxport;
using namespace voxport::c;

namespace {

std::vector<fs::path> paths_of(const char* const* list) {
  const std::vector<std::string> texts = list_of(list);
  return {texts.begin(), texts.end()};
}

std::optional<double> drift_of(const char* text) {
  return text_of(text).empty() ? std::nullopt : std::optional(parse_drift(text));
}

ExportOptions export_options(const voxport_export_options& given) {
  ExportOptions options{.precisions = parse_precisions(text_of(given.precision)),
                        .layout = text_of(given.layout),
                        .opset = unless_zero(given.opset),
                        .window_seconds = unless_zero(given.window_seconds),
                        .verify = given.no_verify == 0,
                        .threads = thread_count(given.threads),
                        .group_size = unless_zero(given.group_size),
                        .max_drift = drift_of(given.max_drift),
                        .calibration = paths_of(given.calibration),
                        .plan = text_of(given.plan),
                        .overwrite = given.overwrite != 0};
  if (!text_of(given.format).empty()) options.format = ascii_lower(given.format);
  return options;
}

}  // namespace

voxport_status voxport_locate(const voxport_model* model, const voxport_run_options* run,
                              const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](Call& call) {
    required(json, "json");
    const RunOptions options = run_options(run);
    const ModelSource source = locate_to_run(model_request(model), options, call);
    return to_json(source, task_of(source), options);
  });
}

voxport_status voxport_inspect(const voxport_model* model, const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](Call& call) {
    required(json, "json");
    return to_json(inspect_model(model_request(model), call));
  });
}

voxport_status voxport_models_list(const char* cache_dir, char** json) {
  return run_for_text(nullptr, json, [&](Call&) {
    required(json, "json");
    return to_json(cached_models({.cache_dir = text_of(cache_dir)}));
  });
}

voxport_status voxport_models_pull(const voxport_model* model, const voxport_callbacks* callbacks, char** folder) {
  return run_for_text(callbacks, folder, [&](Call& call) { return pull_model(model_request(model), call).string(); });
}

voxport_status voxport_models_remove(const voxport_model* model, uint64_t* freed_bytes) {
  clear(freed_bytes);
  return run_call(nullptr, [&](Call&) {
    const uint64_t freed = remove_model(model_request(model));
    if (freed_bytes != nullptr) *freed_bytes = freed;
  });
}

voxport_status voxport_export(const voxport_model* model, const char* folder, const voxport_export_options* options,
                              const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](Call& call) {
    const fs::path bundle = required_path(folder, "folder");
    export_model(model_request(model), bundle, export_options(read_struct(options, "voxport_export_options")), call);
    return read_text(bundle / kManifestName);
  });
}

voxport_status voxport_verify(const voxport_model* model, const voxport_run_options* run,
                              const voxport_verify_options* options, const voxport_callbacks* callbacks, char** json) {
  clear(json);
  return run_call(callbacks, [&](Call& call) {
    const voxport_verify_options given = read_struct(options, "voxport_verify_options");
    const RunOptions how = run_options(run);
    const VerifyOptions checks{.precision = how.precision,
                               .engine = how.engine,
                               .audio = paths_of(given.audio),
                               .texts = list_of(given.texts),
                               .expected = text_of(given.expected),
                               .max_drift = drift_of(given.max_drift)};
    const Verification verification =
        verify_model(model_request(model), text_of(given.against), checks, text_of(given.report), call);
    call.settle();
    hand_over_text(to_json(verification), json);
    verification.require_passed();
  });
}
