#pragma once

#include "models/sensevoice/config.h"
#include "nn/layers.h"

namespace voxport::sensevoice {

// The shortest audio that gives a frame, and the time from one frame of the filter bank to the next.
constexpr int64_t kFrameSamples = 400;
constexpr int64_t kHopSamples = 160;

struct Features {
  Value values;   // [batch, frames, width], zero past each length.
  Value lengths;  // i64 [batch]
};

// audio [batch, samples] in [-1, 1], with lengths [batch].
Features features(const Value& audio, const Value& lengths, const FrontEnd& front_end);

// `language` and `text_norm` [batch] are rows of the query table. Gives [batch, 4 + frames, vocabulary].
Value logits(const Features& features, const Value& language, const Value& text_norm, const Weights& w,
             const Settings& c);

}  // namespace voxport::sensevoice
