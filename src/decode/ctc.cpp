#include "decode/ctc.h"

#include "decode/scores.h"

namespace voxport {

std::vector<Emission> greedy_ctc(const Tensor& scores, int64_t blank) {
  std::vector<Emission> emissions;
  int64_t previous = blank;
  for (int64_t frame = 0; frame < scores.size(0); ++frame) {
    const int64_t token = best_index(scores.row(frame).values<float>());
    if (token != blank && token != previous) emissions.push_back({token, frame});
    previous = token;
  }
  return emissions;
}

}  // namespace voxport
