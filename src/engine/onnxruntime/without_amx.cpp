#include "engine/onnxruntime/without_amx.h"

#include "base/os/signals.h"
#include "engine/onnxruntime/api.h"

namespace voxport::ort {
namespace {

constexpr int kLastFaultyApi = 25;
// AMX's tiles alone are as large.
constexpr size_t kSmallStackBytes = 8192;

}  // namespace

WithoutAmx::WithoutAmx()
    : signal_stack_(ORT_API_VERSION <= kLastFaultyApi ? install_signal_stack(kSmallStackBytes) : nullptr) {}

}  // namespace voxport::ort
