// Words in capitals, which voices would spell: "LET US GO" is no "U-S".
#include "base/format.h"
#include "base/utf8.h"
#include "text/spoken/rule.h"
#include "text/unicode/characters.h"

namespace voxport::spoken {
namespace {

bool is_common_word(std::string_view word) {
  static const Pattern common(
      "(?:A|ALL|AM|AN|AND|ANY|ARE|AS|AT|BE|BIG|BUT|BY|CAN|COME|DID|DO|DON['’]T|END|FOR|FROM|GET|GO|GOT|HAD|HAS|HAVE|HE|"
      "HELP|HER|HERE|HIM|HIS|HOW|IF|IN|INTO|IS|IT|ITS|LET|ME|MUST|MY|NEW|NO|NOT|NOW|OF|OFF|OH|ON|ONE|OR|OUR|OUT|SEE|"
      "SHE|"
      "SO|STOP|THAT|THE|THEM|THEN|THEY|THIS|TO|TOO|UP|US|VERY|WAS|WE|WERE|WHAT|WHEN|WHO|WHY|WILL|WITH|YES|YOU|YOUR)"
      R"((?:['’]\w+)?\z)");
  return common.starts(word);
}

// Or a Roman numeral.
bool is_acronym(std::string_view word) {
  static const Pattern acronym(
      R"((?!(?:MRS?|MS|DR|ST|MT|JR|SR|VS|RD)\z)(?:[^AEIOUY\W]+|[IVXL]+|AD|AI|API|ATM|BCE|CEO|CFO|CIA|CPU|DNA|EPA|EST|EU|)"
      R"(FAQ|FBI|FDA|GPU|HIV|IBM|ICU|ID|IMF|IOU|IP|IQ|IRS|LA|MIT|NBA|NSA|NYC|OK|RNA|SOS|SUV|UAE|UFO|UK|UN|URL|USA|USB|)"
      R"(USD|USSR|UTC|VIP|WWII?)(?:['’]S)?\z)");
  return !is_common_word(word) && decomposed(word) == word && acronym.starts(word) && word != "ILL";
}

// Also the short forms of a country, a trade and an agency.
bool is_ambiguous(std::string_view word) { return word == "US" || word == "IT" || word == "WHO"; }

// `previous` is the word just before it, if only a space is between them.
bool stands_for_a_name(const Match& word, std::string_view previous) {
  if (!is_ambiguous(word[0])) return false;
  return previous == "THE" || previous == "AN" || previous == "A" || previous == "OUR" ||
         (word[0] == "US" && previous.empty());
}

std::string in_lower_case(std::string_view word, bool keep_first) {
  std::u32string letters = to_code_points(word);
  for (size_t i = keep_first ? 1 : 0; i < letters.size(); ++i) letters[i] = to_lower(letters[i]);
  return to_utf8(letters);
}

const Pattern& word_pattern() {
  static const Pattern word(R"(\p{Lu}++(?:['’]\p{Lu}++)?)");
  return word;
}

// As against a list of acronyms, or one of them beside "I" or "A".
bool is_shouted(std::string_view run) {
  int words = 0;
  bool has_plain_word = false;
  bool after_word = false;
  word_pattern().for_each(run, [&](const Match& match) {
    const std::string_view word = match[0];
    words += word.size() > 1 ? 1 : 0;
    if (is_ambiguous(word)) {
      has_plain_word |= after_word && match.before.ends_with(' ') && !match.before.ends_with(", ");
    } else if (word.size() > 1 && !is_acronym(word)) {
      has_plain_word |= is_common_word(word) || word.size() > 4;
    }
    after_word = !is_acronym(word) && !is_ambiguous(word);
  });
  return has_plain_word && (words > 1 || run.starts_with("I "));
}

// A word that may be a name keeps its first capital, which the rules for titles, months and numerals go by.
std::string without_shouting(const Match& run) {
  static const Pattern sentence_start = english_pattern(R"({start}\z)");
  static const Pattern digit = english_pattern(R"(\d ?\z)");
  const bool is_time = run[0].starts_with("AM") && follows(run, digit);
  if (!is_shouted(run[0])) {
    static const Pattern long_word(R"((?![IVXLCDM]++\b)\p{Lu}{6,}+(?: I)?\z)");
    const size_t first_end = std::min(run[0].find(' '), run[0].size());
    if (long_word.starts(run[0]) && !is_acronym(run[0].substr(0, first_end))) {
      return in_lower_case(run[0].substr(0, first_end), /*keep_first=*/true).append(run[0].substr(first_end));
    }
    const bool is_stressed =
        run[0].size() > 2 && is_common_word(run[0]) && run[0] != "WHO" && !run[0].starts_with("US");
    return is_stressed ? in_lower_case(run[0], follows(run, sentence_start)) : unchanged(run);
  }
  std::string_view previous;
  return word_pattern().replace(run[0], [&](const Match& word) {
    const bool is_first = word.before.empty();
    const bool stays =
        is_acronym(word[0]) || word[0] == "I" || (is_first && is_time) || stands_for_a_name(word, previous);
    previous = word.after.starts_with(' ') ? word[0] : "";
    if (stays) return unchanged(word);
    return in_lower_case(word[0], !is_common_word(word[0]) || (is_first && follows(run, sentence_start)));
  });
}

}  // namespace

void add_capitals(Rules& rules) {
  const std::string word = R"(\p{Lu}++(?:['’]\p{Lu}++)?+(?!\w|\.\p{Lu}))";
  const std::string gap = R"((?:(?<=MR|MRS|MS|DR|ST)\. |[,;]?["”]? (?:\d++,? )?["“]?|[-–—]| [-–—&] ))";
  rules.add("(?(DEFINE)(" + gap + word + R"())(?<![\w.]))" + word + "(?1){0,200}", without_shouting);
  // One word alone, as in "do IT." or "tell US.", is a pronoun only after a verb that takes one.
  rules.add(R"(\b(?i:do|did|does|stop|get|got|love|hate|let|help|tell|told|give|gave|join) \K(?:IT|US)(?=[.,!?]|\z))",
            [](const Match& match) { return ascii_lower(match[0]); });
}

}  // namespace voxport::spoken
