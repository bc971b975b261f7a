// Makes a tuned build's store of padding, and tests whether the model can do with it.
#pragma once

#include <map>

#include "models/whisper/runner.h"

namespace voxport::whisper {

// How far the decoder's probabilities with the store are from those with a whole window: their Kullback-Leibler
// divergence, in nats for each token of the text that the whole window gives.
double padding_divergence(const Runner& runner, std::span<const float> sound, const Monitor& monitor);

// As Family::precompute. There are no files if the store does not suit the model.
std::map<std::string, std::string> precompute_padding(const GraphSource& graphs, std::span<const float> sample,
                                                      Monitor& monitor);

}  // namespace voxport::whisper
