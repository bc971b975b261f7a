#include "base/os/arm_features.h"

#if defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace voxport {

ArmFeatures arm_features() {
#if defined(__aarch64__) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    size_t size = sizeof(value);
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  return {.dotprod = has("hw.optional.arm.FEAT_DotProd"), .i8mm = has("hw.optional.arm.FEAT_I8MM")};
#elif defined(__aarch64__)
  constexpr unsigned kI8mm = 1U << 13U;  // HWCAP2_I8MM, which glibc 2.28 does not name.
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0, .i8mm = (getauxval(AT_HWCAP2) & kI8mm) != 0};
#else
  return {};
#endif
}

}  // namespace voxport
