// A synthesizer speaks texts, and its audio is compared with fp32's.
#include <cmath>

#include "base/files/output.h"
#include "base/files/text_file.h"
#include "convert/tasks/audio_scores.h"
#include "models/tasks/synthesizer.h"

namespace voxport {
namespace {

// Brief, since a model with random weights never stops; and a made-up voice, since a named one may need a download.
SynthesisOptions trial_voice(const Synthesizer& synthesizer, const fs::path& scratch) {
  SynthesisOptions options;
  // With random weights it would otherwise stop at once, or never.
  for (const char* ratio : {"min_length_ratio", "max_length_ratio"}) {
    if (synthesizer.capabilities().honours(ratio)) options.family[ratio] = {"2"};
  }
  if (const int64_t size = synthesizer.limits().speaker_size;
      size > 0 && synthesizer.capabilities().voice_languages.empty()) {
    std::vector<float> voice;
    voice.reserve(size);
    for (int64_t i = 0; i < size; ++i) voice.push_back(0.1F * std::sin(static_cast<float>(i * i)));
    options.voice_file = scratch / "voice.f32";
    OutputFile(options.voice_file).write(Tensor::of(voice).bytes());
  }
  return options;
}

Outcome speak_sample(const Synthesizer& synthesizer, const SynthesisOptions& options, const Sample& sample,
                     const Monitor& monitor) {
  const SynthesizerLimits limits = synthesizer.limits();
  std::vector<Utterance> utterances;
  for (const std::string& text : sample.texts) {
    const std::u32string characters = to_code_points(text);
    for_each_batch<char32_t>(characters, limits.utterance_characters, [&](std::span<const char32_t> part) {
      Utterance& utterance = utterances.emplace_back();
      for (const char32_t character : part) append_utf8(utterance.text, character);
    });
  }
  Outcome outcome{.sample_rate = synthesizer.sample_rate()};
  for_each_batch<Utterance>(utterances, limits.batch_utterances, [&](std::span<const Utterance> batch) {
    for (const Speech& speech : synthesizer.synthesize(batch, options, monitor))
      outcome.audio.insert(outcome.audio.end(), speech.samples.begin(), speech.samples.end());
  });
  return outcome;
}

Exercise load_synthesis(const Loader& loader, const GraphSource& graphs, const fs::path& scratch) {
  const std::shared_ptr<const Synthesizer> synthesizer = loader.load(kSynthesize, graphs);
  return [synthesizer, options = trial_voice(*synthesizer, scratch)](const Sample& sample, const Monitor& monitor) {
    return speak_sample(*synthesizer, options, sample, monitor);
  };
}

}  // namespace

TaskCheck synthesis_check() {
  return {.task = kSynthesize,
          .samples = kTextSamples,
          .load = load_synthesis,
          .score = [](const Trial& trial) { return score_audio(trial, "Text"); },
          // The brief run may stop before the end, so the model is only required to make sound.
          .wanted_by_export = [](const Outcome& /*brief*/) { return std::optional(Outcome()); }};
}

}  // namespace voxport
