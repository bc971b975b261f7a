// The fuzz targets without a fuzzer, so that they go on working.
#include "fuzz/mutate.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace voxport::fuzz {
namespace {

TEST(FuzzTargets, ReadTheirSeedsAndRefuseDamagedOnesCleanly) {
  constexpr int kRounds = 10;
  const TemporaryFolder folder;
  const ScopedVariable cache("VOXPORT_CACHE", folder.path().string());
  std::minstd_rand random(1);
  const auto damage = [&](std::string& bytes) { bytes.resize(random() % (bytes.size() + 1)); };
  for (const Target& target : targets()) {
    const std::map<std::string, Files> seeds = target.seeds();
    size_t refused = 0;
    for (const auto& [name, files] : seeds) {
      SCOPED_TRACE(fmt("{} {}", target.name, name));
      EXPECT_EQ(run(target, pack(files)), std::nullopt);
      for (int round = 0; round < kRounds; ++round) {
        Files changed = files;
        mutate(changed, random, damage);
        refused += run(target, pack(changed)).has_value() ? 1 : 0;
      }
    }
    EXPECT_GT(refused, seeds.size() * kRounds / 4) << target.name;
  }
}

TEST(FuzzTargets, WriteNothingOutsideTheirFolder) {
  const Files plain = {{"a/b", "1\n"}, {"c", ""}};
  Files odd = plain;
  odd.insert({{"../d", "2"}, {"/e", "3"}, {"a/../../f", "4"}});
  EXPECT_EQ(unpack(pack(odd)), plain);
}

}  // namespace
}  // namespace voxport::fuzz
