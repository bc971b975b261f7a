#include "kernels/dispatch.h"

#include "kernels/targets.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.h"
#include "base/os/arm_features.h"
#include "base/os/system.h"

namespace voxport::kernels {
namespace {

struct InstructionSet {
  std::string_view name;
  int64_t target;
};
#if HWY_ARCH_X86
constexpr auto kInstructionSets = std::to_array<InstructionSet>(
    {{"sse2", HWY_SSE2}, {"avx2", HWY_AVX2}, {"avx512", HWY_AVX3_DL}, {"amx", HWY_AVX3_SPR}});
#else
constexpr auto kInstructionSets =
    std::to_array<InstructionSet>({{"neon", HWY_NEON_WITHOUT_AES}, {"dotprod", HWY_NEON}, {"i8mm", HWY_NEON_BF16}});
#endif

// A better target has a lower bit.
int64_t allowed_targets() {
  const std::optional<std::string> cap = environment("VOXPORT_MAX_ISA");
  if (!cap) return ~int64_t{0};
  std::vector<std::string_view> names;
  for (const auto& [name, target] : kInstructionSets) {
    if (name == ascii_lower(trim(*cap))) return ~(target - 1);
    names.push_back(name);
  }
  fail_usage("VOXPORT_MAX_ISA is '{}'; on this kind of CPU it can be {}", *cap, join(names));
}

int64_t supported_targets() {
#if HWY_ARCH_ARM_A64
  // Not Highway's answer: see targets.h. Its release 1.3 also never finds HWY_NEON_BF16 on Linux.
  const ArmFeatures cpu = arm_features();
  return HWY_NEON_WITHOUT_AES | (cpu.dotprod ? HWY_NEON : 0) | (cpu.i8mm && cpu.bf16 ? HWY_NEON_BF16 : 0);
#else
  return hwy::SupportedTargets();
#endif
}

size_t index_of(int64_t target) {
  hwy::ChosenTarget chosen;
  chosen.Update(target);
  return chosen.GetIndex();
}

template <UsesAmx kAmx>
size_t best_index() {
  static const size_t index = index_of(usable_targets(kAmx).front());
  return index;
}

std::atomic<int64_t>& forced_target() {
  static std::atomic<int64_t> target = 0;
  return target;
}

}  // namespace

std::vector<int64_t> usable_targets(UsesAmx amx) {
  std::vector<int64_t> targets;
  for (int64_t left = allowed_targets() & supported_targets() & HWY_TARGETS; left != 0; left &= left - 1) {
    const int64_t target = left & -left;
    if (target != HWY_AVX3_SPR || amx == UsesAmx::no || request_amx()) targets.push_back(target);
  }
  // The rest of the program was compiled for this one too.
  if (targets.empty()) targets.push_back(HWY_STATIC_TARGET);
  return targets;
}

std::string_view instruction_set_name(int64_t target) {
  const auto found = std::ranges::find(kInstructionSets, target, &InstructionSet::target);
  return found == kInstructionSets.end() ? hwy::TargetName(target) : found->name;
}

void force_target(int64_t target) { forced_target() = target; }

size_t target_index(UsesAmx amx) {
  if (const int64_t forced = forced_target().load(std::memory_order_relaxed)) return index_of(forced);
  return amx == UsesAmx::yes ? best_index<UsesAmx::yes>() : best_index<UsesAmx::no>();
}

}  // namespace voxport::kernels
