#include "decode/time_warp.h"

#include <algorithm>
#include <limits>

namespace voxport {

std::vector<int64_t> warp_times(const Tensor& scores) {
  const int64_t tokens = scores.size(0);
  const int64_t frames = scores.size(1);
  // The best sum up to each cell, behind a border of one.
  std::vector<float> sums((tokens + 1) * (frames + 1), -std::numeric_limits<float>::infinity());
  const auto sum = [&](int64_t token, int64_t frame) -> float& {
    return sums[((token + 1) * (frames + 1)) + frame + 1];
  };
  sum(-1, -1) = 0;
  for (int64_t token = 0; token < tokens; ++token) {
    const std::span<const float> row = scores.row(token).values<float>();
    for (int64_t frame = 0; frame < frames; ++frame)
      sum(token, frame) =
          row[frame] + std::max({sum(token - 1, frame - 1), sum(token - 1, frame), sum(token, frame - 1)});
  }

  std::vector<int64_t> entries(tokens);
  for (int64_t token = tokens - 1, frame = frames - 1; token > 0 && frame > 0;) {
    const float above = std::max(sum(token - 1, frame - 1), sum(token - 1, frame));
    if (sum(token, frame - 1) > above) {
      --frame;
      continue;
    }
    entries[token--] = frame;
    if (sum(token, frame - 1) == above) --frame;
  }
  return entries;
}

}  // namespace voxport
