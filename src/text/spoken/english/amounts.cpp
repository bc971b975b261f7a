// Money, measures, fractions, and the ranges and signs of numbers.
#include "base/format.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

struct Tables {
  Table currencies{
      "$=dollar/dollars,US$=US dollar/US dollars,A$=Australian dollar/Australian dollars,"
      "C$=Canadian dollar/Canadian dollars,£=pound/pounds,€=euro/euros,¥=yen,₹=rupee/rupees,"
      "USD=US dollar/US dollars,EUR=euro/euros,GBP=pound/pounds"};
  Table cents{"$=cent/cents,US$=cent/cents,£=penny/pence,€=cent/cents"};
  Table scales{"k=thousand,K=thousand,m=million,M=million,mn=million,B=billion,b=billion,bn=billion,tn=trillion"};
  Table units{
      "%=percent,¢=cent/cents,°=degree/degrees,°C=degree Celsius/degrees Celsius,℃=degree Celsius/degrees Celsius,"
      "°F=degree Fahrenheit/degrees Fahrenheit,km=kilometer/kilometers,cm=centimeter/centimeters,"
      "mm=millimeter/millimeters,m=meter/meters,nm=nanometer/nanometers,µm=micrometer/micrometers,㎡=square "
      "meter/square meters,m²=square meter/square meters,"
      "km²=square kilometer/square kilometers,m³=cubic meter/cubic meters,sq ft=square foot/square feet,"
      "sq km=square kilometer/square kilometers,mi=mile/miles,yd=yard/yards,ft=foot/feet,g=gram/grams,"
      "kg=kilogram/kilograms,mg=milligram/milligrams,µg=microgram/micrograms,l=liter/liters,L=liter/liters,"
      "ml=milliliter/milliliters,mL=milliliter/milliliters,tsp=teaspoon/teaspoons,tbsp=tablespoon/tablespoons,"
      "Tbsp=tablespoon/tablespoons,fl oz=fluid ounce/fluid ounces,lb=pound/pounds,lbs=pound/pounds,oz=ounce/ounces,"
      "mph=mile per hour/miles per hour,km/h=kilometer per hour/kilometers per hour,"
      "kph=kilometer per hour/kilometers per hour,m/s=meter per second/meters per second,"
      "ms=millisecond/milliseconds,sec=second/seconds,secs=second/seconds,min=minute/minutes,mins=minute/minutes,"
      "h=hour/hours,hr=hour/hours,hrs=hour/hours,pts=point/points,kcal=kilocalorie/kilocalories,"
      "Hz=hertz,kHz=kilohertz,MHz=megahertz,GHz=gigahertz,kW=kilowatt/kilowatts,MW=megawatt/megawatts,"
      "GW=gigawatt/gigawatts,kWh=kilowatt hour/kilowatt hours,kB=kilobyte/kilobytes,KB=kilobyte/kilobytes,"
      "MB=megabyte/megabytes,GB=gigabyte/gigabytes,TB=terabyte/terabytes,Mbps=megabit per second/megabits per second"};
  Table fractions{"½=1/2,⅓=1/3,⅔=2/3,¼=1/4,¾=3/4,⅛=1/8,⅜=3/8,⅝=5/8,⅞=7/8"};
};

const Tables& tables() {
  static const Tables all;
  return all;
}

std::string scaled(std::string_view amount, std::string_view scale) {
  if (scale.empty()) return cardinal_words(amount);
  return fmt("{} {}", cardinal_words(amount),
             tables().scales.has(scale) ? tables().scales.said(scale) : std::string(scale));
}

// As in "a $5 bill" and "a 10 km race", where the unit is singular.
bool is_attribute(const Match& match) {
  static const Pattern article(R"(\b[Aa]n? \z)");
  static const Pattern noun(R"( (?!(?:a|an|and|or|to|in|of|for|per|on|at)\b)\p{Ll})");
  return noun.starts(match.after) && follows(match, article);
}

std::string money(std::string_view sign, std::string_view amount, std::string_view scale, bool attribute = false) {
  const Tables& all = tables();
  const auto counted = [&](std::string_view number, const Table& names) {
    return fmt("{} {}", cardinal_words(number), names.said(sign, number != "1" && !attribute));
  };
  if (!scale.empty()) return fmt("{} {}", scaled(amount, scale), all.currencies.said(sign, !attribute));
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

double size_of(std::string_view amount) { return parse_number(replace_all(amount, ",", "")).value_or(0); }

// The groups are the sign, an amount and its scale, what links them, the sign again, and the other amount and scale.
std::string money_range(const Match& match) {
  static const Pattern cents(R"([0-9,]*\.[0-9]{2}\z)");
  const bool is_dash = match[4].find_first_of("ta") == std::string_view::npos;
  const bool shares_scale = match[3].empty() && !match[7].empty() && size_of(match[2]) < size_of(match[6]);
  // "$5 to 10 people" is no range, nor is "$20 - 3 left".
  if (!shares_scale &&
      (!is_dash || (match[4].starts_with(' ') && match[5].empty() && size_of(match[2]) > size_of(match[6]))))
    return unchanged(match);
  const bool stands_alone =
      match[7].empty() ? cents.starts(match[2]) || cents.starts(match[6]) : match[3].empty() && !shares_scale;
  return set_apart(match, fmt("{}{}{}", stands_alone ? money(match[1], match[2], match[3]) : scaled(match[2], match[3]),
                              is_dash ? " to " : match[4], money(match[1], match[6], match[7])));
}

// The groups are the whole part, the numerator, the denominator and a unit.
std::string fraction(const Match& match) {
  if (parse_integer(match[2]) >= parse_integer(match[3])) return unchanged(match);
  std::string part = match[3] == "4" ? "quarter" : ordinal_words(match[3]);
  if (match[3] == "2") part = "half";
  if (match[2] != "1") part += 's';
  const std::string unit =
      match[4].empty() ? "" : " " + tables().units.said(match[4], !match[1].empty()) + full_stop(match);
  if (match[1].empty()) return fmt("{} {}{}", cardinal_words(match[2]), part, unit);
  const std::string article = part == "eighth" ? "an" : "a";
  return fmt("{} and {} {}{}", cardinal_words(match[1]), match[2] == "1" ? article : cardinal_words(match[2]), part,
             unit);
}

// The groups are the amount and the unit.
std::string measure(const Match& match) {
  static const Pattern plural = english_pattern("{counted}");
  const bool is_million = match[2] == "m" && match[0].find(' ') == std::string_view::npos && plural.starts(match.after);
  if (is_million) return scaled(match[1], "m");
  const std::string unit = tables().units.said(match[2], match[1] != "1" && !is_attribute(match));
  return set_apart(match, fmt("{} {}{}", cardinal_words(match[1]), unit, full_stop(match)));
}

void add_ranges_and_signs(Rules& rules) {
  // A range, but not several numbers with hyphens between them, as in a part number.
  rules.add(R"((?<=\d|%|°|°[CF]|\dk)(?<!-\d|-\d\d|-\d{3}|-\d{4})[-–](?=[$£€]?\d++(?![-–]\d)))", " to ");
  // With spaces it is a range only if it rises, and may be a sum.
  rules.add(R"(«({number}) [-–] (?=({number})( =)?))", [](const Match& m) {
    if (!m[3].empty()) return fmt("{} minus ", m[1]);
    static const Pattern label = english_pattern(R"(\b{label}(?<!s) \z)");
    return size_of(m[1]) < size_of(m[2]) && !follows(m, label) ? fmt("{} to ", m[1]) : unchanged(m);
  });
}

}  // namespace

void add_amounts(Rules& rules) {
  using M = const Match&;
  const Tables& all = tables();
  const std::string currency = R"((?<!\p{L}(?=\p{L})))" + all.currencies.group();
  const std::string scale = "(?|" + all.scales.group() + R"(\b| ((?i:thousand|[mb]illion|trillion)|bn)\b)?)";
  // The dot of "2 tbsp. sugar" goes with the unit, but not that of "It rose 5%. 3 left."
  const std::string unit = all.units.group() + R"((?![\w'’])(?:(?<=\p{Ll})\.(?= \p{Ll}| \())?)";

  rules.add(R"((?<![^ (\[=:~≈<>/])(?<!\d )[-–](?=[$£€]?\.?\d)|(?<![$£€])− ?(?=[$£€]?\.?\d))", " minus ");
  rules.add(R"(([$£€])[-–−](?=\d))", [](M m) { return fmt("minus {}", m[1]); });
  rules.add(currency + " ?({number})" + scale + R"(( ?[-–] ?| to | and )(\1)?({number})(?!%))" + scale, money_range);
  rules.add(
      R"((?<=\d|\d[kKmM]|\d \p{L}{2}|\d\p{L}{2})(?<!km)/(?=(?:hour|day|week|month|year|night|person|user|min|kg|lb|share|gallon|litre|liter)\b))",
      " per ");
  rules.add(currency + " ?({number})" + scale,
            [](M m) { return set_apart(m, money(m[1], m[2], m[3], is_attribute(m))); });

  rules.add(all.fractions.group(), [](M m) {
    return set_apart(m, fmt("{}/{}", tables().fractions.said(m[1]), tables().fractions.said(m[1], /*plural=*/true)));
  });
  rules.add(R"(«({number})/(5|10|100)»(?:(?= stars)|(?<=\.\d/5|\.\d/10|\d\d/100|\b10/10)))",
            [](M m) { return fmt("{} out of {}", m[1], m[2]); });
  rules.add(R"((?<=\d/\d)[-–](?=\d))", " to ");
  rules.add(R"(«(?:(\d{1,3})[ -])?([1-9])/([2-9]|10|16|100)»(?: )" + unit + ")?", fraction);
  add_ranges_and_signs(rules);
  rules.add("({number})" + scale + " ?" + all.currencies.group() + R"((?!\w))",
            [](M m) { return set_apart(m, money(m[3], m[1], m[2])); });

  rules.add(R"(«(\d)(?:['’′]| ft) ?(\d\d?)(?:["”″]| in\b))", [](M m) { return fmt("{} foot {}", m[1], m[2]); });
  rules.add(R"((?<=\d) ?[x×*] ?(?=\d))", [](M m) {
    static const Pattern hexadecimal(R"(\b0\z)");
    if (m[0] == "x" && follows(m, hexadecimal)) return unchanged(m);
    static const Pattern sum(R"([0-9., x×]+=)");
    return std::string(m[0].find('*') != std::string_view::npos || sum.starts(m.after) ? " times " : " by ");
  });
  rules.add(R"((?<=\d)(?: ?[°º] ?|(?<=\b\d{3}) ?)([CF])\b)", [](M m) {
    static const Pattern label = english_pattern(R"(\b(?:{label}|[Ss]eat) \d+\z)");
    return follows(m, label) ? unchanged(m) : fmt("°{}", m[1]);
  });
  rules.add(R"((?<=[CFg]|ml)/(?=\d))", " or ");
  rules.add(R"((?<!\p{L})({number})[ -]?)" + unit, measure);
  rules.add(R"(«({number})(k|M|bn)\b)", [](M m) { return scaled(m[1], m[2]); });
  rules.add(R"(«({number})x\b)", [](M m) { return fmt("{} times", m[1]); });
}

}  // namespace voxport::spoken
