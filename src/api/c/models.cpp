// The C API's functions that need no loaded model: finding, caching, inspecting, exporting and verifying.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/options.h"
#include "api/c/results.h"
#include "api/json.h"
#include "api/task.h"
#include "base/files/text_file.h"

using namespace voxport;
using namespace voxport::c;

voxport_status voxport_locate(const voxport_model* model, const voxport_run_options* run,
                              const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    required(json, "json");
    const RunOptions options = options_of(run);
    const ModelSource source = locate_to_run(model_request(model), options, call);
    return to_json(source, task_of(source), options);
  });
}

voxport_status voxport_inspect(const voxport_model* model, const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    required(json, "json");
    return to_json(inspect_model(model_request(model), call));
  });
}

voxport_status voxport_models_list(const char* cache_dir, char** json) {
  return run_for_text(nullptr, json, [&](ApiCall&) {
    required(json, "json");
    return to_json(cached_models({.cache_dir = text_of(cache_dir)}));
  });
}

voxport_status voxport_models_pull(const voxport_model* model, const voxport_callbacks* callbacks, char** folder) {
  return run_for_text(callbacks, folder,
                      [&](ApiCall& call) { return pull_model(model_request(model), call).string(); });
}

voxport_status voxport_models_remove(const voxport_model* model, uint64_t* freed_bytes) {
  clear(freed_bytes);
  return run_call(nullptr, [&](ApiCall&) {
    const uint64_t freed = remove_model(model_request(model));
    if (freed_bytes != nullptr) *freed_bytes = freed;
  });
}

voxport_status voxport_export(const voxport_model* model, const char* folder, const voxport_export_options* options,
                              const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    const fs::path bundle = required_path(folder, "folder");
    export_model(model_request(model), bundle, options_of(options), call);
    return read_text(bundle / kManifestName);
  });
}

voxport_status voxport_verify(const voxport_model* model, const voxport_run_options* run,
                              const voxport_verify_options* options, const voxport_callbacks* callbacks, char** json) {
  clear(json);
  return run_call(callbacks, [&](ApiCall& call) {
    const Verification verification = verify_model(model_request(model), options_of(run), options_of(options), call);
    call.settle();
    hand_over_text(to_json(verification), json);
    verification.require_passed();
  });
}
