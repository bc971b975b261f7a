#include "models/piper/synthesizer.h"

#include <algorithm>

#include "models/piper/files.h"
#include "models/piper/runner.h"
#include "models/piper/voice.h"

namespace voxport::piper {
namespace {

class ChosenSpeaker final : public PhonemeVoice {
 public:
  ChosenSpeaker(const Voice& voice, const Phonemizer* espeak, const Runner& runner, const SynthesisOptions& options)
      : voice_(voice),
        espeak_(espeak),
        runner_(runner),
        inference_{voice.noise_scale, static_cast<float>(voice.length_scale / options.speed),
                   voice.duration_noise_scale} {
    if (voice.speaker_count > 1) inference_.speaker = voice.speaker(options.voice);
  }

  std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Monitor& monitor) const override {
    if (espeak_ == nullptr) {
      std::vector<Pronunciation> spelled;
      for (const std::string& text : texts) spelled.push_back(voice_.spell(text));
      return spelled;
    }
    std::u32string marks(kClauseMarks);
    std::erase_if(marks, [&](char32_t mark) { return !voice_.knows(mark); });
    return voxport::pronounce(texts, *espeak_, marks, monitor);
  }

  // Emoji and numbers can have far more phonemes than characters, and attention grows with the square.
  size_t most_phonemes() const override { return 600; }

  Sound say(const SayRequest& request, const Monitor& monitor) const override {
    const PhonemeIds encoded = voice_.ids(request.phonemes);
    Sound sound = runner_.run(encoded.ids, inference_, request, monitor);
    sound.unknown = encoded.unknown;
    if (const std::vector<int64_t> of_ids = std::exchange(sound.starts, {}); !of_ids.empty()) {
      for (const size_t first : encoded.firsts) sound.starts.push_back(of_ids.at(first));
    }
    return sound;
  }

 private:
  const Voice& voice_;
  const Phonemizer* espeak_;
  const Runner& runner_;
  InferenceSettings inference_;
};

class PiperSynthesizer final : public PhonemeSynthesizer {
 public:
  explicit PiperSynthesizer(const GraphSource& graphs)
      : voice_(Voice::parse(read_voice_config(graphs))),
        espeak_(voice_.espeak_voice.empty() ? nullptr
                                            : std::make_unique<Phonemizer>(voice_.espeak_voice, voice_.language)),
        runner_(Runner::load(graphs, voice_.speaker_count > 1)) {}

  int sample_rate() const override { return voice_.sample_rate; }

  SynthesizerLimits limits() const override {
    return {.utterance_characters = 250,
            .batch_utterances = kBatchUtterances,
            .language = voice_.language == "en" ? voice_.locale : voice_.language};
  }

  SynthesisCapabilities capabilities() const override {
    SynthesisCapabilities can{{.model = "this Piper voice", .options = {"speed"}, .languages = {voice_.language}}};
    for (const auto& [name, number] : voice_.speakers) can.voices.push_back(name);
    can.voice_languages[""] = replace_all(voice_.locale, "_", "-");
    can.numbered_voices = voice_.speaker_count;
    can.advice = {{"language", "choose a voice of that language with `model=piper/NAME`"},
                  {"voice_file", "it takes the name of a speaker, and a voice's own files go with `model`"}};
    if (voice_.speaker_count == 1)
      can.advice["voice"] = "it has one speaker, so choose another with `model=piper/NAME`";
    return can;
  }

  std::u32string unsayable(std::string_view text, const SynthesisOptions& /*options*/,
                           const Monitor& monitor) const override {
    return espeak_ ? unpronounceable(text, *espeak_, monitor) : voice_.spell(text).unsaid;
  }

 private:
  std::unique_ptr<PhonemeVoice> voice_for(const SynthesisOptions& options) const override {
    return std::make_unique<ChosenSpeaker>(voice_, espeak_.get(), *runner_, options);
  }

  Voice voice_;
  std::unique_ptr<Phonemizer> espeak_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs) {
  return std::make_unique<PiperSynthesizer>(graphs);
}

}  // namespace voxport::piper
