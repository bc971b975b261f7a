// The loop of the families that turn phonemes into sound in one pass, at durations that they predict.
#pragma once

#include "models/phonemes/pronounce.h"
#include "models/tasks/synthesizer.h"

namespace voxport {

// A run of phonemes that is to be said.
struct SayRequest {
  std::u32string_view phonemes;
  uint64_t seed = 0;
  bool opens_script = false;
  // If set, it may be given the first samples, or all of them, as they are made.
  std::function<void(std::span<const float>)> stream;
};

struct Sound {
  std::vector<float> samples;  // In [-1, 1].
  // The first sample of each phoneme, and the one after the last. Empty if the graph does not tell.
  std::vector<int64_t> starts;
  std::u32string unknown;  // The phonemes that the voice lacks.
};

// A model with one call's options.
class PhonemeVoice {
 public:
  PhonemeVoice() = default;
  PhonemeVoice(const PhonemeVoice&) = delete;
  PhonemeVoice& operator=(const PhonemeVoice&) = delete;
  virtual ~PhonemeVoice() = default;

  virtual std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Monitor& monitor) const = 0;
  // Of one call of `say`.
  virtual size_t most_phonemes() const = 0;
  virtual Sound say(const SayRequest& request, const Monitor& monitor) const = 0;
};

class PhonemeSynthesizer : public Synthesizer {
 public:
  // These share one run of espeak-ng. The graphs take them one at a time, since a sentence has frames enough for all
  // the threads, and padding would change its rounding.
  static constexpr int kBatchUtterances = 32;

  std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                 const Monitor& monitor) const final;
  void perform(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
               const SpeechListener& listener, Monitor& monitor) const final;

 private:
  virtual std::unique_ptr<PhonemeVoice> voice_for(const SynthesisOptions& options) const = 0;
  void speak(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
             const SpeechListener& listener, const Monitor& monitor) const;
};

// For whole numbers of frames, one for each token: the first frame of each, and the one after the last. Throws if they
// are not numbers, or add up to more than `most`.
std::vector<int64_t> first_frames(std::span<const float> durations, int64_t most);
// i64 [frames]: the token of each frame.
Tensor tokens_of_frames(std::span<const int64_t> first_frames);
// Within [-1, 1].
std::vector<float> clamped_samples(const Tensor& waveform);

}  // namespace voxport
