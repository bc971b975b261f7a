// What the beam searches share: which tokens are tried, and which paths are kept.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "decode/hotwords.h"

namespace voxport {

constexpr int kMaxBeamSize = 32;
// A beam of one could not recover from a hotword that it began and that was not said.
constexpr int kSmallestHotwordBeam = 4;

// A hypothesis of a beam search. Each search adds its own fields.
struct Path {
  double score = 0;  // The model's log-probability, but for a constant.
  Hotwords::Match match;
};

// A hash of a sequence of tokens, so that paths which reach the same one can be merged.
inline uint64_t extended_key(uint64_t key, int64_t token) {
  const uint64_t mixed = (key + static_cast<uint64_t>(token) + 1) * 0x9E3779B97F4A7C15;
  return mixed ^ (mixed >> 29);
}

// log(exp(a) + exp(b))
double log_add(double a, double b);

struct Beam {
  int size = 1;
  Hotwords hotwords;
  // Tokens and paths that score this far below the best are pruned.
  float margin = 16;

  bool is_greedy() const { return size == 1 && hotwords.empty(); }
  double rank(const Path& path) const { return path.score + hotwords.bonus(path.match); }
  double final_rank(const Path& path) const { return path.score + hotwords.final_bonus(path.match); }

  // The tokens worth trying, best first.
  std::vector<int64_t> candidates(std::span<const float> scores) const;

  // Keeps the best, in that order. The path that would lead if every unfinished hotword failed is always among them, so
  // false starts cannot crowd out what was said.
  template <class Paths>
  void prune(Paths& paths) const {
    if (paths.empty()) return;
    std::ranges::stable_sort(paths, std::greater(), [&](const Path& path) { return rank(path); });
    const double lowest = rank(paths[0]) - margin;
    auto end = std::find_if(paths.begin(), paths.begin() + std::min<ptrdiff_t>(size, std::ssize(paths)),
                            [&](const Path& path) { return rank(path) < lowest; });
    const auto safe =
        std::ranges::max_element(paths, {}, [](const Path& path) { return path.score + path.match.earned; });
    if (safe >= end) {
      if (end - paths.begin() < size) ++end;
      std::iter_swap(end - 1, safe);
    }
    paths.erase(end, paths.end());
  }
};

}  // namespace voxport
