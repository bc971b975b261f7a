// Packed attention against plain loops in double precision, on every SIMD target that this CPU has.
#include "kernels/packed_attention/packed_attention.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/each_target.h"

namespace voxport::kernels {
namespace {

class PackedKernels : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(Targets, PackedKernels, all_targets(), target_name);

constexpr int64_t kTestHeads = 3;
// Twice what a linear layer may have, as there are two products of bytes.
constexpr double kPackingNoise = 0.06;

// Rows of f16 [positions, heads * size], and the same in floats.
struct HalfRows {
  explicit HalfRows(const Tensor& rows) : halves(rows.to(DType::f16)), exact(halves.to(DType::f32)) {}
  Sequence sequence() const { return {halves.data(), 0, halves.size(1)}; }

  Tensor halves;
  Tensor exact;
};

// Normal numbers about a mean that is the same in each row.
Tensor about_a_mean(int64_t positions, int64_t size, unsigned seed, float mean) {
  Tensor rows = random_tensor({positions, kTestHeads * size}, seed);
  const Tensor means = random_tensor({kTestHeads * size}, seed + 50, mean);
  for (int64_t i = 0; i < rows.count(); ++i) floats(rows)[i] += floats(means)[i % means.count()];
  return rows;
}

struct PackedRows {
  PackedRows(const Tensor& key_rows, const Tensor& value_rows)
      : keys(key_rows), values(value_rows), blocks(parts(key_rows.size(0), kBlockKeys) * kTestHeads) {
    run(KeyPacking{key_rows.size(0), kTestHeads, key_rows.size(1) / kTestHeads, keys.sequence(), values.sequence(),
                   blocks.data()},
        two_threads);
  }

  HalfRows keys;
  HalfRows values;
  std::vector<KeyBlock> blocks;
};

struct TestRun {
  const PackedRows* rows;
  int64_t first;
  int64_t end;
  float weight = 1;
};

void attend_in_doubles(const float* query, std::span<const TestRun> runs, int64_t head, int64_t size, float* y) {
  std::vector<std::pair<double, const float*>> scored;
  for (const auto& [rows, first, end, weight] : runs) {
    for (int64_t key = first; key < end; ++key) {
      const double product =
          std::inner_product(query, query + size, floats(rows->keys.exact.row(key)) + (head * size), 0.0);
      scored.emplace_back((product / std::sqrt(size)) + std::log(weight),
                          floats(rows->values.exact.row(key)) + (head * size));
    }
  }
  const double peak = std::ranges::max(scored).first;
  double total = 0;
  for (const auto& [score, value] : scored) total += std::exp(score - peak);
  for (const auto& [score, value] : scored) {
    for (int64_t i = 0; i < size; ++i) y[i] += static_cast<float>(std::exp(score - peak) / total * value[i]);
  }
}

Tensor attended(decltype(attend_all_queries) attend, const HalfRows& queries, std::span<const TestRun> runs,
                const ParallelFor& parallel_for = two_threads) {
  std::vector<KeyRun> packed;
  for (const auto& [rows, first, end, weight] : runs) packed.push_back({rows->blocks.data(), first, end, weight});
  const std::vector<BlockPart> keys = block_parts(packed, kTestHeads);
  const int64_t size = queries.exact.size(1) / kTestHeads;
  Tensor y = random_tensor(queries.exact.sizes(), 9);
  attend(
      {y.size(0), kTestHeads, size, queries.sequence(), {&keys, 1}, 1 / std::sqrt(static_cast<float>(size)), floats(y)},
      parallel_for);
  return y;
}

Tensor exact_attention(const HalfRows& queries, std::span<const TestRun> runs) {
  const int64_t size = queries.exact.size(1) / kTestHeads;
  Tensor y = Tensor::zeros(DType::f32, queries.exact.sizes());
  for (int64_t i = 0; i < y.size(0) * kTestHeads; ++i)
    attend_in_doubles(floats(queries.exact) + (i * size), runs, i % kTestHeads, size, floats(y) + (i * size));
  return y;
}

double packed_error(decltype(attend_all_queries) attend, const Tensor& query_rows, std::span<const TestRun> runs) {
  const HalfRows queries(query_rows);
  return relative_difference(attended(attend, queries, runs), exact_attention(queries, runs));
}

TEST_P(PackedKernels, OwnKeysAndStoredOnesAreOneSequence) {
  const std::vector<std::array<int64_t, 3>> sizes = {
      {1, 1, 64}, {1, 70, 5}, {37, 200, 64}, {64, 128, 16}, {131, 131, 40}};
  for (const auto& [own, positions, size] : sizes) {
    const PackedRows speech(about_a_mean(own, size, 1, 0.5F), about_a_mean(own, size, 2, 0.3F));
    const PackedRows padding(about_a_mean(positions, size, 3, 0.5F), about_a_mean(positions, size, 4, 0.3F));
    std::vector<TestRun> runs = {{&speech, 0, own}};
    if (own < positions) runs.push_back({&padding, own, positions});
    for (const auto attend : {attend_all_queries, attend_query_by_query})
      EXPECT_LT(packed_error(attend, random_tensor({own, kTestHeads * size}, 5, 1.5F), runs), kPackingNoise) << own;
  }
}

TEST_P(PackedKernels, ARunCountsAsOftenAsItsWeightSays) {
  const PackedRows rows(about_a_mean(300, 64, 1, 0), about_a_mean(300, 64, 2, 0));
  const std::vector<TestRun> runs = {{&rows, 70, 75, 30}, {&rows, 100, 299}};
  EXPECT_LT(packed_error(attend_query_by_query, random_tensor({2, kTestHeads * 64}, 3), runs), kPackingNoise);
}

// Each span repeats a few keys, unevenly, and has one sink. The last span is too short to use all of its keys.
TEST_P(PackedKernels, MergedKeysCountAsOftenAsThoseThatTheyStandFor) {
  constexpr int64_t kPositions = (13 * kSpanPositions) + 3;
  const Tensor kinds = random_tensor({merged_keys(kPositions), kTestHeads * 64}, 1);
  const Tensor keys = random_tensor({kPositions, kTestHeads * 64}, 2, 2);
  for (int64_t i = 0; i < kPositions; ++i) {
    if (i % kSpanPositions == 7) continue;
    const int64_t kind = std::bit_width(static_cast<uint64_t>(i % kSpanPositions) / 4);
    std::ranges::copy(kinds.row((i / kSpanPositions * kSpanKeys) + kind).bytes(), keys.row(i).data());
  }
  const PackedRows rows(keys, about_a_mean(kPositions, 64, 3, 0.3F));
  PackedRows merged(kinds, kinds);
  run(KeyMerging{kPositions, kTestHeads, rows.blocks.data(), merged.blocks.data()});

  const HalfRows queries(random_tensor({40, kTestHeads * 64}, 4));
  for (const int64_t span : {0, 11, 13}) {
    const std::vector<TestRun> all = {{&rows, span * kSpanPositions, kPositions}};
    const std::vector<TestRun> few = {{&merged, span * kSpanKeys, merged_keys(kPositions)}};
    for (const auto attend : {attend_all_queries, attend_query_by_query})
      EXPECT_LT(relative_difference(attended(attend, queries, few), exact_attention(queries, all)), kPackingNoise);
  }
}

TEST_P(PackedKernels, AMeanFarFromZeroCostsNoLevels) {
  const PackedRows rows(about_a_mean(150, 64, 1, 30), about_a_mean(150, 64, 2, 0));
  const std::vector<TestRun> runs = {{&rows, 0, 150}};
  for (const auto attend : {attend_all_queries, attend_query_by_query})
    EXPECT_LT(packed_error(attend, random_tensor({20, kTestHeads * 64}, 3), runs), kPackingNoise);
}

// Each query is its own key, so that one score is hundreds above the rest. Without the last key's, they all are low.
TEST_P(PackedKernels, ScoresMayBePastTheRangeOfAFloatsExponent) {
  const Tensor keys = random_tensor({100, kTestHeads * 64}, 1, 10);
  const PackedRows rows(keys, about_a_mean(100, 64, 2, 0));
  const Tensor with_outlier = random_tensor({2, kTestHeads * 64}, 1, 10);
  const PackedRows two(with_outlier, about_a_mean(2, 64, 2, 0));
  for (const auto attend : {attend_all_queries, attend_query_by_query}) {
    EXPECT_LT(packed_error(attend, keys, std::vector<TestRun>{{&rows, 0, 100}}), kPackingNoise);
    EXPECT_LT(packed_error(attend, with_outlier.rows(1, 1), std::vector<TestRun>{{&two, 0, 1}}), kPackingNoise);
  }
}

// Equal weights on values that are all at their largest make the largest sums that there can be.
TEST_P(PackedKernels, SumsNeverOverflow) {
  for (int64_t high = 1; high < kBlockKeys; high += 3) {
    const Tensor rows = Tensor::zeros(DType::f32, {kBlockKeys, kTestHeads * 64});
    std::ranges::fill(rows.rows(0, high).values<float>(), 2);
    const PackedRows packed(rows, rows);
    for (const auto attend : {attend_all_queries, attend_query_by_query})
      EXPECT_LT(packed_error(attend, rows, std::vector<TestRun>{{&packed, 0, kBlockKeys}}), kPackingNoise) << high;
  }
}

TEST_P(PackedKernels, ResultsDoNotDependOnThreads) {
  const PackedRows rows(about_a_mean(90, 64, 1, 1), about_a_mean(90, 64, 2, 1));
  const std::vector<TestRun> runs = {{&rows, 0, 90}};
  const HalfRows queries(random_tensor({801, kTestHeads * 64}, 3));
  const Tensor all = attended(attend_all_queries, queries, runs);
  EXPECT_EQ(attended(attend_all_queries, queries, runs, serial_for).bytes(), all.bytes());
  EXPECT_LT(relative_difference(attended(attend_query_by_query, queries, runs), all), kPackingNoise);
}

}  // namespace
}  // namespace voxport::kernels
