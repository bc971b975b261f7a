// What every speech synthesis family offers the pipeline: utterances of bounded length in, audio out.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"
#include "base/options/table.h"
#include "base/tensor.h"
#include "models/tasks/capabilities.h"
#include "models/tasks/voice_library.h"

namespace voxport {

constexpr double kSlowestSpeed = 0.25;
constexpr double kFastestSpeed = 4;

// The rows in synthesizer.cpp explain the fields.
struct SynthesisOptions {
  // At most one of these two; neither for the model's usual voice. A name is never taken for a path.
  std::string voice;
  fs::path voice_file;
  // Where the file that SynthesizerLimits::voices names is. The library's facade fetches it if there is no voice_file.
  fs::path voice_library;
  std::string language;  // A code from language_code; empty for the voice's own.
  double speed = 1;
  bool spectrogram = false;  // In place of the samples.
  bool word_times = false;   // For a model that knows them.
  NamedOptions family;       // Those that a family declares for itself.
};

// Without the families' own; models/options.h has them all.
OptionTable<SynthesisOptions> shared_synthesis_options();

struct SynthesisCapabilities : Capabilities {
  // In any letter case.
  bool has_voice(std::string_view name) const;

  std::vector<std::string> voices;
  int64_t numbered_voices = 0;  // So many can also be named by a number, from 0.
  // By name, the tags of the voices that have a language of their own. The empty name stands for all the others.
  std::map<std::string, std::string> voice_languages;
  bool blends_voices = false;  // A name may be that of a blend, which `check_values` checks.
  std::string license;         // Of the weights. The library's facade fills it in.
  bool makes_spectrograms = false;
  bool clones_recordings = false;
};

struct Utterance {
  std::string text;  // One line of UTF-8, from one character to the synthesizer's limit.
  // The result depends on the text, the options and this, and never on the rest of the batch.
  uint64_t seed = 0;
};

// Why an utterance ended: the model finished it, or was cut off.
enum class Ending : uint8_t { finished, length_limit, loop, silence };
// As in "it fell silent".
std::string_view describe(Ending ending);

struct SampleSpan {
  uint32_t start = 0;
  uint32_t end = 0;
};

struct Speech {
  std::vector<float> samples;  // Mono, in [-1, 1]. None if nothing in the text could be said.
  Tensor spectrogram;          // f32 [frames, bins], when that was asked for.
  Ending ending = Ending::finished;
  std::u32string unsaid;  // The characters that it had to leave out.
  // If they were asked for and are known: one for each part of the text between spaces.
  std::vector<SampleSpan> words;
};

// Receives the utterances of a script in their order.
struct SpeechListener {
  // If set, somebody is waiting, and it may be given an utterance's samples piece by piece, as they are made.
  std::function<void(std::span<const float>)> stream;
  // The whole utterance, with the samples that were streamed already.
  std::function<void(const Speech&)> finish;
};

struct SynthesizerLimits {
  int utterance_characters = 300;
  // The most that one call should be given.
  int batch_utterances = 1;
  // A tag such as "en-GB", by whose rules numbers and abbreviations are spelled out. Empty if it speaks several.
  std::string language;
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
  virtual SynthesisCapabilities capabilities() const = 0;
  // As SynthesizerLimits::language, for a model that speaks several: the one that the options choose, if any.
  virtual std::string language_for(const SynthesisOptions& options) const { return options.language; }
  // For options within its capabilities: throws if their values do not go together, or a file is unusable.
  virtual void check_values(const SynthesisOptions& /*options*/) const {}
  // Whether the file is a speaker vector or a saved voice of the kind that it takes.
  virtual bool fits_stored_voice(const fs::path& /*file*/) const { return false; }
  // Those of the characters of `text` that it will leave out, as far as that can be told without speaking.
  virtual std::u32string unsayable(std::string_view /*text*/, const SynthesisOptions& /*options*/,
                                   const Monitor& /*monitor*/) const {
    return {};
  }
  // One result for each utterance. The options have passed check_options.
  virtual std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                         const Monitor& monitor) const = 0;
  // Speaks a whole script, from its utterance `first` on. Unless a family has its own way, it goes batch by batch.
  virtual void perform(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
                       const SpeechListener& listener, Monitor& monitor) const;
  // The content of a file that stands for the options' recording and its text. Throws for a model that clones no voice.
  virtual std::string saved_voice(const SynthesisOptions& options, Monitor& monitor) const;
};

}  // namespace voxport
