// When each token was said. A few heads of the cross-attention follow the speech; the graphs give their queries and
// keys as they decode, so no second pass is needed.
#pragma once

#include "engine/engine.h"

namespace voxport::whisper {

class Aligner {
 public:
  Aligner(const Engine& engine, int64_t head_size);

  // `queries` has a [heads, size] for each token, and `keys` is [positions, heads, size]. Returns the position at which
  // each token starts.
  std::vector<int64_t> starts(std::span<const Tensor> queries, const Tensor& keys) const;

 private:
  std::unique_ptr<Session> head_;
};

}  // namespace voxport::whisper
