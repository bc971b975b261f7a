#include "models/phonemes/phonemizer.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "text/unicode/language.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

// The program gives tone 1 to each syllable that has none, and 7 to the last stressed one. Other sevens are the
// dictionary's. In English words, version 1.51 also prints a long vowel twice.
std::string without_default_tones(std::string_view phonemes) {
  static const Pattern added(R"(1|7(?=[^ˈ]*+\z)|(əl|əʊ|ɔː|ɑː|ɜː|ə)(?=\1))");
  return added.replace(phonemes, "");
}

// The library stresses a syllable in the neutral tone like any other. The rest are spellings that 1.51 alone has.
std::string as_the_library_spells(std::string_view phonemes) {
  static const Pattern neutral(R"((?<!\S)(?=[^\sˈˌ0-9ɜ]++1[^\sˈˌ0-9ɜ]*+(?!\S))([^aeiouyæɑəɛ]*+)(.))");
  static const Pattern yong(R"((?<!\S)ʲ?ˈyu([0-9ɜ])ŋ)");
  static const Pattern yu(R"((?<!\S)ʲ?ˈy)");
  static const Pattern ang(R"(a(?=[0-9ɜ]ŋ))");
  std::string result = neutral.replace(phonemes, [](const Match& m) { return fmt("{}ˈ{}", m[1], m[2]); });
  result = yong.replace(result, [](const Match& m) { return fmt("jˈonɡ{}", m[1]); });
  return ang.replace(yu.replace(result, "jˈy"), "ɑ");
}

// Distinct texts, which share one run of the program.
class EspeakBatch {
 public:
  void add(std::string_view text) { phonemes_.emplace(text, ""); }
  const std::string& phonemes_of(std::string_view text) const { return phonemes_.find(text)->second; }

  void run(const Espeak& espeak, const Monitor& monitor) {
    if (phonemes_.empty()) return;
    std::vector<std::string> texts;
    texts.reserve(phonemes_.size());
    for (const auto& entry : phonemes_) texts.push_back(entry.first);
    std::vector<std::string> found = espeak.phonemes(texts, monitor);
    for (size_t i = 0; i < texts.size(); ++i) phonemes_[texts[i]] = std::move(found[i]);
  }

 private:
  std::map<std::string, std::string, std::less<>> phonemes_;
};

void add_words(std::string& text, std::string_view words) {
  if (!words.empty()) text.append(text.empty() ? "" : " ").append(words);
}

}  // namespace

// Under the name "cmn", 1.51 reads the pinyin of its own dictionary as English.
Phonemizer::Phonemizer(const std::string& voice, std::string language, Notation notation)
    : language_(std::move(language)),
      is_mandarin_(language_code(voice) == "zh"),
      respell_(language_code(voice) == "vi" ? without_default_tones : notation.respell),
      espeak_(is_mandarin_ ? "cmn-latn-pinyin" : voice, notation.ties) {}

std::vector<std::string> Phonemizer::phonemes(std::span<const std::string> texts, const Monitor& monitor) const {
  if (is_mandarin_) return mandarin(texts, monitor);
  std::vector<std::string> results = espeak_.phonemes(texts, monitor);
  if (respell_ != nullptr) std::ranges::transform(results, results.begin(), respell_);
  return results;
}

// The program changes a tone by its neighbours (sandhi), and the library leaves that to the voice. So each character is
// also phonemized alone. Latin letters are English.
std::vector<std::string> Phonemizer::mandarin(std::span<const std::string> texts, const Monitor& monitor) const {
  static const Pattern stretch(R"(([\p{Latin}%][\p{Latin}%' ]*+)|[^\p{Latin}%]++)");
  static const Pattern unit(R"(\p{P}++\z(*SKIP)(*FAIL)|\p{sc=Han}|[^\p{sc=Han}\p{Pi}\p{Pf}\p{Ps}\p{Pe} ]++)");
  EspeakBatch chinese;
  EspeakBatch english;
  for (const std::string& text : texts) {
    stretch.for_each(text, [&](const Match& match) {
      if (!match[1].empty()) return english.add(match[0]);
      chinese.add(match[0]);
      unit.for_each(match[0], [&](const Match& each) { chinese.add(each[0]); });
    });
  }
  chinese.run(espeak_, monitor);
  english.run(Espeak("en"), monitor);

  std::vector<std::string> results;
  for (const std::string& text : texts) {
    std::string& result = results.emplace_back();
    stretch.for_each(text, [&](const Match& match) {
      if (!match[1].empty()) return add_words(result, english.phonemes_of(match[0]));
      std::string apart;
      unit.for_each(match[0], [&](const Match& each) { add_words(apart, chinese.phonemes_of(each[0])); });
      // With fewer words, its dictionary has joined some characters, and knows better how they are read there.
      const std::string& together = chinese.phonemes_of(match[0]);
      const bool has_compounds = std::ranges::count(together, ' ') < std::ranges::count(apart, ' ');
      add_words(result, as_the_library_spells(has_compounds ? together : apart));
    });
  }
  return results;
}

}  // namespace voxport
