// The sizes of one side of an encoder-decoder Transformer.
#pragma once

#include "base/format.h"

namespace voxport {

struct Stack {
  int64_t layers;
  int64_t heads;
  int64_t hidden;
  int64_t positions;
};

inline std::string describe(const Stack& stack) {
  return fmt("{} layers, {} heads, feed-forward {}, {} positions", stack.layers, stack.heads, stack.hidden,
             stack.positions);
}

}  // namespace voxport
