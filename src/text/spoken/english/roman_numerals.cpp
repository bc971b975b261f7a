// Roman numerals. Their letters are also words, initials and acronyms, so most need a cue.
#include "base/format.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

constexpr std::string_view kNumeral = "(?=[IVXLCM])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})";
// From 1 to 39, which few words and acronyms spell.
constexpr std::string_view kSmallNumeral = "(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})";
constexpr std::string_view kEnd = R"((?<=\w)(?!\w|['’](?!s\b)\w|\.\w|-(?![IVX]+\b)\w))";

constexpr std::string_view kDivisions =
    "(?i:(?:act|annex|appendix|article|book|canto|category|chapter|class|division|episode|figure|grade|group|level|"
    "number|page|part|phase|plate|psalm|round|scene|schedule|season|section|series|sonnet|stage|stave|step|table|tier|"
    R"(title|type|unit|volume|war)s?|(?:ch|vol|pt|fig|no|pp?)\.|super bowl|vatican|apollo|saturn|mark|mk\.?))";
constexpr std::string_view kRulers =
    "(?:Albert|Alexander|Alfonso|Amenhotep|Baldwin|Benedict|Boniface|Carlos|Casimir|Catherine|Charles|Christian|"
    "Clement|Cleopatra|Constantine|Cyrus|Darius|David|Edward|Elizabeth|Emmanuel|Felipe|Ferdinand|Francis|Frederick|"
    "Frederik|Friedrich|George|Gregory|Gustaf|Gustav|Harald|Harold|Hassan|Henri|Henry|Innocent|Isabella|Ivan|James|"
    "John|Joseph|Julius|Justinian|Leo|Leopold|Louis|Ludwig|Malcolm(?! X)|Margrethe|Mary|Maximilian|Mehmed|Mohammed|"
    "Murad|Napoleon|Nicholas|Olav|Otto|Paul|Pedro|Peter|Philip|Philippe|Pius|Ptolemy|Rama|Ramesses|Ramses|Richard|"
    "Robert|Rudolf|Selim|Sixtus|Stephen|Suleiman|Thutmose|Urban|Wilhelm|Willem|William|Xerxes)";
constexpr std::string_view kRanks = "(?:King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Sultan|Pharaoh|Prince|Duke)";

std::string cardinal(std::string_view numeral) { return cardinal_words(roman_value(numeral)); }

// Nothing that the pronoun "I" would come before.
bool ends_a_name(std::string_view after) {
  static const Pattern rest(
      R"([,.;:!?)—–-]|['’]s| [(—–-]| (?:of|and|or|to|in|is|has|at|on|by|with|ruled|reigned|died|succeeded|begins|)"
      R"(covers|describes|ends|introduces|opens|shows|trials?|[Ss]cene)\b)");
  return after.empty() || rest.starts(after);
}

// The groups are the division's name, and one numeral or a list of them.
std::string division(const Match& match) {
  static const Pattern numeral(R"(\b(?:[IVXLCDM]+|[ivx]+)\b)");
  static const Pattern dash("[-–]");
  static const Pattern capital(R"(\p{Lu})");
  static const Pattern heading_start = english_pattern(R"((?:{start}|World )\z)");
  const bool is_name = capital.starts(match[1]);
  // "Appendix C" and "Part D" count by letters, and "size XL" or "Part CD" not at all.
  if (match[2] == "C" || match[2] == "L" || match[2] == "M" || (!is_name && match[2] == "x")) return unchanged(match);
  if (match[2] == "I" || match[2] == "i") {
    const bool is_heading = is_name && follows(match, heading_start);
    if (!is_heading && !(ends_a_name(match.after) && (is_name || !match.after.starts_with(',')))) {
      return unchanged(match);
    }
  }
  const std::string list = dash.replace(match[2], " to ");
  return fmt("{} {}", match[1], numeral.replace(list, [&](const Match& each) {
    // As in "after Part II and I was".
    const bool is_pronoun = each[0] == "I" && !each.before.empty();
    if (is_pronoun) return unchanged(each);
    // An abbreviation is known by the digits after it.
    return match[1].ends_with('.') ? roman_value(each[0]) : cardinal(each[0]);
  }));
}

// The groups are the name and the numeral.
std::string ruler(const Match& match) {
  static const Pattern rank = english_pattern(fmt(R"({} \z)", kRanks));
  static const Pattern subject = english_pattern(R"((?:{start}|\b(?:of|under|when|When) )\z)");
  static const Pattern surname = english_pattern(R"(\. (?!{opener})\p{Lu})");
  static const Pattern famous("(?:Elizabeth|Charles|Napoleon) I|(?:Henry|George|Charles) V");
  static const Pattern ranked(kRanks);
  if (match[2].size() == 1 && !ranked.starts(match[1]) && !follows(match, rank)) {
    if (surname.starts(match.after) && !famous.starts(match[0])) return unchanged(match);
    if (match[2] == "I" && !ends_a_name(match.after) && !follows(match, subject)) return unchanged(match);
  }
  return fmt("{} the {}", match[1], ordinal_words(roman_value(match[2])));
}

// Of two letters or more, and with no cue.
std::string lone_numeral(const Match& match) {
  static const Pattern name = english_pattern(R"(\b(?!{opener})\p{Lu}\w+ \z)");
  static const Pattern medical(
      R"( (?:drip|fluid|line|bag|drug|infusion|antibiotic|therapy|access|injection|pole)s?\b)");
  static const Pattern ordinal(R"( (?i:century|dynasty|olympiad|congress)\b)");
  if (ordinal.starts(match.after)) return ordinal_words(roman_value(match[0]));
  if (match[0] == "IV" && (medical.starts(match.after) || !follows(match, name))) return "I-V";
  if (match[0] == "XX" || match[0] == "XXX") return follows(match, name) ? cardinal(match[0]) : unchanged(match);
  return cardinal(match[0]);
}

}  // namespace

void add_roman_numerals(Rules& rules) {
  const std::string small = fmt("(?:{})", kSmallNumeral);
  const std::string lower = ascii_lower(small);
  const std::string any = fmt("(?:{}|{}){}", kNumeral, lower, kEnd);
  const std::string end(kEnd);
  rules.add(R"(\bWW ?(II?|[12])\b)",
            [](const Match& m) { return m[1] == "I" || m[1] == "1" ? "World War one" : "World War two"; });
  rules.add(fmt(R"(\b({}) ({}(?:(?:[-–]|, |,? and | or | to ){}){{0,9}}))", kDivisions, any, any), division);
  rules.add(fmt(R"(\b({}|{} \p{{Lu}}\p{{Ll}}+) ({}){})", kRulers, kRanks, small, end), ruler);
  rules.add(fmt(R"(\b({}(?: \p{{Lu}}\.)? \p{{Lu}}\p{{Ll}}+),? (III?|IV)(?<!\bI){})", kRulers, end), ruler);
  // A heading or an item of a list; not "I. M. Pei".
  rules.add(fmt(R"(\A(?!I\z|X?L\z)(?=[IVXLivx])({})(?=\z|[.)](?:\z| (?!\p{{Lu}}\.))|(?<=\w\w)(?::| [-–—])))", any),
            [](const Match& m) { return cardinal(m[1]); });
  rules.add(fmt(R"((?<!\w)\((?![xX]\))({}|{})\))", small, lower),
            [](const Match& m) { return fmt("({})", cardinal(m[1])); });
  rules.add(fmt(R"(\b(?=M[CDM]\w\w)(?=\w*[IVXL])(?:{}){})", kNumeral, end),
            [](const Match& m) { return year_words(roman_value(m[0])); });
  rules.add(fmt(R"(\b(?=\w\w\w)({})(?<=\w\w)(?:st|nd|rd|th)\b)", small),
            [](const Match& m) { return ordinal_words(roman_value(m[1])); });
  rules.add(fmt(R"(\b(?=[IVX][IVX]){}{})", small, end), lone_numeral);
}

}  // namespace voxport::spoken
