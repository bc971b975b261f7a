#include "pipeline/clustering/linkage.h"

#include <algorithm>
#include <numeric>

namespace voxport {
namespace {

// A cluster goes by its first point.
class Linkage {
 public:
  explicit Linkage(std::span<const Embedding> points)
      : count_(points.size()), squares_(count_ * count_), sizes_(count_, 1), parents_(count_), nearest_(count_) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::vector<float> lengths;
    for (size_t a = 0; a < count_; ++a) {
      lengths.push_back(dot(points[a], points[a]));
      for (size_t b = 0; b < a; ++b)
        square(a, b) = square(b, a) = lengths[a] + lengths[b] - (2 * dot(points[a], points[b]));
    }
    alive_ = parents_;
    for (const size_t a : alive_) find_nearest(a);
  }

  // A later merge may be lower than an earlier one, but once the lowest is too high, every later one includes such.
  void merge_within(double distance) {
    while (alive_.size() > 1) {
      const size_t a = std::ranges::min(alive_, {}, [&](size_t each) { return square(each, nearest_[each]); });
      if (!(square(a, nearest_[a]) <= distance * distance)) return;
      merge(std::min(a, nearest_[a]), std::max(a, nearest_[a]));
    }
  }

  std::vector<size_t> labels() const {
    std::vector<size_t> labels;
    labels.reserve(parents_.size());
    size_t clusters = 0;
    for (const size_t parent : parents_) labels.push_back(parent == labels.size() ? clusters++ : labels[parent]);
    return labels;
  }

 private:
  float& square(size_t a, size_t b) { return squares_[(a * count_) + b]; }

  void find_nearest(size_t a) {
    nearest_[a] = a;
    for (const size_t b : alive_) {
      if (b != a && (nearest_[a] == a || square(a, b) < square(a, nearest_[a]))) nearest_[a] = b;
    }
  }

  // By Lance and Williams's update.
  void merge(size_t kept, size_t gone) {
    const float share = sizes_[kept] / (sizes_[kept] + sizes_[gone]);
    const float between = share * (1 - share) * square(kept, gone);
    sizes_[kept] += sizes_[gone];
    parents_[gone] = kept;
    std::erase(alive_, gone);
    for (const size_t other : alive_) {
      square(kept, other) = (share * square(kept, other)) + ((1 - share) * square(gone, other)) - between;
      square(other, kept) = square(kept, other);
    }
    for (const size_t other : alive_) {
      if (other == kept || nearest_[other] == kept || nearest_[other] == gone) {
        find_nearest(other);
      } else if (square(other, kept) < square(other, nearest_[other])) {
        nearest_[other] = kept;
      }
    }
  }

  size_t count_;
  std::vector<float> squares_;  // Of the distances between centroids.
  std::vector<float> sizes_;
  std::vector<size_t> parents_;
  std::vector<size_t> nearest_;
  std::vector<size_t> alive_;
};

}  // namespace

std::vector<size_t> centroid_linkage(std::span<const Embedding> points, double distance) {
  Linkage linkage(points);
  linkage.merge_within(distance);
  return linkage.labels();
}

}  // namespace voxport
