#include "text/spoken/spell.h"

#include "base/format.h"
#include "text/spoken/english/english.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport {
namespace {

std::string_view code_of(std::string_view language) { return language.substr(0, language.find_first_of("-_")); }

bool puts_the_day_first(std::string_view language) {
  static const Pattern region("(?i)en[-_](?!us|ca|ph)[a-z]");
  return region.starts(language);
}

std::string with_plain_numbers(std::string_view paragraph, std::string_view code) {
  static const spoken::Table range_words(
      "ca=a,cs=až,da=til,de=bis,es=a,fr=à,it=a,nl=tot,no=til,pl=do,pt=a,sk=až,sv=till,vi=đến,zh=到");
  static const spoken::Table minus_words(
      "ca=menys,cs=mínus,da=minus,de=minus,es=menos,fr=moins,it=meno,nl=min,no=minus,pl=minus,pt=menos,ru=минус,"
      "sk=mínus,sv=minus,tr=eksi,uk=мінус,vi=âm,zh=负");
  static const Pattern numeral(R"((?<=\p{L}\p{L} )(?=[IVX]{2})X{0,3}(?:IX|IV|V?I{0,3})\b)");
  static const Pattern thousands(R"((?<![0-9.,]|[0-9] )[1-9][0-9]{0,2}(?: [0-9]{3}){1,6}(?! ?[0-9]))");
  static const Pattern minus(R"((?<![^ (\p{Han}])(?<![0-9] )[-–−](?=[0-9]))");
  static const Pattern range(R"((?<![0-9.,/–-])([1-9][0-9]{0,8})[-–](?=([1-9][0-9]{0,8})(?![0-9]|[-–/][0-9])))");
  std::string text = thousands.replace(paragraph, [](const Match& match) { return replace_all(match[0], " ", ""); });
  text = minus.replace(text, minus_words.has(code) ? minus_words.said(code) + " " : "-");
  // Italian voices make them the ordinals that they should be. Others would say "Roman four", or spell them.
  if (!code.empty() && code != "it")
    text = numeral.replace(text, [](const Match& match) { return roman_value(match[0]); });
  if (!range_words.has(code)) return text;
  return range.replace(text, [&](const Match& match) {
    const bool rises = parse_integer(match[1]) < parse_integer(match[2]);
    return rises ? fmt("{} {} ", match[1], range_words.said(code)) : spoken::unchanged(match);
  });
}

}  // namespace

bool is_english(std::string_view language) { return ascii_lower(code_of(language)) == "en"; }

std::string spell_out(std::string_view paragraph, std::string_view language) {
  if (is_english(language)) return spell_english(paragraph, puts_the_day_first(language));
  return with_plain_numbers(paragraph, code_of(language));
}

}  // namespace voxport
