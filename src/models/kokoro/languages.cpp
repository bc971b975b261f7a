#include "models/kokoro/languages.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "text/unicode/language.h"

namespace voxport::kokoro {
namespace {

constexpr auto kLanguages = std::to_array<Language>({
    {'a', "en-US", "en-us",
     "af_heart af_alloy af_aoede af_bella af_jessica af_kore af_nicole af_nova af_river af_sarah af_sky am_adam "
     "am_echo am_eric am_fenrir am_liam am_michael am_onyx am_puck am_santa"},
    {'b', "en-GB", "en", "bf_emma bf_alice bf_isabella bf_lily bm_daniel bm_fable bm_george bm_lewis"},
    {'e', "es-ES", "es", "ef_dora em_alex em_santa"},
    {'f', "fr-FR", "fr-fr", "ff_siwis"},
    {'h', "hi-IN", "hi", "hf_alpha hf_beta hm_omega hm_psi"},
    {'i', "it-IT", "it", "if_sara im_nicola"},
    {'p', "pt-BR", "pt-br", "pf_dora pm_alex pm_santa"},
    {'j', "ja-JP", "", "jf_alpha"},
    {'z', "zh-CN", "", "zf_xiaoxiao"},
});

using Replacements = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string with_replacements(std::string_view phonemes, Replacements replacements) {
  std::string result(phonemes);
  for (const auto& [from, to] : replacements) result = replace_all(result, from, to);
  return result;
}

// English has no such sounds but in names, so the voices never learned them.
std::string respell_english(std::string_view phonemes) {
  return with_replacements(phonemes, {{"ʲ", "j"}, {"r", "ɹ"}, {"x", "k"}, {"ɬ", "l"}});
}

// In the other languages, most pairs that are one phoneme have a letter of their own.
std::string respell_pairs(std::string_view phonemes) {
  return with_replacements(phonemes, {{"a^ɪ", "I"},
                                      {"a^ʊ", "W"},
                                      {"d^z", "ʣ"},
                                      {"d^ʒ", "ʤ"},
                                      {"e^ɪ", "A"},
                                      {"o^ʊ", "O"},
                                      {"s^s", "S"},
                                      {"t^s", "ʦ"},
                                      {"t^ʃ", "ʧ"},
                                      {"ɔ^ɪ", "Y"},
                                      {"ə^ʊ", "Q"},
                                      {"^", ""},
                                      {"c\u0327", "ç"}});
}

}  // namespace

Phonemizer Language::phonemizer() const {
  if (espeak_voice.empty()) {
    fail_usage(
        "Kokoro reads {} through a front end that voxport lacks; choose a voice of another language, or another "
        "`model`",
        language_name(code()));
  }
  return {std::string(espeak_voice), code(),
          code() == "en" ? Notation{.respell = respell_english} : Notation{.ties = true, .respell = respell_pairs}};
}

std::span<const Language> languages() { return kLanguages; }

const Language* language_of_voice(std::string_view name) {
  if (name.size() < 3 || (name.substr(1, 2) != "f_" && name.substr(1, 2) != "m_")) return nullptr;
  const auto* found = std::ranges::find(kLanguages, name[0], &Language::letter);
  return found == kLanguages.end() ? nullptr : found;
}

}  // namespace voxport::kokoro
