// The codec's decoder, in two halves: one that reaches far back and is cheap, and one that is neither.
#pragma once

#include "models/qwen3/codec/config.h"
#include "nn/causal.h"

namespace voxport::qwen3 {

// codes i64 [batch, frames, groups] to [batch, frames, latent width]. A negative code pads a batch, and counts as 0.
Value codes_to_latents(const Value& codes, Past& past, const Weights& w, const CodecDecoderConfig& c);
// To samples [batch, 1, frames * frame_samples].
Value latents_to_waveform(const Value& latents, Past& past, const Weights& w, const CodecDecoderConfig& c);
// How many earlier latents can change a frame's samples.
int64_t waveform_context_frames(const CodecDecoderConfig& c);

}  // namespace voxport::qwen3
