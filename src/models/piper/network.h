// VITS (Kim, Kong and Son, 2021), as Piper trains it: the parts that run from text to sound.
#pragma once

#include "models/piper/settings.h"

namespace voxport::piper {

// What every part is told beside its input. Either may be absent.
struct Conditions {
  Value mask;     // [batch, length, 1]: 0 where a row is padding.
  Value speaker;  // [batch, 1, any], from speaker_vector.

  Value masked(const Value& x) const { return mask ? mask_frames(x, mask) : x; }
};

// speakers: i64 [batch].
Value speaker_vector(const Value& speakers, const Weights& w);

// Each [batch, phonemes, channels]. The last two give the normal distribution from which a phoneme's frames are drawn.
struct EncodedText {
  Value hidden;
  Value mean;
  Value deviation;
};
EncodedText encode_text(const Value& ids, const Conditions& given, const Weights& root, const Settings& c);

// noise [batch, phonemes, 2] to each phoneme's frames [batch, phonemes], not yet rounded up.
Value predict_durations(const Value& hidden, const Value& noise, const Conditions& given, const Weights& root);

// From frames that were drawn from the prior to the vocoder's input: both [batch, frames, latent].
Value inverse_flow(const Value& prior, const Conditions& given, const Weights& root, const Settings& c);

// To samples [batch, frames * hop].
Value vocode(const Value& latent, const Value& speaker, const Weights& w, const Settings& c);

}  // namespace voxport::piper
