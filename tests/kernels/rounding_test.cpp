#include "kernels/rounding.h"

#include <cmath>
#include <numeric>

#include "kernels/each_target.h"

namespace voxport::kernels {
namespace {

using Rounding = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Targets, Rounding, all_targets(), target_name);

TEST_P(Rounding, WidensEveryFiniteHalf) {
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  std::erase_if(bits, [](uint16_t half) { return (half & 0x7C00U) == 0x7C00U; });
  bits.push_back(1);  // Not a whole vector.
  const Tensor halves = Tensor::adopt(DType::f16, {std::ssize(bits)}, bits.data(), nullptr);
  EXPECT_TRUE(widened(halves).bytes() == halves.to(DType::f32).bytes());
}

TEST_P(Rounding, AgreesWithPlainLoopsAtEveryLength) {
  for (int64_t size = 1; size < 70; ++size) {
    const Tensor tensor = random_tensor({size}, static_cast<unsigned>(size));
    const std::span<float> values = tensor.values<float>();
    const float largest = std::fabs(std::ranges::max(values, {}, [](float value) { return std::fabs(value); }));
    ASSERT_EQ(largest_magnitude(values), largest);

    const float factor = 127 / largest;
    std::vector<int8_t> steps(size + 1, 99);
    round_to_int8(values, factor, steps.data());
    ASSERT_EQ(steps.back(), 99);
    std::vector<float> found;
    RowError wanted{.largest_value = largest};
    for (const float value : values) {
      ASSERT_EQ(steps[found.size()], std::nearbyint(value * factor));
      const float error = found.emplace_back(static_cast<float>(steps[found.size()]) / factor) - value;
      wanted = {largest, std::max(wanted.largest_error, std::fabs(error)), wanted.signal + (value * value),
                wanted.noise + (error * error)};
    }
    const RowError error = row_error(found, values);
    EXPECT_EQ(error.largest_value, wanted.largest_value);
    EXPECT_EQ(error.largest_error, wanted.largest_error);
    EXPECT_NEAR(error.signal, wanted.signal, 1e-5 * wanted.signal);
    EXPECT_NEAR(error.noise, wanted.noise, 1e-5 * wanted.noise);

    found[size / 2] = NAN;
    EXPECT_TRUE(std::isnan(largest_magnitude(found)));
    EXPECT_TRUE(std::isnan(row_error(found, values).largest_error));
  }
}

TEST_P(Rounding, TiesGoToTheEvenStep) {
  std::vector<int8_t> steps(4);
  round_to_int8(std::vector{1.0F, 3.0F, -5.0F, -7.0F}, 0.5F, steps.data());
  EXPECT_THAT(steps, ElementsAre(0, 2, -2, -4));
}

}  // namespace
}  // namespace voxport::kernels
