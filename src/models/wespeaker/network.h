// A ResNet over the filter bank, statistics pooling, and a linear layer. No config states their sizes, so they are
// those of the tensors.
#pragma once

#include "nn/layers.h"

namespace voxport::wespeaker {

constexpr int64_t kFeaturesPerFrame = 8;

// audio [batch, samples] to Kaldi's filter bank.
Frames filter_bank(const Value& audio, const Value& lengths, int64_t bands);

// features [batch, count, bands], less their mean, to [batch, frames, width].
Value trunk(const Value& features, const Weights& w);

// frames [batch, frames, width] and weights [batch, count, frames] to embeddings [batch, count, dimension].
Value embeddings(const Value& frames, const Value& weights, const Weights& w);

}  // namespace voxport::wespeaker
