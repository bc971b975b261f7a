#include "text/unicode/language.h"

#include <unicode/uloc.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/format.h"
#include "text/unicode/chinese.h"

namespace voxport {
namespace {

// Each entry is a code, then the other codes and the names that mean it. Javanese keeps Whisper's "jw".
constexpr std::string_view kLanguages =
    "af,afrikaans;am,amharic;ar,arabic;as,assamese;az,azerbaijani;ba,bashkir;be,belarusian;bg,bulgarian;"
    "bn,bengali,bangla;bo,tibetan;br,breton;bs,bosnian;ca,catalan,valencian;cs,czech;cy,welsh;da,danish;de,german;"
    "el,greek;en,english;es,spanish,castilian;et,estonian;eu,basque;fa,persian,farsi;fi,finnish;fo,faroese;fr,french;"
    "gl,galician;gu,gujarati;ha,hausa;haw,hawaiian;he,iw,hebrew;hi,hindi;hr,croatian;ht,haitian creole,haitian;"
    "hu,hungarian;hy,armenian;id,indonesian;is,icelandic;it,italian;ja,japanese;jw,jv,javanese;ka,georgian;kk,kazakh;"
    "km,khmer;kn,kannada;ko,korean;la,latin;lb,luxembourgish,letzeburgesch;ln,lingala;lo,lao;lt,lithuanian;lv,latvian;"
    "mg,malagasy;mi,maori;mk,macedonian;ml,malayalam;mn,mongolian;mr,marathi;ms,malay;mt,maltese;my,myanmar,burmese;"
    "ne,nepali;nl,dutch,flemish;nn,nynorsk;no,nb,norwegian,bokmal;oc,occitan;pa,punjabi,panjabi;pl,polish;"
    "ps,pashto,pushto;pt,portuguese;ro,romanian,moldavian,moldovan;ru,russian;sa,sanskrit;sd,sindhi;"
    "si,sinhala,sinhalese;sk,slovak;sl,slovenian,slovene;sn,shona;so,somali;sq,albanian;sr,serbian;su,sundanese;"
    "sv,swedish;sw,swahili;ta,tamil;te,telugu;tg,tajik;th,thai;tk,turkmen;tl,fil,tagalog,filipino;tr,turkish;tt,tatar;"
    "uk,ukrainian;ur,urdu;uz,uzbek;vi,vietnamese;yi,yiddish;yo,yoruba;yue,zh-yue,cantonese;zh,cmn,chinese,mandarin";

std::optional<std::string> look_up(std::string_view spelling) {
  for (const std::string_view entry : split(kLanguages, ';')) {
    const std::vector<std::string_view> spellings = split(entry, ',');
    if (std::ranges::find(spellings, spelling) != spellings.end()) return std::string(spellings.front());
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> language_code(std::string_view code_or_name) {
  const std::string spelling = replace_all(ascii_lower(trim(code_or_name)), "_", "-");
  if (auto code = look_up(spelling)) return code;
  // Models know languages, not regions or scripts.
  return look_up(spelling.substr(0, spelling.find('-')));
}

std::optional<std::string> language_tag(std::string_view code_or_name) {
  std::optional<std::string> code = language_code(code_or_name);
  if (code != "zh" && code != "yue") return code;
  const std::optional<ChineseScript> script = script_of_tag(code_or_name);
  if (!script) return code;
  return *code + (script == ChineseScript::simplified ? "-Hans" : "-Hant");
}

std::optional<std::string> any_language_code(std::string_view code_or_name) {
  if (auto code = language_code(code_or_name)) return code;
  const std::string letters = ascii_lower(code_or_name.substr(0, code_or_name.find('-')));
  if (letters.size() != 3 || !std::ranges::all_of(letters, [](char c) { return c >= 'a' && c <= 'z'; })) return {};
  std::array<char, ULOC_LANG_CAPACITY> shortest{};
  UErrorCode status = U_ZERO_ERROR;
  uloc_getLanguage(letters.c_str(), shortest.data(), shortest.size(), &status);
  return language_code(shortest.data()).value_or(letters);
}

std::string parse_language(std::string_view code_or_name) {
  if (code_or_name.empty() || ascii_lower(code_or_name) == "auto") return {};
  std::optional<std::string> code = language_code(code_or_name);
  if (!code) fail_usage("unknown language '{}'; give a code such as de, a name such as German, or auto", code_or_name);
  return std::move(*code);
}

std::string parse_language_tag(std::string_view code_or_name) {
  return language_tag(code_or_name).value_or(parse_language(code_or_name));
}

std::string language_name(std::string_view code) {
  for (const std::string_view entry : split(kLanguages, ';')) {
    const std::vector<std::string_view> spellings = split(entry, ',');
    if (spellings.front() != code) continue;
    const auto is_name = [](std::string_view each) { return each.size() > 3 && each[2] != '-'; };
    return std::string(*std::find_if(spellings.begin(), spellings.end() - 1, is_name));
  }
  return std::string(code);
}

std::vector<std::string> two_letter_languages() {
  std::vector<std::string> codes;
  for (const char* const* code = uloc_getISOLanguages(); *code != nullptr; ++code) {
    if (std::string_view(*code).size() == 2) codes.emplace_back(*code);
  }
  return codes;
}

}  // namespace voxport
