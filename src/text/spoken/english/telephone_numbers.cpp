// Telephone numbers, and other codes that are said digit by digit.
#include <algorithm>

#include "base/format.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

std::string by_digits(const Match& match) {
  static const Pattern digits("[0-9]+");
  std::vector<std::string> groups;
  digits.for_each(match[0], [&](const Match& group) { groups.push_back(digit_words(group[0])); });
  return (match[0].starts_with('+') ? "plus " : "") + join(groups);
}

int64_t digit_count(const Match& match) {
  return std::ranges::count_if(match[0], [](char each) { return each >= '0' && each <= '9'; });
}

bool has_cue(const Match& match) {
  static const Pattern cue(
      R"(\b(?i:call|dial|ring|text|tel|(?:tele)?phone|fax|mobile|cell|hotline|helpline|isbn|zip|pin|postcode))"
      R"((?: (?:me|us|him|her|them|on|at|is|was|number|code|now|free)){0,3}[.:]? \z)");
  static const Pattern amount = english_pattern("{counted}");
  return follows(match, cue) && !amount.starts(match.after);
}

// "867-5309" is one, and "250-1250 grams" or "pages 998-1012" is a range.
bool is_local_number(const Match& match) {
  static const Pattern range_cue = english_pattern(R"(\b(?:{label}(?<!number)|from|between|about|of) \z)");
  static const Pattern amount = english_pattern("{counted}");
  if (has_cue(match) || match[2].starts_with('0')) return true;
  if (amount.starts(match.after) || follows(match, range_cue)) return false;
  const bool is_round = match[1].ends_with('0') && match[2].ends_with('0');
  return !is_round && parse_integer(match[2]) > 2 * parse_integer(match[1]).value_or(0);
}

}  // namespace

void add_telephone_numbers(Rules& rules) {
  // With a country's or a trunk prefix.
  rules.add(
      R"(«(?<![-+])(?<!\d )(?:\+\d{1,15}(?: ?\(\d{1,4}\) ?\d{1,8})?|\(0\d{1,4}\)|0\d{1,10})(?:[ .-]\d{1,8}){0,6}»)",
      [](const Match& m) {
        static const Pattern date(R"(\d\d[.-]\d\d?[.-]\d{4})");
        return digit_count(m) >= 9 && !date.starts(m[0]) ? by_digits(m) : unchanged(m);
      });
  // North America's, with or without an area code.
  rules.add(R"(«(?<!-)(?:1[ .-])?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([ .-])\d{3}\1)\d{4}»)", by_digits);
  rules.add(R"(«(?<![-$£€])(\d{3})-(\d{4})»(?!-\d))",
            [](const Match& m) { return is_local_number(m) ? by_digits(m) : unchanged(m); });
  // An ISBN or an account; not a date.
  rules.add(R"(«(?<!-)\d++(?:-\d++){2,9}»)",
            [](const Match& m) { return digit_count(m) > 8 ? by_digits(m) : unchanged(m); });
  rules.add(R"(«\d{2,15}(?:[ -]\d{2,8}){0,5}»)",
            [](const Match& m) { return digit_count(m) >= 3 && has_cue(m) ? by_digits(m) : unchanged(m); });
}

}  // namespace voxport::spoken
