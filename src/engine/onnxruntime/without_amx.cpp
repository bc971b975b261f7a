#include "engine/onnxruntime/without_amx.h"

#include "engine/onnxruntime/api.h"

namespace voxport::ort {
namespace {

constexpr int kLastFaultyApi = 25;
// AMX's tiles alone are as large.
constexpr size_t kSmallStackBytes = 8192;

}  // namespace

WithoutAmx::WithoutAmx() : memory_(kSmallStackBytes) {
  stack_t small{};
  small.ss_sp = memory_.data();
  small.ss_size = memory_.size();
  installed_ = ORT_API_VERSION <= kLastFaultyApi && sigaltstack(&small, &earlier_) == 0;
}

WithoutAmx::~WithoutAmx() {
  if (installed_) sigaltstack(&earlier_, nullptr);
}

}  // namespace voxport::ort
