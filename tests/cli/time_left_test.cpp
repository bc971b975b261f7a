#include "cli/time_left.h"

#include <gtest/gtest.h>

#include <random>

namespace voxport {
namespace {

TimeLeft::Time at(double seconds) {
  return TimeLeft::Time() + std::chrono::round<TimeLeft::Time::duration>(TimeLeft::Seconds(seconds));
}

// -1 if it has no estimate.
double seconds_left(const TimeLeft& estimate, double total, double now) {
  return estimate.until(total, at(now)).value_or(TimeLeft::Seconds(-1)).count();
}

TEST(TimeLeft, IsUnknownUntilSomethingIsDone) {
  TimeLeft estimate(at(0), 40);
  estimate.report(at(5), 40);
  EXPECT_EQ(seconds_left(estimate, 100, 9), -1);
}

TEST(TimeLeft, FollowsASteadyFlow) {
  TimeLeft estimate(at(0), 0);
  for (int step = 1; step <= 200; ++step) estimate.report(at(step * 0.05), step);
  EXPECT_NEAR(seconds_left(estimate, 1000, 10), 40, 1e-6);
}

TEST(TimeLeft, DoesNotTakeResumedWorkForSpeed) {
  TimeLeft estimate(at(0), 900);
  estimate.report(at(10), 910);
  EXPECT_NEAR(seconds_left(estimate, 1000, 11), 89, 1e-6);
}

TEST(TimeLeft, StopsCountingDownInAStall) {
  TimeLeft estimate(at(0), 0);
  estimate.report(at(2), 10);
  EXPECT_NEAR(seconds_left(estimate, 100, 3), 17, 1e-6);
  EXPECT_NEAR(seconds_left(estimate, 100, 600), 16, 1e-6);
  EXPECT_EQ(seconds_left(estimate, 11, 600), 0);
}

TEST(TimeLeft, IsRightAtEveryMomentOfWorkInBatches) {
  constexpr int kBatches = 6;
  for (const unsigned seed : {1U, 2U, 3U, 4U, 5U}) {
    std::mt19937 chance(seed);
    const int batch_size = std::uniform_int_distribution(2, 8)(chance);
    const double batch_seconds = std::uniform_real_distribution(2.0, 60.0)(chance);
    const double total = kBatches * batch_size;
    TimeLeft estimate(at(0), 0);
    const auto expect_right = [&](double now) {
      EXPECT_NEAR(seconds_left(estimate, total, now), (kBatches * batch_seconds) - now, 1e-3) << "seed " << seed;
    };
    for (int batch = 1; batch < kBatches; ++batch) {
      const double end = batch * batch_seconds;
      for (int item = 1; item <= batch_size; ++item) {
        const double now = end - ((batch_size - item) * 1e-4);
        estimate.report(at(now), ((batch - 1) * batch_size) + item);
        if (batch > 1) {
          expect_right(now);
        } else {
          EXPECT_EQ(seconds_left(estimate, total, now), -1);
        }
      }
      expect_right(end + (batch_seconds / 2));
    }
  }
}

}  // namespace
}  // namespace voxport
