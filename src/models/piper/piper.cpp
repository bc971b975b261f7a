#include "models/piper/piper.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "models/piper/files.h"
#include "models/piper/phonemes.h"
#include "models/tasks/synthesizer.h"

namespace voxport::piper {
namespace {

// The graph wants 192 values for each frame, and an id lasts two or three. Reading some twice cannot be heard.
constexpr int64_t kNoisePerId = 514;

// By Box and Muller's method, for an even count. The standard library's is slower, and differs between libraries.
Tensor normal_noise(int64_t count, uint64_t seed) {
  Tensor noise = Tensor::uninitialized(DType::f32, {count});
  const std::span<float> values = noise.values<float>();
  std::mt19937_64 generator(seed);
  const auto uniform = [&] { return static_cast<float>(static_cast<int32_t>(generator() >> 40U) + 1) / (1 << 24); };
  for (size_t i = 0; i < values.size(); i += 2) {
    const float radius = std::sqrt(-2 * std::log(uniform()));
    const float angle = 2 * std::numbers::pi_v<float> * uniform();
    values[i] = radius * std::cos(angle);
    values[i + 1] = radius * std::sin(angle);
  }
  return noise;
}

class PiperSynthesizer final : public Synthesizer {
 public:
  explicit PiperSynthesizer(const GraphSource& graphs)
      : voice_(Voice::parse(read_voice_config(graphs))),
        espeak_(voice_.espeak_voice.empty() ? std::nullopt : std::optional<Phonemizer>(voice_.espeak_voice)),
        network_(load_voice_graph(graphs)) {
    std::vector<std::string_view> names;
    for (const Port& port : network_->inputs()) names.push_back(port.name);
    names.pop_back();
    const std::string expected = fmt("input, input_lengths, scales{}", voice_.speaker_count > 1 ? ", sid" : "");
    require(join(names) == expected, "its graph takes {}, and its JSON file is for one that takes {}", join(names),
            expected);
  }

  int sample_rate() const override { return voice_.sample_rate; }

  // The graph runs one at a time; a batch shares a run of espeak-ng.
  SynthesizerLimits limits() const override {
    return {.utterance_characters = 250,
            .batch_utterances = 8,
            .language = voice_.language == "en" ? voice_.locale : voice_.language};
  }

  SynthesisCapabilities capabilities() const override {
    SynthesisCapabilities can{{.model = "this Piper voice", .options = {"speed"}, .languages = {voice_.language}}};
    for (const auto& [name, number] : voice_.speakers) can.voices.push_back(name);
    can.numbered_voices = voice_.speaker_count;
    can.advice = {{"language", "choose a voice of that language with `model=piper/NAME`"},
                  {"voice_file", "it takes the name of a speaker, and a voice's own files go with `model`"}};
    if (voice_.speaker_count == 1)
      can.advice["voice"] = "it has one speaker, so choose another with `model=piper/NAME`";
    return can;
  }

  std::u32string unsayable(std::string_view text, const Monitor& monitor) const override {
    return espeak_ ? unpronounceable(text, voice_, *espeak_, monitor) : spell(text, voice_).unsaid;
  }

  std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                 const Monitor& monitor) const override {
    std::vector<Pronunciation> pronunciations;
    if (espeak_) {
      pronunciations = pronounce(utterances, voice_, *espeak_, monitor);
    } else {
      for (const Utterance& utterance : utterances) pronunciations.push_back(spell(utterance.text, voice_));
    }
    std::vector<Speech> results;
    for (size_t i = 0; i < utterances.size(); ++i) {
      monitor.throw_if_cancelled();
      results.push_back(say(pronunciations[i], utterances[i].seed, options));
    }
    return results;
  }

 private:
  // Emoji and numbers can have far more phonemes than characters, and attention grows with the square.
  static constexpr size_t kMostPhonemes = 600;

  Speech say(const Pronunciation& pronunciation, uint64_t seed, const SynthesisOptions& options) const {
    Speech speech{.unsaid = pronunciation.unsaid};
    for (std::u32string_view rest = pronunciation.phonemes; !rest.empty();) {
      const size_t space = rest.size() > kMostPhonemes ? rest.rfind(U' ', kMostPhonemes) : rest.npos;
      const std::u32string_view part = rest.substr(0, space == rest.npos ? kMostPhonemes : space + 1);
      const Tensor audio = run(voice_.ids(part, speech.unsaid), seed++, options);
      for (const float sample : audio.values<float>()) speech.samples.push_back(std::clamp(sample, -1.0F, 1.0F));
      rest.remove_prefix(part.size());
    }
    return speech;
  }

  Tensor run(const std::vector<int64_t>& ids, uint64_t seed, const SynthesisOptions& options) const {
    const int64_t count = std::ssize(ids);
    const auto length_scale = static_cast<float>(voice_.length_scale / options.speed);
    std::vector<Tensor> inputs = {
        Tensor::of<int64_t>(ids, {1, count}), Tensor::of(std::vector{count}),
        Tensor::of(std::vector{voice_.noise_scale, length_scale, voice_.duration_noise_scale})};
    if (voice_.speaker_count > 1) inputs.push_back(Tensor::of(std::vector{voice_.speaker(options.voice)}));
    inputs.push_back(normal_noise(count * kNoisePerId, seed));
    return network_->run(std::move(inputs)).at(0).to(DType::f32);
  }

  Voice voice_;
  std::optional<Phonemizer> espeak_;
  std::unique_ptr<Session> network_;
};

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs) {
  return std::make_unique<PiperSynthesizer>(graphs);
}

}  // namespace

Family family() {
  return {.name = "piper",
          .loader = {kSynthesize, load_synthesizer},
          .published = {.find = find_voice, .advice = "for a Piper voice put NAME.onnx.json beside NAME.onnx"}};
}

}  // namespace voxport::piper
