#include "text/spoken/rule.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/format.h"

namespace voxport::spoken {
namespace {

// A part may use those after it.
constexpr auto kParts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"«", R"((?<![\w/:])(?<!\d[.,]))"},
    {"»", R"((?![\w/]|[.,:]\d))"},
    {"{number}", R"((?:(?<!\d)(?:[1-9]\d{0,2}(?:,\d{3}){1,9}(?!\d)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++))"},
    {"{month}",
     "(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|"
     R"(Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b)"},
    {"{day}", R"((0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?)"},
    {"{start}", R"((?:\A|[.!?:]["”’)]? )["“‘(]?)"},
    {"{opener}",
     "(?:A|After|Afterwards|All|Also|Although|An|And|As|At|Because|Before|Both|But|By|Each|Everyone|Finally|For|From|"
     "He|Her|Here|His|How|However|I|If|In|It|Its|Later|Many|Meanwhile|Most|My|Next|No|Nobody|Not|Nothing|Now|On|Once|"
     "One|Our|Please|She|Since|So|Some|Soon|Still|Suddenly|That|The|Their|Then|There|These|They|This|Those|To|Today|"
     R"(Tomorrow|We|What|When|Where|While|Who|Why|With|Yes|Yesterday|Yet|You|Your)\b)"},
    {"{counted}",
     R"((?: ?[%°]| (?:people|men|women|children|staff|feet|cattle|sheep|police|personnel|aircraft|percent|per|square|)"
     R"(cubic|yen|yuan|thousand|[mb]illion|trillion|[kcm]?m|[km]?g|ml|lbs?|oz|ft|mph|rpm|kcal|[kMG]?(?:Hz|Wh?|B)|)"
     R"((?!(?:was|has|does|says|its|his|hers|ours|yours|theirs|as|this|perhaps|always|towards|afterwards|onwards|)"
     R"(marks|shows|means|seems|looks|brings|remains|becomes|begins|ends|comes|goes|sees|levels|prices)\b)\p{Ll}+[^\Wsui]s)\b))"},
    {"{label}",
     "(?i:pages?|lines?|rooms?|suite|flat|apartment|unit|box|numbers?|flight|route|gate|platform|chapters?|"
     "sections?|articles?|rules?|verses?|figures?|tables?|volume|items?|steps?|model|order|invoice|port|error|code|"
     "pin|extension|form|version|build|ticket|issue|episode|season|part|level|round|week|day|grade)"},
    {R"(\d)", "(?:[0-9])"},
});

}  // namespace

Table::Table(std::string_view entries) {
  for (const std::string_view entry : split(entries, ',')) {
    const size_t equals = entry.rfind('=');
    forms_[entry.substr(0, equals)] = split(entry.substr(equals + 1), '/');
  }
}

std::string Table::said(std::string_view written, bool plural) const {
  const std::vector<std::string_view>& forms = forms_.at(written);
  return std::string(plural ? forms.back() : forms.front());
}

std::string Table::group() const {
  std::vector<std::string> quoted;
  quoted.reserve(forms_.size());
  for (const auto& entry : forms_) quoted.push_back(fmt(R"(\Q{}\E)", entry.first));
  return fmt("({})", join(quoted, "|"));
}

Pattern english_pattern(std::string expression) {
  for (const auto& [name, meaning] : kParts) expression = replace_all(expression, name, meaning);
  return Pattern(expression);
}

bool follows(const Match& match, const Pattern& ending) {
  constexpr size_t kLookBack = 80;
  std::string_view before = match.before;
  if (before.size() > kLookBack) {
    // From a space, so that it starts neither a word nor a sentence.
    before.remove_prefix(std::min(before.find(' ', before.size() - kLookBack), before.size()));
    if (before.empty()) return false;
  }
  // A pattern matches nothing that is empty, so "\A\z" needs this.
  return before.empty() ? ending.occurs_in(". ") : ending.occurs_in(before);
}

std::string full_stop(const Match& match) {
  static const Pattern new_sentence(R"(["”’)]*+(?:\z| ["“‘(]?(?!\w+day\b|[A-Z]{1,2}[SD]?T\b|UTC)\p{Lu}))");
  return match[0].ends_with('.') && (match.after.empty() || new_sentence.starts(match.after)) ? "." : "";
}

std::string set_apart(const Match& match, std::string_view words) {
  static const Pattern word(R"(\w)");
  const bool touches = !match.before.empty() && is_ascii_letter_or_digit(match.before.back());
  return fmt("{}{}{}", touches ? " " : "", words, word.starts(match.after) ? " " : "");
}

void Rules::add(const std::string& expression, Replacement say) {
  rules_.emplace_back(english_pattern(expression), std::move(say));
}

void Rules::add(const std::string& expression, std::string_view words) {
  add(expression, [fixed = std::string(words)](const Match&) { return fixed; });
}

std::string Rules::apply(std::string text) const {
  for (const auto& [pattern, say] : rules_) text = pattern.replace(text, say);
  return text;
}

}  // namespace voxport::spoken
