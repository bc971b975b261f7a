// SenseVoice from samples to CTC logits: Kaldi's filter bank, stacked, then the SAN-M encoder.
#pragma once

#include "models/sensevoice/config.h"
#include "nn/layers.h"
#include "nn/spectrum.h"

namespace voxport::sensevoice {

// audio [batch, samples] in [-1, 1], with lengths [batch], to [batch, frames, width], zero past each length.
Frames features(const Value& audio, const Value& lengths, const FrontEnd& front_end);

// `language` and `text_norm` [batch] are rows of the query table. Gives [batch, 4 + frames, vocabulary].
Value logits(const Frames& features, const Value& language, const Value& text_norm, const Weights& w,
             const Settings& c);

}  // namespace voxport::sensevoice
