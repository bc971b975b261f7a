// StyleTTS 2 (Li et al., 2023) as Kokoro has it, from phonemes to what its generator takes. A style is [1, kStyleSize].
#pragma once

#include "models/kokoro/settings.h"

namespace voxport::kokoro {

struct EncodedText {
  Value durations;  // [1, tokens]: frames, not yet rounded.
  Value prosody;    // [1, tokens, any], for predict_contours.
  Value content;    // [1, tokens, any], for decode.
};
// ids: i64 [1, tokens].
EncodedText encode_text(const Value& ids, const Value& style, const Weights& w, const Settings& c);

// Each [1, 2 frames, 1].
struct Contours {
  Value pitch;  // In Hz.
  Value energy;
};
// These two take EncodedText's values, repeated for each frame of a token.
Contours predict_contours(const Value& prosody, const Value& style, const Weights& root, const Settings& c);
// `source` is harmonic_source of the pitch. The result is [1, samples].
Value decode(const Value& content, const Contours& contours, const Value& source, const Value& style,
             const Weights& root, const Settings& c);

}  // namespace voxport::kokoro
