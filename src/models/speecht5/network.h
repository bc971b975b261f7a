// SpeechT5 for synthesis: a text encoder, a decoder that makes a few mel frames at each step, and a post-net.
#pragma once

#include "models/speecht5/config.h"

namespace voxport::speecht5 {

// ids [batch, tokens], of which `lengths` i64 [batch] are no padding, to [batch, tokens, width].
Value encoder(const Value& ids, const Value& lengths, const Weights& w, const Settings& c);
// For each layer of the decoder.
std::vector<LayerMemory> cross_attention_memory(const Value& encoded, const Weights& w, const Settings& c);

struct StepInputs {
  Value frame;    // [batch, 1, mels]: the last of the step before, or zeros.
  Value noise;    // [batch, pre-net layers, units], from 0 up to 1: it decides what dropout keeps.
  Value speaker;  // [batch, speaker size]
  Value offset;   // i64 [batch]: the steps so far.
  std::vector<LayerMemory> cache;
  std::vector<LayerMemory> text;
  Value text_lengths;  // i64 [batch]
};

struct StepOutputs {
  Value spectrum;  // [batch, step frames, mels]
  Value stop;      // [batch, step frames]: for each, the probability that it is the last.
  Value queries;   // [batch, layers, width]: those of the cross-attention.
  std::vector<LayerMemory> cache;
};

StepOutputs decoder_step(const StepInputs& inputs, const Weights& w, const Settings& c);

// These take frames [batch, frames, mels].
Value postnet(const Value& frames, const Weights& w, const Settings& c);
Value vocoder(const Value& frames, const Weights& w, const VocoderSettings& c);

}  // namespace voxport::speecht5
