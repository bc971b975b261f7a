// Speaks a script: its utterances' codes are sampled in one batch, then decoded and checked one after another.
#pragma once

#include "models/qwen3/codec/runner.h"
#include "models/qwen3/generator.h"

namespace voxport::qwen3 {

// How many frames an utterance may have.
struct LengthBounds {
  std::optional<int64_t> forced;
  int64_t most = 0;
  // For each token of its text. Speech takes about three, and digits or a slow speaker twice that.
  double min_ratio = 0;
  double max_ratio = 8;
};

struct SynthesisPlan {
  Conditioning conditioning;
  CodeSampling sampling;
  LengthBounds bounds;
};

// As Synthesizer::perform. An utterance that does not end is tried once more, unless some of it was streamed already.
// A voice that the model makes up is held steady: later utterances go on from the script's first few seconds.
void synthesize_script(const LanguageModel& model, const CodecDecoder& codec, SynthesisPlan plan,
                       std::span<const Utterance> script, size_t first, const SpeechListener& listener,
                       Monitor& monitor);

}  // namespace voxport::qwen3
