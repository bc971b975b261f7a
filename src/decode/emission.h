// What the searches of models that work frame by frame give.
#pragma once

#include <cstdint>

namespace voxport {

// A token, and the frames at which a model emitted it.
struct Emission {
  int64_t token;
  int64_t frame;
  int64_t frames = 1;
  float probability = 0;  // 0 if the model does not say.
};

}  // namespace voxport
