#include "decode/sampling.h"

#include <cmath>

#include "support/support.h"

namespace voxport {
namespace {

// In percent, for tokens of probability 10, 40, 0, 20 and 30.
std::vector<double> shares(const Sampling& sampling) {
  const std::vector<float> scores = {std::log(1.0F), std::log(4.0F), -INFINITY, std::log(2.0F), std::log(3.0F)};
  std::vector<double> percent(scores.size());
  Sampler sampler(1);
  for (int trial = 0; trial < 20000; ++trial) percent.at(sampler.sample(scores, sampling)) += 0.005;
  return percent;
}

auto are_near(const std::vector<double>& percent) { return testing::Pointwise(testing::DoubleNear(1), percent); }

TEST(Sampler, AppliesTheTemperatureThenTopKThenTopP) {
  EXPECT_THAT(shares({}), are_near({10, 40, 0, 20, 30}));
  EXPECT_THAT(shares({.temperature = 0}), are_near({0, 100, 0, 0, 0}));
  EXPECT_THAT(shares({.temperature = 0.5F, .top_k = 2}), are_near({0, 64, 0, 0, 36}));
  EXPECT_THAT(shares({.top_k = 99, .top_p = 0.75F}), are_near({0, 44.4, 0, 22.2, 33.3}));
  EXPECT_THAT(shares({.top_k = 3, .top_p = 0.75F}), are_near({0, 57.1, 0, 0, 42.9}));
  EXPECT_THAT(shares({.top_p = 0}), are_near({0, 100, 0, 0, 0}));
  EXPECT_THAT(error_of([] { Sampler(0).sample(std::vector<float>{NAN, NAN}, {}); }), HasSubstr("not numbers"));
}

TEST(Sampler, ARepeatBecomesLessLikelyWhateverItsSign) {
  std::vector<float> scores = {4, -4, 4};
  penalize_repeats(scores, std::vector<int64_t>{0, 1}, 2);
  EXPECT_THAT(scores, ElementsAre(2, -8, 4));
}

}  // namespace
}  // namespace voxport
