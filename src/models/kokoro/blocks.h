// The blocks through which a style steers StyleTTS 2. x is [1, frames, channels], and a style [1, size].
#pragma once

#include <span>

#include "nn/layers.h"

namespace voxport::kokoro {

// A layer norm whose gain and bias come from the style.
Value adaptive_layer_norm(const Value& x, const Value& style, const Weights& w, Tolerance tolerance);

// Two convolutions, each after an adaptive instance norm (AdaIN) and a leaky ReLU. One that has a `pool` doubles the
// frames.
Value adain_block(const Value& x, const Value& style, const Weights& w, Tolerance tolerance);

// HiFi-GAN's block, with AdaIN and Snake before each convolution.
Value snake_block(Value x, const Value& style, std::span<const int64_t> dilations, const Weights& w,
                  Tolerance tolerance);

}  // namespace voxport::kokoro
