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
  return {.dotprod = has("hw.optional.arm.FEAT_DotProd"),
          .i8mm = has("hw.optional.arm.FEAT_I8MM"),
          .bf16 = has("hw.optional.arm.FEAT_BF16")};
#elif defined(__aarch64__)
  // Bits of AT_HWCAP2 that glibc 2.28 does not name.
  constexpr unsigned kI8mm = 1U << 13U;
  constexpr unsigned kBf16 = 1U << 14U;
  const auto later = getauxval(AT_HWCAP2);
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (later & kI8mm) != 0,
          .bf16 = (later & kBf16) != 0};
#else
  return {};
#endif
}

}  // namespace voxport
