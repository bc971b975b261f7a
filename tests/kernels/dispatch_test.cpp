#include "kernels/dispatch.h"

#include "kernels/each_target.h"

namespace voxport::kernels {
namespace {

TEST(Dispatch, EachTargetHasItsOwnPlaceWhateverHighwayHasChosen) {
  const size_t best = target_index(UsesAmx::yes);
  std::set<size_t> places;
  for (const int64_t target : usable_targets()) {
    force_target(target);
    hwy::GetChosenTarget().Update(target);
    EXPECT_EQ(target_index(UsesAmx::yes), hwy::GetChosenTarget().GetIndex());
    places.insert(target_index(UsesAmx::yes));
    force_target(0);
    EXPECT_EQ(target_index(UsesAmx::yes), best);
  }
  hwy::GetChosenTarget().DeInit();
  EXPECT_EQ(places.size(), usable_targets().size());
}

TEST(Dispatch, OneVariableCapsTheInstructionSet) {
  {
    const ScopedVariable cap("VOXPORT_MAX_ISA", HWY_ARCH_X86 ? "SSE2" : "NEON");
    EXPECT_EQ(usable_targets().front(), HWY_STATIC_TARGET);
  }
  const ScopedVariable cap("VOXPORT_MAX_ISA", "mmx");
  EXPECT_THAT(error_of([] { usable_targets(); }), HasSubstr("VOXPORT_MAX_ISA is 'mmx'"));
}

}  // namespace
}  // namespace voxport::kernels
