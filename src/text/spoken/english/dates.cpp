// Dates, times and years.
#include <array>

#include "base/format.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};

std::string month_name(std::string_view written) {
  for (const std::string_view name : kMonths) {
    if (name.starts_with(written)) return std::string(name);
  }
  return std::string(written);
}

// The text before the match may hold the "the".
std::string day_of_month(const Match& match, std::string_view days, std::string_view month) {
  static const Pattern article(R"(\b[Tt]he \z)");
  return fmt("{}{} of {}", follows(match, article) ? "" : "the ", days, month);
}

std::string numeric_date(const Match& match, std::string_view year, std::string_view month, std::string_view day,
                         bool day_first) {
  if (parse_integer(month) > 12) std::swap(month, day);
  const int64_t month_number = parse_integer(month).value_or(0);
  const int64_t day_number = parse_integer(day).value_or(0);
  if (month_number < 1 || month_number > 12 || day_number < 1 || day_number > 31) return unchanged(match);
  const std::string_view name = kMonths.at(month_number - 1);
  return fmt("{}, {}",
             day_first ? day_of_month(match, ordinal_words(day), name) : fmt("{} {}", name, ordinal_words(day)),
             year.size() == 4 ? year_words(year) : pair_words(year));
}

std::string days(std::string_view first, std::string_view last) {
  return ordinal_words(first) + (last.empty() ? "" : " to " + ordinal_words(last));
}

// The groups are hours, minutes, seconds, and "a" or "p".
std::string clock_time(const Match& match) {
  const int64_t hour = parse_integer(match[1]).value_or(0);
  std::string words = cardinal_words(std::to_string(hour));
  if (!match[2].empty() && match[2] != "00") {
    words += " " + pair_words(match[2]);
  } else if (match[4].empty()) {
    words += hour >= 1 && hour <= 12 ? " o'clock" : " hundred";
  }
  if (const int64_t seconds = parse_integer(match[3]).value_or(0); seconds > 0) {
    words += fmt(" and {} second{}", cardinal_words(std::to_string(seconds)), seconds == 1 ? "" : "s");
  }
  if (!match[4].empty()) words += fmt(" {}{}", ascii_lower(match[4]) == "a" ? "A-M" : "P-M", full_stop(match));
  return words;
}

std::string decade(const Match& match) {
  std::string words = match[1].size() == 4 ? year_words(match[1]) : cardinal_words(match[1]);
  if (words.ends_with('y')) words.replace(words.size() - 1, 1, "ie");
  return words + "s";
}

// The match is a number from 1000 to 2099, which is group 1, or a list or a range of them.
bool is_year(const Match& match) {
  static const Pattern certain = english_pattern(
      R"((?:\b(?:{month},?|{month} (?:the )?(?:[a-z-]+ to )?[a-z-]+(?:st|nd|rd|th),?|(?i:years?|year is|year was|since|until|till|circa|copyright|established|)"
      R"(spring|summer|autumn|fall|winter|early|late|mid|fiscal|born|died|dated|vintage)|A\.?D\.?|Q[1-4]|FY)[ -]|)"
      R"(©(?: ?)|\([Cc]\) |\b(?:pre|post)-)\z)");
  static const Pattern era(R"( ?(?:B\.?C|A\.?D|B?CE)\b)");
  static const Pattern amount = english_pattern("{counted}|\\+");
  static const Pattern quantity = english_pattern(
      R"(\b(?:{label}|(?:total|sum|population|crowd|army|maximum|minimum|average|score|capacity|height|cost|price) of|)"
      R"((?:rose|fell|up|down|increased|decreased) (?:by|to))[:,]? \z)");
  static const Pattern in(R"(\b(?i:in|during|throughout) \z)");
  static const Pattern preposition(
      R"(\b(?i:by|from|of|before|after|between|through|around|for|to|than|the|an?|its|his|her|their) \z|['’]s \z)");
  static const Pattern name = english_pattern(R"((?:[\w,] \p{Lu}\w+,?|\bEuro|\bCup) \z)");
  static const Pattern sentence_start = english_pattern(R"({start}\z)");
  static const Pattern verb_or_colon(R"(:| (?:was|saw|marked|brought|began|ended|will|has been|had been)\b|['’]s\b)");
  static const Pattern range(R"([0-9]{4} ?[-–/] ?[0-9])");

  const int64_t year = parse_integer(match[1]).value_or(0);
  const bool is_round = year % 50 == 0;
  const bool is_recent = year >= 1800 && year < 2060;
  if (era.starts(match.after)) return true;
  if (amount.starts(match.after)) {
    // "In 1914 soldiers marched" and "the 2024 elections", but "in 1500 cases".
    static const Pattern article(R"(\b(?i:the|its|their) \z)");
    static const Pattern noun(R"( \p{Ll}{4})");
    return !is_round && noun.starts(match.after) &&
           (follows(match, certain) || follows(match, in) || (year > 1900 && is_recent && follows(match, article)));
  }
  if (follows(match, certain) || follows(match, in)) return true;
  if (follows(match, quantity)) return false;
  if (match.before.ends_with('(') && match.after.starts_with(')')) return true;
  if (follows(match, sentence_start) && verb_or_colon.starts(match.after)) return true;
  if (range.starts(match[0])) return !is_round || !match[0].ends_with('0') || is_recent;
  if (follows(match, preposition)) return is_recent || !is_round;
  return is_recent && follows(match, name);
}

std::string years(const Match& match) {
  static const Pattern part("([0-9]+)| ?[-–/] ?");
  if (!is_year(match)) return unchanged(match);
  return part.replace(match[0], [](const Match& each) {
    if (each[1].empty()) return std::string(" to ");
    return each[1].size() == 4 ? year_words(each[1]) : pair_words(each[1]);
  });
}

}  // namespace

void add_dates(Rules& rules, bool day_first) {
  using M = const Match&;
  rules.add(R"(«(\d{4})([-/])(\d\d)\2(\d\d)(?:»|(T)(?=\d\d:)))",
            [=](M m) { return numeric_date(m, m[1], m[3], m[4], day_first) + (m[5].empty() ? "" : ", "); });
  rules.add(R"(«(\d\d?)(?|/(\d\d?)/(\d{4}|\d\d)|-(\d\d?)-(\d{4}))»)",
            [=](M m) { return numeric_date(m, m[3], m[day_first ? 2 : 1], m[day_first ? 1 : 2], day_first); });
  rules.add(R"(«(\d\d?)\.(\d\d?)\.(\d{4})»)", [=](M m) { return numeric_date(m, m[3], m[2], m[1], day_first); });
  const std::string dot = R"((?:(?<=\b\w{3}|Sept)(?<!May)\.)?)";
  rules.add(R"(«{day}(?: ?[-–] ?{day})? (?:of )?{month}(?:)" + dot + R"((?= \d))?)",
            [](M m) { return day_of_month(m, days(m[1], m[2]), month_name(m[3])); });
  rules.add(R"(\b{month})" + dot + " {day}»(?:[-–]{day}»)?", [=](M m) {
    static const Pattern said_already(R"((?:st|nd|rd|th) of \z)");
    if (follows(m, said_already)) return unchanged(m);
    return fmt("{} {}{}", month_name(m[1]), day_first ? "the " : "", days(m[2], m[3]));
  });
  rules.add(R"(\b{month})" + dot + R"((?= \d{4}»))", [](M m) { return month_name(m[1]); });

  rules.add(R"((?<=\d:\d\d|\d[ap]m|\d [ap]m|[ap]\.m\.) ?[-–] ?(?=\d)|(?<=\d)[-–](?=\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b))",
            " to ");
  rules.add(R"(«(0?[1-9]|1[0-2])(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?([AaPp])(?:\. ?[Mm]\b\.?|[Mm]\b))", clock_time);
  rules.add(R"(«([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?()»)", clock_time);
  // A race's time.
  rules.add(R"(«(\d\d?):([0-5]\d)(?=\.\d))", [](M m) {
    return fmt("{} {}", m[1], m[2].starts_with('0') ? fmt("oh {}", m[2].back()) : std::string(m[2]));
  });

  // Both ends have the same ending or unit, as in "1980s-1990s", "1st-3rd" and "5 km-10 km".
  rules.add(R"((?<=\d)(?:( ?\p{Ll}{1,3})\K[-–](?=[0-9.,]++\1\b)|(?:st|nd|rd|th)\K[-–](?=\d++(?:st|nd|rd|th)\b)))",
            " to ");
  rules.add(R"((?:(?<!\w)['’])?«([12]\d\d0|[1-9]0)['’]?s\b)", decade);
  const std::string year = R"((?:1\d|20)\d\d)";
  rules.add(R"(«(?<![$£€¥₹+−])(?<!\d[-–]|[ (][-–])()" + year + R"()(?:(?:,? (?:and|or|to|through) |, | ?[-–/] ?))" +
                year + R"((?!\d)|[-–/]\d\d(?!\d)){0,20}»)",
            years);
}

}  // namespace voxport::spoken
