#include "text/spell_english.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/text_file.h"
#include "text/number_words.h"
#include "text/pattern.h"

namespace voxport {
namespace {

// Entries are "written=said", with commas between them. What is said may be "singular/plural".
class Table {
 public:
  explicit Table(std::string_view entries) {
    for (const std::string_view entry : split(entries, ',')) {
      const size_t equals = entry.rfind('=');
      forms_[entry.substr(0, equals)] = split(entry.substr(equals + 1), '/');
    }
  }

  std::string said(std::string_view written, bool plural = false) const {
    const std::vector<std::string_view>& forms = forms_.at(written);
    return std::string(plural ? forms.back() : forms.front());
  }
  bool has(std::string_view written) const { return forms_.contains(written); }

  // For a pattern. An entry comes before those that it starts with.
  std::string alternatives() const {
    std::vector<std::string> quoted;
    quoted.reserve(forms_.size());
    for (const auto& entry : forms_) quoted.push_back(fmt(R"(\Q{}\E)", entry.first));
    return join(quoted, "|");
  }

 private:
  std::map<std::string_view, std::vector<std::string_view>, std::greater<>> forms_;
};

struct Tables {
  // Before a name.
  Table titles{
      "Mr=Mister,Mrs=Missus,Ms=Miz,Dr=Doctor,Prof=Professor,St=Saint,Mt=Mount,Ft=Fort,Capt=Captain,Col=Colonel,"
      "Gen=General,Gov=Governor,Lt=Lieutenant,Maj=Major,Sgt=Sergeant,Rev=Reverend,Sen=Senator,Rep=Representative,"
      "Hon=Honorable,Pres=President"};
  // Before a number.
  Table labels{
      "No=number,no=number,Nos=numbers,Fig=figure,fig=figure,Vol=volume,vol=volume,Ch=chapter,ch=chapter,"
      "p=page,pp=pages,Apt=apartment"};
  // These may end a sentence.
  Table endings{
      "Mr=Mister,Mrs=Missus,St=Street,Dr=Drive,Ave=Avenue,Rd=Road,Blvd=Boulevard,Jr=Junior,Sr=Senior,Inc=Incorporated,"
      "Ltd=Limited,Co=Company,Corp=Corporation,Bros=Brothers,Dept=Department,dept=department,etc=et cetera"};
  Table links{"e.g=for example,E.g=For example,i.e=that is,I.e=That is,vs=versus,approx=approximately,cf=compare"};
  Table months{
      "Jan=January,Feb=February,Mar=March,Apr=April,May=May,Jun=June,Jul=July,Aug=August,Sep=September,Oct=October,"
      "Nov=November,Dec=December"};
  Table currencies{"$=dollar/dollars,US$=US dollar/US dollars,£=pound/pounds,€=euro/euros,¥=yen,₹=rupee/rupees"};
  Table cents{"$=cent/cents,US$=cent/cents,£=penny/pence,€=cent/cents"};
  Table scales{"k=thousand,K=thousand,m=million,M=million,B=billion,bn=billion,tn=trillion"};
  Table units{
      "%=percent,¢=cent/cents,°=degree/degrees,°C=degree Celsius/degrees Celsius,"
      "°F=degree Fahrenheit/degrees Fahrenheit,km=kilometer/kilometers,cm=centimeter/centimeters,"
      "mm=millimeter/millimeters,kg=kilogram/kilograms,mg=milligram/milligrams,ml=milliliter/milliliters,"
      "lb=pound/pounds,lbs=pound/pounds,oz=ounce/ounces,ft=foot/feet,mph=mile per hour/miles per hour,"
      "km/h=kilometer per hour/kilometers per hour,ms=millisecond/milliseconds,min=minute/minutes,hrs=hour/hours,"
      "Hz=hertz,kHz=kilohertz,MHz=megahertz,GHz=gigahertz,kW=kilowatt/kilowatts,kWh=kilowatt hour/kilowatt hours,"
      "KB=kilobyte/kilobytes,MB=megabyte/megabytes,GB=gigabyte/gigabytes,TB=terabyte/terabytes"};
  Table fractions{"½=1/2,⅓=1/3,⅔=2/3,¼=1/4,¾=3/4,⅛=1/8"};
  Table signs{"&=and,+=plus,==equals,×=times,@=at,%=percent,±=plus or minus"};
};

const Tables& tables() {
  static const Tables all;
  return all;
}

// For an abbreviation that has just been read with its dot.
std::string full_stop(const Match& match) {
  static const Pattern new_sentence(R"(["”’)]*+(?:\z| ["“‘(]?(?!\w+day\b|[A-Z]{1,2}[SD]?T\b|UTC)\p{Lu}))");
  return match[0].ends_with('.') && (match.after.empty() || new_sentence.starts(match.after)) ? "." : "";
}

// With a space on each side that touches a letter, as in "mp3".
std::string set_apart(const Match& match, std::string_view words) {
  static const Pattern word(R"(\w)");
  const char last = match.before.empty() ? ' ' : match.before.back();
  const bool touches = (last >= '0' && last <= '9') || (last >= 'A' && last <= 'Z') || (last >= 'a' && last <= 'z');
  return fmt("{}{}{}", touches ? " " : "", words, word.starts(match.after) ? " " : "");
}

std::string title(const Match& match) {
  // "Main St. Then" is a street at the end of a sentence, unless the word before it only starts one.
  static const Pattern street_name(R"((?:\w,? \p{Lu}\w+|\d(?:st|nd|rd|th)) \z)");
  constexpr size_t kLookBack = 40;
  const std::string before = repair_utf8(match.before.substr(std::max(match.before.size(), kLookBack) - kLookBack));
  const bool is_street =
      (match[1] == "St" || match[1] == "Dr") && match[0].ends_with('.') && street_name.occurs_in(before);
  static const Pattern common_word(R"( (?:The|Then|It|He|She|They|We|I|You|A|An|In|On|At|There|This|That|But|And)\b)");
  return is_street && common_word.starts(match.after) ? std::string(match[0]) : tables().titles.said(match[1]);
}

std::string month_name(std::string_view written) { return tables().months.said(written.substr(0, 3)); }

std::string numeric_date(const Match& match, std::string_view year, std::string_view month, std::string_view day) {
  static const std::vector<std::string_view> kMonths = split("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", ' ');
  if (parse_integer(month) > 12) std::swap(month, day);
  const int64_t month_number = parse_integer(month).value_or(0);
  const int64_t day_number = parse_integer(day).value_or(0);
  if (month_number < 1 || month_number > 12 || day_number < 1 || day_number > 31) return std::string(match[0]);
  return fmt("{} {}, {}", month_name(kMonths[month_number - 1]), ordinal_words(day),
             year.size() == 4 ? year_words(year) : pair_words(year));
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

std::string money(std::string_view sign, std::string_view amount, std::string_view scale) {
  const Tables& all = tables();
  const auto counted = [&](std::string_view number, const Table& names) {
    return fmt("{} {}", cardinal_words(number), names.said(sign, number != "1"));
  };
  if (!scale.empty()) {
    return fmt("{} {} {}", cardinal_words(amount), all.scales.has(scale) ? all.scales.said(scale) : std::string(scale),
               all.currencies.said(sign, /*plural=*/true));
  }
  const size_t point = amount.find('.');
  if (point == std::string_view::npos || amount.size() != point + 3 || !all.cents.has(sign)) {
    return counted(amount, all.currencies);
  }
  const std::string_view whole = point == 0 ? "0" : amount.substr(0, point);
  const std::string_view cents = amount.substr(amount[point + 1] == '0' ? point + 2 : point + 1);
  if (cents == "0") return counted(whole, all.currencies);
  if (whole == "0") return counted(cents, all.cents);
  return fmt("{} and {}", counted(whole, all.currencies), counted(cents, all.cents));
}

// The groups are the whole part, the numerator and the denominator.
std::string fraction(const Match& match) {
  if (parse_integer(match[2]) >= parse_integer(match[3])) return std::string(match[0]);
  std::string part = match[3] == "4" ? "quarter" : ordinal_words(match[3]);
  if (match[3] == "2") part = "half";
  if (match[2] != "1") part += 's';
  if (match[1].empty()) return fmt("{} {}", cardinal_words(match[2]), part);
  const std::string_view article = part == "eighth" ? "an" : "a";
  return fmt("{} and {} {}", cardinal_words(match[1]),
             match[2] == "1" ? std::string(article) : cardinal_words(match[2]), part);
}

std::string decade(const Match& match) {
  std::string words = match[1].size() == 4 ? year_words(match[1]) : cardinal_words(match[1]);
  if (words.ends_with('y')) words.replace(words.size() - 1, 1, "ie");
  return words + "s";
}

std::string telephone(const Match& match) {
  static const Pattern digits("[0-9]+");
  std::vector<std::string> groups;
  digits.for_each(match[0], [&](const Match& group) { groups.push_back(digit_words(group[0])); });
  return (match[0].starts_with('+') ? "plus " : "") + join(groups);
}

struct Rule {
  // In `expression`, NUM is a number with any commas and decimals, and « and » are the edges of a number.
  Rule(const std::string& expression, std::string (*words)(const Match&)) : pattern(expand(expression)), say(words) {}

  static std::string expand(std::string expression) {
    for (const auto& [name, meaning] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
             {"«", R"((?<![\w/:])(?<!\d[.,]))"},
             {"»", R"((?![\w/]|[.,:]\d))"},
             {"NUM", R"((?:(?<!\d)(?:[1-9]\d{0,2}(?:,\d{3}){1,9}(?!\d)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++))"},
             {"MONTH",
              "(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|"
              R"(Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b)"},
             {"DAY", R"((0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?)"},
             {"ABBREVIATED", R"((?:(?<=\b\w{3}|Sept)(?<!May)\.)?)"},
             {R"(\d)", "(?:[0-9])"}}) {  // Not the digits of other scripts.
      expression = replace_all(expression, name, meaning);
    }
    return expression;
  }

  Pattern pattern;
  std::string (*say)(const Match&);
};

using M = const Match&;

void add_abbreviations(std::vector<Rule>& rules) {
  const Tables& all = tables();
  rules.emplace_back(R"(\b(?|()" + all.titles.alternatives() + R"()\.|(Mrs?|Ms|Dr|St|Mt))(?= \p{Lu}))", title);
  rules.emplace_back(R"((?<![\w.])()" + all.labels.alternatives() + R"()\. ?(?=\d))",
                     [](M m) { return tables().labels.said(m[1]) + " "; });
  rules.emplace_back(R"((?<!\w)[#№] ?(?=\d))", [](M) { return std::string("number "); });
  rules.emplace_back(R"(\b()" + all.endings.alternatives() + R"()\.(?!\w))",
                     [](M m) { return tables().endings.said(m[1]) + full_stop(m); });
  rules.emplace_back(R"(\b()" + all.links.alternatives() + R"()\b\.?)", [](M m) { return tables().links.said(m[1]); });
}

void add_dates_and_times(std::vector<Rule>& rules) {
  rules.emplace_back(R"(«(\d{4})([-/])(\d\d)\2(\d\d)»)", [](M m) { return numeric_date(m, m[1], m[3], m[4]); });
  rules.emplace_back(R"(«(\d\d?)(?|/(\d\d?)/(\d{4}|\d\d)|-(\d\d?)-(\d{4}))»)",
                     [](M m) { return numeric_date(m, m[3], m[1], m[2]); });
  rules.emplace_back(R"(«(\d\d?)\.(\d\d?)\.(\d{4})»)", [](M m) { return numeric_date(m, m[3], m[2], m[1]); });
  rules.emplace_back(R"(\bMONTHABBREVIATED DAY»(?:[-–]DAY»)?)", [](M m) {
    return fmt("{} {}{}", month_name(m[1]), ordinal_words(m[2]), m[3].empty() ? "" : " to " + ordinal_words(m[3]));
  });
  rules.emplace_back(R"((\b[Tt]he )?«DAY (?:of )?MONTH(?:ABBREVIATED(?= \d))?)", [](M m) {
    return fmt("{}{} of {}", m[1].empty() ? "the " : m[1], ordinal_words(m[2]), month_name(m[3]));
  });
  rules.emplace_back(R"(\bMONTHABBREVIATED(?= \d{4}»))", [](M m) { return month_name(m[1]); });
  rules.emplace_back(R"((?<=\d:\d\d|\d[ap]m)[-–](?=\d))", [](M) { return std::string(" to "); });
  rules.emplace_back(R"(«(0?[1-9]|1[0-2])(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?([AaPp])(?:\. ?[Mm]\b\.?|[Mm]\b))",
                     clock_time);
  rules.emplace_back(R"(«([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?()»)", clock_time);
}

void add_amounts(std::vector<Rule>& rules) {
  const Tables& all = tables();
  const std::string currency = "(" + all.currencies.alternatives() + ")";
  const std::string scale = "(?|(" + all.scales.alternatives() + R"()\b| (thousand|[mb]illion|trillion)\b)?)";
  rules.emplace_back(R"(«(?<!-)(?:\+?\d{1,2}[ -])?(?:\(\d{3}\) ?|\d{3}-)\d{3}-\d{4}»|«\d{3}-(?!\d\d00)\d{4}»)",
                     telephone);
  rules.emplace_back(R"((?<=\d|%)(?<!-\d|-\d\d|-\d{3}|-\d{4})[-–](?=[$£€]?\d++(?![-–]\d)))",
                     [](M) { return std::string(" to "); });
  rules.emplace_back(R"((?<![^ (])(?<!\d )[-−](?=[$£€]?\.?\d))", [](M) { return std::string("minus "); });
  rules.emplace_back(currency + " ?(NUM)" + scale, [](M m) { return set_apart(m, money(m[1], m[2], m[3])); });
  rules.emplace_back("(NUM) ?" + currency, [](M m) { return set_apart(m, money(m[2], m[1], "")); });
  rules.emplace_back("(" + all.fractions.alternatives() + ")", [](M m) {
    return set_apart(m, fmt("{}/{}", tables().fractions.said(m[1]), tables().fractions.said(m[1], /*plural=*/true)));
  });
  rules.emplace_back(R"(«(?:(\d{1,3}) )?([1-9])/([2-9]|10|16|100)»)", fraction);
  rules.emplace_back("(NUM) ?(" + all.units.alternatives() + R"()(?!\w))", [](M m) {
    return set_apart(m, fmt("{} {}", cardinal_words(m[1]), tables().units.said(m[2], m[1] != "1")));
  });
}

void add_numbers(std::vector<Rule>& rules) {
  rules.emplace_back(R"(«(NUM)(?i:st|nd|rd|th)\b)", [](M m) { return ordinal_words(m[1]); });
  rules.emplace_back(R"((?:(?<!\w)['’])?«([12]\d\d0|[1-9]0)['’]?s\b)", decade);
  rules.emplace_back(R"(«(1[0-9]\d\d|20\d\d)»)", [](M m) { return year_words(m[0]); });
  rules.emplace_back(R"((?<=\d)[/:](?=\d))", [](M) { return std::string(" "); });
  rules.emplace_back(R"((?<!\d)\d++(?:\.\d++){2,9}|NUM)", [](M m) { return set_apart(m, cardinal_words(m[0])); });
  rules.emplace_back(" ?(" + tables().signs.alternatives() + ") ?",
                     [](M m) { return fmt(" {} ", tables().signs.said(m[1])); });
}

// Each sees what the ones before it left.
std::vector<Rule> make_rules() {
  std::vector<Rule> rules;
  add_abbreviations(rules);
  add_dates_and_times(rules);
  add_amounts(rules);
  add_numbers(rules);
  rules.emplace_back(R"( (?= |[,.;:!?](?: |\z)))", [](M) { return std::string(); });
  return rules;
}

}  // namespace

std::string spell_english(std::string_view paragraph) {
  static const std::vector<Rule> kRules = make_rules();
  std::string text(paragraph);
  for (const Rule& rule : kRules) text = rule.pattern.replace(text, rule.say);
  return std::string(trim(text));
}

}  // namespace voxport
