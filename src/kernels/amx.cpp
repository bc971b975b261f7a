#include "kernels/amx.h"

#include <hwy/targets.h>

#include <mutex>

#include "base/os/system.h"

namespace voxport::kernels {

void request_amx() {
  static std::once_flag asked;
  std::call_once(asked, [] {
    if (!voxport::request_amx() && (hwy::SupportedTargets() & HWY_AVX3_SPR) != 0) hwy::DisableTargets(HWY_AVX3_SPR);
  });
}

}  // namespace voxport::kernels
