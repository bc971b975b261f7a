// What every speech synthesis family offers the pipeline: utterances of bounded length in, audio out.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"
#include "base/tensor.h"

namespace voxport {

struct SynthesisOptions {
  // At most one of these two; neither for the model's usual voice. A name is never taken for a path.
  std::string voice;
  fs::path voice_file;
  // Where the file that SynthesizerLimits::voices names is. The library's facade fetches it if there is no voice_file.
  fs::path voice_library;
  std::string language;  // A code from language_code; empty for the voice's own.
  double speed = 1;      // 2 is twice as fast.
  // For models that decide when to stop: the probability at which they do, and the bounds on the frames for each token.
  std::optional<double> threshold;
  std::optional<double> min_length_ratio;
  std::optional<double> max_length_ratio;
  bool spectrogram = false;  // In place of the samples.
};

struct Utterance {
  std::string text;  // One line of UTF-8, from one character to the synthesizer's limit.
  // The result depends on the text, the options and this, and never on the rest of the batch.
  uint64_t seed = 0;
};

struct Speech {
  std::vector<float> samples;  // Mono, in [-1, 1]. None if nothing in the text could be said.
  Tensor spectrogram;          // f32 [frames, bins], when that was asked for.
  bool cut_off = false;        // The model had not finished when it reached its length limit.
  std::u32string unsaid;       // The characters that it had to leave out.
};

// A file of a data set on the hub.
struct VoiceLibrary {
  std::string_view data_set;
  std::string_view file;
};

struct SynthesizerLimits {
  int utterance_characters = 300;
  // The most that one call should be given.
  int batch_utterances = 1;
  // Whether digits and abbreviations should reach it as English words.
  bool spell_numbers = false;
  // For a model whose named voices are kept apart from it.
  std::optional<VoiceLibrary> voices;
  // If a voice file is a speaker vector: its floats.
  int64_t speaker_size = 0;
};

class Synthesizer {
 public:
  Synthesizer() = default;
  Synthesizer(const Synthesizer&) = delete;
  Synthesizer& operator=(const Synthesizer&) = delete;
  virtual ~Synthesizer() = default;

  virtual int sample_rate() const = 0;
  virtual SynthesizerLimits limits() const = 0;
  // Throws for an option that this model cannot honour, or a voice that it does not have.
  virtual void check(const SynthesisOptions& options) const = 0;
  // One result for each utterance. The options have passed `check`.
  virtual std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                         const Monitor& monitor) const = 0;
};

}  // namespace voxport
