#include "engine/onnxruntime/api.h"

#include "base/error.h"
#include "base/os/installation.h"
#include "base/os/system.h"

namespace voxport::ort {
namespace {

// Official builds report usage unless told not to. This runs as we are loaded, since the environment must not change
// while another thread reads it.
[[gnu::constructor]] void disable_telemetry() { set_environment_default("ORT_DISABLE_TELEMETRY", "1"); }

const OrtApi& open_api() {
  const std::string library =
      environment("VOXPORT_ONNXRUNTIME")
          .value_or(installed_file(VOXPORT_ONNXRUNTIME_NAME).value_or(VOXPORT_ONNXRUNTIME_NAME));
  void* entry = with_context("cannot open ONNX Runtime (VOXPORT_ONNXRUNTIME can name its library)",
                             [&] { return load_symbol(library, "OrtGetApiBase"); });
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  require(api != nullptr, "{} is ONNX Runtime {}, but 1.{} or newer is needed", library, base->GetVersionString(),
          ORT_API_VERSION);
  return *api;
}

}  // namespace

const OrtApi& api() {
  static const OrtApi& opened = open_api();
  return opened;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, api().ReleaseStatus);
  fail("ONNX Runtime: {}", trim(api().GetErrorMessage(status)));
}

}  // namespace voxport::ort
