#include "models/kokoro/synthesizer.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "models/kokoro/languages.h"
#include "models/kokoro/runner.h"
#include "models/kokoro/settings.h"
#include "models/kokoro/voices.h"

namespace voxport::kokoro {
namespace {

using Symbols = std::map<char32_t, int64_t>;

// Each line is a character, a space and an id.
Symbols read_symbols(const GraphSource& graphs) {
  Symbols symbols;
  const std::string list = decode_text(graphs.file(kTokensFile).view());
  for (const std::string_view line : split(list, '\n')) {
    const size_t space = line.rfind(' ');
    if (space == line.npos) continue;
    const std::u32string symbol = to_code_points(space == 0 ? " " : line.substr(0, space));
    const std::optional<int64_t> id = parse_integer(line.substr(space + 1));
    require(id.has_value(), "{} has the line '{}', where a symbol and its id belong", kTokensFile, line);
    if (symbol.size() == 1) symbols[symbol[0]] = *id;
  }
  return symbols;
}

class ChosenVoice final : public PhonemeVoice {
 public:
  ChosenVoice(const Runner& runner, const Symbols& symbols, const Language& language, Tensor styles, double speed)
      : runner_(runner),
        symbols_(symbols),
        espeak_(language.phonemizer()),
        styles_(std::move(styles)),
        speed_(static_cast<float>(speed)) {}

  // Like its makers, it drops the marks of espeak-ng's that the model has no symbol for.
  std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Monitor& monitor) const override {
    std::vector<Pronunciation> results = voxport::pronounce(texts, espeak_, kClauseMarks, monitor);
    for (Pronunciation& result : results)
      std::erase_if(result.phonemes, [&](char32_t symbol) { return !symbols_.contains(symbol); });
    return results;
  }

  size_t most_phonemes() const override { return kVoiceRows; }

  Sound say(const SayRequest& request, const Monitor& monitor) const override {
    std::vector<int64_t> ids = {0};
    for (const char32_t symbol : request.phonemes) ids.push_back(symbols_.at(symbol));
    ids.push_back(0);
    Sound sound = runner_.run(ids, styles_.rows(std::ssize(request.phonemes) - 1, 1), speed_, request, monitor);
    if (!sound.starts.empty()) sound.starts = {sound.starts.begin() + 1, sound.starts.end() - 1};
    return sound;
  }

 private:
  const Runner& runner_;
  const Symbols& symbols_;
  Phonemizer espeak_;
  Tensor styles_;
  float speed_;
};

class KokoroSynthesizer final : public PhonemeSynthesizer {
 public:
  explicit KokoroSynthesizer(const GraphSource& graphs) : runner_(graphs), symbols_(read_symbols(graphs)) {
    const std::string names = runner_.metadata().text_or(kVoiceNamesKey, "");
    if (!names.empty()) voices_ = split_voices(graphs.file(kVoicesFile), split(names, ','));
  }

  int sample_rate() const override { return kSampleRate; }

  SynthesizerLimits limits() const override {
    return {.utterance_characters = 300, .batch_utterances = kBatchUtterances, .speaker_size = kVoiceRows * kStyleSize};
  }

  SynthesisCapabilities capabilities() const override {
    SynthesisCapabilities can{{.model = "Kokoro", .options = {"speed", "voice_file"}}};
    for (const Language& language : languages()) {
      if (!language.espeak_voice.empty() && (can.languages.empty() || !can.knows(language.code())))
        can.languages.push_back(language.code());
    }
    for (const auto& [name, styles] : voices_) {
      const Language* own = language_of_voice(name);
      if (own != nullptr && own->espeak_voice.empty()) continue;
      can.voices.push_back(name);
      can.voice_languages[name] = (own != nullptr ? *own : languages()[0]).tag;
    }
    can.advice = {{"language", "its Japanese and Chinese need front ends that voxport lacks"}};
    can.blends_voices = true;
    return can;
  }

  std::string language_for(const SynthesisOptions& options) const override {
    return std::string(language_of(options).tag);
  }

  void check_values(const SynthesisOptions& options) const override { voice_for(options); }

  bool fits_stored_voice(const fs::path& file) const override {
    try {
      read_voice(Bytes::map(file));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::u32string unsayable(std::string_view text, const SynthesisOptions& options,
                           const Monitor& monitor) const override {
    return unpronounceable(text, language_of(options).phonemizer(), monitor);
  }

 private:
  // That of the voice, or of the first in a blend, unless the options name another.
  static const Language& language_of(const SynthesisOptions& options) {
    const Language* own =
        language_of_voice(ascii_lower(options.voice.empty() ? options.voice_file.filename().string() : options.voice));
    if (own != nullptr && (options.language.empty() || options.language == own->code())) return *own;
    const auto named = std::ranges::find(languages(), options.language, &Language::code);
    return named == languages().end() ? languages()[0] : *named;
  }

  std::string usual_voice(const Language& language) const {
    const auto speaks_it = [&](const auto& entry) { return language_of_voice(entry.first) == &language; };
    if (voices_.empty() || voices_.contains(language.usual_voice())) return language.usual_voice();
    const auto found = std::ranges::find_if(voices_, speaks_it);
    return (found == voices_.end() ? voices_.begin() : found)->first;
  }

  std::unique_ptr<PhonemeVoice> voice_for(const SynthesisOptions& options) const override {
    SynthesisOptions chosen = options;
    if (chosen.voice.empty() && chosen.voice_file.empty()) chosen.voice = usual_voice(language_of(options));
    const auto from_file = [&] { return read_voice(Bytes::map(chosen.voice_file)); };
    const Tensor styles = chosen.voice.empty()
                              ? with_context(fmt("cannot take the voice from {}", chosen.voice_file), from_file)
                              : blend_voices(voices_, chosen.voice);
    return std::make_unique<ChosenVoice>(runner_, symbols_, language_of(chosen), styles, options.speed);
  }

  Runner runner_;
  Symbols symbols_;
  Voices voices_;
};

}  // namespace

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs) {
  return std::make_unique<KokoroSynthesizer>(graphs);
}

}  // namespace voxport::kokoro
