// SincNet, a bidirectional LSTM, and a classifier over the sets of speakers who may speak at once.
#pragma once

#include "nn/weights.h"

namespace voxport::pyannet {

constexpr int64_t kMostSpeakers = 8;

struct Settings {
  explicit Settings(const Checkpoint& checkpoint);

  // In samples.
  int64_t frame_step() const;
  int64_t frame_samples() const;

  int64_t stride;
  int64_t lstm_width;
  int64_t lstm_layers;
  int64_t linear_width;
  int64_t linear_layers;
  int64_t window;  // The samples of the chunks that it was trained on.
  int64_t speakers;
  int64_t most_at_once;
};

// The sets of up to `most_at_once` speakers, as bits: the smaller sets first, and those of one size in lexical order.
std::vector<uint8_t> powerset(int64_t speakers, int64_t most_at_once);

// audio [batch, samples, 1] to [batch, frames, classes].
Value log_probabilities(const Value& audio, const Weights& w, const Settings& c);

}  // namespace voxport::pyannet
