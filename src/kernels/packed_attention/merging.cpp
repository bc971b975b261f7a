// Merges a sequence's keys by k-means. It is done once, when a build is made, so it is in plain loops.
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/linear/hadamard-inl.h"
#include "kernels/packed_attention/packed_attention.h"

namespace voxport::kernels {
namespace {

using Point = std::array<float, kPackedHeadSize>;
using Centres = std::array<Point, kSpanKeys>;

constexpr int kMergingRounds = 4;
// Of a key that stands for none.
constexpr float kNoCount = -1e4F;

float squared_distance(const Point& a, const Point& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F, std::plus(),
                               [](float x, float y) { return (x - y) * (x - y); });
}

size_t nearest(std::span<const Point> centres, const Point& point) {
  return std::ranges::min_element(centres, {}, [&](const Point& each) { return squared_distance(each, point); }) -
         centres.begin();
}

Centres means_of(std::span<const Point> points, std::span<const size_t> clusters) {
  Centres means{};
  for (size_t i = 0; i < points.size(); ++i) {
    const auto count = static_cast<float>(std::ranges::count(clusters, clusters[i]));
    for (int64_t channel = 0; channel < kPackedHeadSize; ++channel)
      means[clusters[i]][channel] += points[i][channel] / count;
  }
  return means;
}

// Each centre starts at the point farthest from those before it, so that an attention sink stays by itself.
std::vector<size_t> clusters_of(std::span<const Point> points) {
  std::vector<size_t> clusters(points.size());
  Centres centres = means_of(points, clusters);
  for (size_t i = 0; i < centres.size(); ++i) {
    const auto earlier = std::span(centres).first(std::max<size_t>(i, 1));
    centres[i] = std::ranges::max(
        points, {}, [&](const Point& each) { return squared_distance(earlier[nearest(earlier, each)], each); });
  }
  for (int round = 0; round < kMergingRounds; ++round) {
    std::ranges::transform(points, clusters.begin(), [&](const Point& each) { return nearest(centres, each); });
    centres = means_of(points, clusters);
  }
  return clusters;
}

void append_halves(const Point& point, float factor, std::vector<hwy::float16_t>& to) {
  for (const float number : point) to.push_back(hwy::F16FromF32(number * factor));
}

void merge_head(const KeyMerging& m, int64_t head) {
  std::vector<hwy::float16_t> merged_keys;
  std::vector<hwy::float16_t> merged_values;
  std::vector<float> log_counts;
  for (int64_t first = 0; first < m.keys; first += kSpanPositions) {
    std::vector<Point> keys(std::min(kSpanPositions, m.keys - first));
    std::vector<Point> values(keys.size());
    for (int64_t i = 0; i < std::ssize(keys); ++i) {
      const KeyBlock& block = m.blocks[((first + i) / kBlockKeys * m.heads) + head];
      for (int64_t channel = 0; channel < kPackedHeadSize; ++channel) {
        keys[i][channel] = block.key((first + i) % kBlockKeys, channel);
        values[i][channel] = block.value((first + i) % kBlockKeys, channel);
      }
    }
    const std::vector<size_t> clusters = clusters_of(keys);
    for (Point& key : means_of(keys, clusters)) {
      // The rotation is its own inverse.
      HWY_NAMESPACE::rotate_groups(key.data(), 1, key.data());
      append_halves(key, 1.0F / 8, merged_keys);
    }
    for (const Point& value : means_of(values, clusters)) append_halves(value, 1, merged_values);
    for (size_t i = 0; i < kSpanKeys; ++i)
      log_counts.push_back(std::max(std::log2(static_cast<float>(std::ranges::count(clusters, i))), kNoCount));
  }

  const int64_t count = std::ssize(log_counts);
  std::vector<KeyBlock> blocks(parts(count, kBlockKeys));
  run(KeyPacking{.keys = count,
                 .heads = 1,
                 .head_size = kPackedHeadSize,
                 .k = {merged_keys.data(), 0, kPackedHeadSize},
                 .v = {merged_values.data(), 0, kPackedHeadSize},
                 .blocks = blocks.data()},
      serial_for);
  for (int64_t i = 0; i < count; ++i) blocks[i / kBlockKeys].log_counts[i % kBlockKeys] = log_counts[i];
  for (int64_t i = 0; i < std::ssize(blocks); ++i) m.merged[(i * m.heads) + head] = blocks[i];
}

}  // namespace

void run(const KeyMerging& merging) {
  for (int64_t head = 0; head < merging.heads; ++head) merge_head(merging, head);
}

}  // namespace voxport::kernels
