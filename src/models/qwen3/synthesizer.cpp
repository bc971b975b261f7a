#include "models/qwen3/synthesizer.h"

#include <algorithm>

#include "models/qwen3/options.h"
#include "text/unicode/pattern.h"

namespace voxport::qwen3 {
namespace {

// Its pace drifts in much longer utterances, and it loses their last words.
constexpr int kLongestUtterance = 300;

void warn_of_unknown_scripts(std::span<const Utterance> script, Monitor& monitor) {
  static const Pattern unknown(
      R"((?![\p{Latin}\p{Cyrillic}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Common}])\p{L}{2})");
  const auto found = std::ranges::find_if(script, [](const Utterance& each) { return unknown.occurs_in(each.text); });
  if (found == script.end()) return;
  monitor.note(fmt("Qwen3-TTS was not trained on this script, and may say anything for it: {}", found->text));
}

class Qwen3Synthesizer final : public Synthesizer {
 public:
  explicit Qwen3Synthesizer(const GraphSource& graphs)
      : graphs_(graphs.kept()), defaults_(graphs.config("generation_config.json")), model_(graphs), codec_(graphs) {
    require(codec_.groups() == settings().groups, "the talker makes frames of {} codes, and the codec takes {}",
            settings().groups, codec_.groups());
  }

  int sample_rate() const override { return static_cast<int>(codec_.sample_rate()); }
  SynthesizerLimits limits() const override {
    return {.utterance_characters = kLongestUtterance, .batch_utterances = 8};
  }
  SynthesisCapabilities capabilities() const override { return capabilities_of(settings()); }
  bool fits_stored_voice(const fs::path& file) const override { return is_saved_voice_for(file, settings()); }

  void check_values(const SynthesisOptions& options) const override {
    Monitor silent;
    choose(options, /*encodes=*/false, silent);
  }

  std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                 const Monitor& monitor) const override {
    std::vector<Speech> results;
    QuietMonitor silenced(monitor);
    perform(utterances, 0, options, {.finish = [&](const Speech& speech) { results.push_back(speech); }}, silenced);
    return results;
  }

  void perform(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
               const SpeechListener& listener, Monitor& monitor) const override {
    warn_of_unknown_scripts(script, monitor);
    synthesize_script(model_, codec_, choose(options, /*encodes=*/true, monitor), script, first, listener, monitor);
  }

  std::string saved_voice(const SynthesisOptions& options, Monitor& monitor) const override {
    if (options.voice_file.empty())
      fail_option("voice_file", "only a cloned voice can be saved; give a Base model a recording as `voice_file`");
    return to_saved_voice(choose(options, /*encodes=*/true, monitor).conditioning.voice, settings());
  }

 private:
  const Settings& settings() const { return model_.settings(); }

  // Unless it `encodes` a recording, it only checks that the recording is usable.
  SynthesisPlan choose(const SynthesisOptions& options, bool encodes, Monitor& monitor) const {
    SynthesisPlan chosen = plan_synthesis(options, settings(), defaults_);
    const fs::path& file = options.voice_file;
    if (file.empty()) return chosen;
    Voice& voice = chosen.conditioning.voice;
    with_context(fmt("cannot take the voice from {}", file), [&] {
      if (is_saved_voice(file)) {
        if (!voice.text.empty()) fail_option("voice_text", "a saved voice is complete; leave out `voice_text`");
        voice = read_saved_voice(file, settings());
        return;
      }
      const std::vector<float> samples = read_reference(file, sample_rate(), /*whole=*/!voice.text.empty(), monitor);
      if (encodes) voice.speaker_embedding = embed_speaker(*graphs_, samples);
      if (encodes && !voice.text.empty()) voice.codes = encode_audio(*graphs_, samples);
    });
    return chosen;
  }

  // The encoders are loaded only while a recording is cloned.
  std::shared_ptr<const GraphSource> graphs_;
  Config defaults_;
  LanguageModel model_;
  CodecDecoder codec_;
};

}  // namespace

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs) {
  return std::make_unique<Qwen3Synthesizer>(graphs);
}

}  // namespace voxport::qwen3
