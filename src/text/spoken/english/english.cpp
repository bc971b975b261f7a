#include "text/spoken/english/english.h"

#include "base/format.h"
#include "base/utf8.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport {
namespace spoken {
namespace {

using M = const Match&;

// "1 200 000", but not "May 5 200 came" or a row of a table.
void add_spaced_thousands(Rules& rules) {
  rules.add(R"(«(?<!\d )[1-9]\d{0,2}(?: \d{3}){1,6}(?!\d|[/:]| \d))", [](M m) {
    static const Pattern label = english_pattern(R"(\b(?:{month}|{label}) \z)");
    const bool is_one_number = m[0].find(" 0") != std::string_view::npos || !follows(m, label);
    return is_one_number ? replace_all(m[0], " ", ",") : unchanged(m);
  });
}

void add_numbers(Rules& rules) {
  rules.add(R"(«({number})(?i:st|nd|rd|th)\b)", [](M m) { return ordinal_words(m[1]); });
  rules.add(R"((?<=\d)[/:](?=\d))", " ");
  rules.add(R"((?<!\d)\d++(?:\.\d++){2,9}|{number})", [](M m) { return set_apart(m, cardinal_words(m[0])); });
}

void add_signs(Rules& rules) {
  static const Table signs(
      "&=and,+=plus,==equals,×=times,÷=divided by,@=at,%=percent,±=plus or minus,−=minus,≈=about,≤=at most,"
      "<==at most,≥=at least,>==at least,≠=is not,!==is not,===equals,->=to,→=to,=>=to,§=section,©=copyright");
  rules.add(R"((?<!\w)~ ?(?=[$£€]?\d))", "about ");
  rules.add(R"((?<=\b[A-G])#(?!\w))", " sharp");
  rules.add(R"((?<= )<(?= )|(?<![\w<])<(?= ?[$£€]?\.?\d)|(?<=\b\w)<(?=\w\b(?!>)))", " less than ");
  rules.add(R"((?<=[^>] )>(?= )|(?<![\w>=-])>(?= ?[$£€]?\.?\d)|(?<=\b\w)(?<!<\w)>(?=\w\b))", " greater than ");
  rules.add(R"((?<=[a-z0-9)])\*(?=[a-z0-9(]\b)|(?<=\b\w )\*(?= \w\b))", " times ");
  rules.add(R"((?<=\w )\*(?= \w|[.,]|\z))", "star");
  rules.add(R"(\b(and)/(or)\b|\b(he|his|him)/(she|her)\b)",
            [](M m) { return m[1].empty() ? fmt("{} or {}", m[3], m[4]) : std::string("and or"); });
  add_amounts(rules);
  add_numbers(rules);
  // A row of them draws a line.
  rules.add("[=+]{3,}", " ");
  rules.add(" ?" + signs.group() + " ?", [](M m) { return fmt(" {} ", signs.said(m[1])); });
  rules.add(R"([*_<>|`•]++|#{2,})", " ");
}

Rules make_rules(bool day_first) {
  Rules rules;
  add_addresses(rules);
  add_capitals(rules);
  add_roman_numerals(rules);
  add_abbreviations(rules);
  add_telephone_numbers(rules);
  add_spaced_thousands(rules);
  add_dates(rules, day_first);
  add_signs(rules);
  rules.add(R"( (?= |[,.;:!?)](?:[ ,.]|\z))|(?<=\() ++)", "");
  return rules;
}

}  // namespace
}  // namespace spoken

std::string spell_english(std::string_view paragraph, bool day_first) {
  if (day_first) {
    static const spoken::Rules kDayFirst = spoken::make_rules(/*day_first=*/true);
    return std::string(trim(kDayFirst.apply(std::string(paragraph))));
  }
  static const spoken::Rules kMonthFirst = spoken::make_rules(/*day_first=*/false);
  return std::string(trim(kMonthFirst.apply(std::string(paragraph))));
}

bool looks_like_english(std::string_view text) {
  constexpr size_t kSampleBytes = 20'000;
  constexpr int kWordsForEachCommonOne = 12;
  static const Pattern word(
      R"((?i:(the|and|of|with|that|this|you|from|it|she|they|were|have|would|which|what|there|before|people|chapter)\b))"
      R"(|[\p{Han}\p{Hiragana}\p{Katakana}]|\p{L}++)");
  int words = 0;
  int common = 0;
  word.for_each(repair_utf8(text.substr(0, kSampleBytes)), [&](const Match& match) {
    ++words;
    common += match[1].empty() ? 0 : 1;
  });
  return common > 0 && common * kWordsForEachCommonOne >= words;
}

}  // namespace voxport
