// The codec's encoder, which is Mimi's: strided convolutions, a transformer and two residual quantizers.
#pragma once

#include "models/qwen3/codec/config.h"
#include "nn/layers.h"

namespace voxport::qwen3 {

// audio [batch, samples] to codes i64 [batch, frames, groups]. A frame that is only begun counts.
Value audio_to_codes(const Value& audio, const Weights& w, const CodecEncoderConfig& c);

}  // namespace voxport::qwen3
