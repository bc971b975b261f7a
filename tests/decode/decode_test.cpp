#include <cmath>
#include <numbers>

#include "decode/ctc.h"
#include "decode/scores.h"
#include "support/support.h"

namespace voxport {
namespace {

TEST(Ctc, CollapsesRepeatsUnlessABlankPartsThem) {
  const std::vector<int> best = {1, 1, 2, 1, 0, 0, 2};
  const Tensor scores = Tensor::zeros(DType::f32, {std::ssize(best), 3});
  for (int64_t frame = 0; frame < scores.size(0); ++frame) scores.row(frame).values<float>()[best[frame]] = 1;
  std::vector<std::array<int64_t, 3>> found;
  for (const Emission& emission : greedy_ctc(scores, /*blank=*/2)) {
    found.push_back({emission.token, emission.frame, emission.frames});
    EXPECT_NEAR(emission.probability, std::numbers::e / (std::numbers::e + 2), 1e-5);
  }
  EXPECT_EQ(found, (decltype(found){{1, 0, 2}, {1, 3, 1}, {0, 4, 2}}));
}

TEST(Scores, AgreeWithThePlainFormulasAtAnyLength) {
  for (int64_t size = 1; size < 70; ++size) {
    const Tensor tensor = random_tensor({size}, size, 4);
    const std::span<const float> scores = tensor.values<float>();
    double total = 0;
    for (const double score : scores) total += std::exp(score);
    EXPECT_EQ(best_index(scores), std::ranges::max_element(scores) - scores.begin());
    EXPECT_NEAR(log_sum_exp(scores), std::log(total), 1e-5);
  }
  EXPECT_EQ(best_index(std::vector<float>{NAN, -2, -INFINITY, -1, NAN}), 3);
  EXPECT_THAT(error_of([] { best_index(std::vector<float>{NAN, NAN}); }), HasSubstr("not numbers"));
}

TEST(Scores, SamplingFollowsTheTemperature) {
  const std::vector<float> scores = {0, -INFINITY, std::log(3.0F)};
  std::mt19937 random(1);
  std::array<int, 3> counts{};
  for (int trial = 0; trial < 10000; ++trial) ++counts.at(sample_index(scores, 0.5F, random));
  EXPECT_EQ(counts[1], 0);
  EXPECT_NEAR(counts[2], 9000, 100);
  EXPECT_EQ(sample_index(scores, 0, random), 2);
}

}  // namespace
}  // namespace voxport
