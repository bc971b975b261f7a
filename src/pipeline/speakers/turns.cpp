#include "pipeline/speakers/turns.h"

#include <algorithm>
#include <cmath>

#include "text/lists/typed_lines.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

std::string rttm_field(std::string_view text) {
  static const Pattern spaces(R"([\s\p{Z}]+)");
  const std::string field = spaces.replace(as_seen(text), "_");
  return field.empty() ? "<NA>" : field;
}

double rttm_seconds(std::string_view field) {
  constexpr double kLatest = 1e9;
  const std::optional<double> seconds = parse_number(field);
  require(seconds && *seconds >= 0 && *seconds <= kLatest, "expected seconds, 0 or more, found '{:.30}'", field);
  return *seconds;
}

}  // namespace

std::string rttm_name_of(const fs::path& recording) { return rttm_field(recording.stem().string()); }

std::string to_rttm(std::span<const Turn> turns, const fs::path& recording) {
  const std::string id = rttm_name_of(recording);
  std::string text;
  for (const Turn& turn : turns) {
    const double start = std::round(turn.start * 1000) / 1000;
    text += fmt("SPEAKER {} {} {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n", id, std::max(turn.label.channel, 1), start,
                std::max(turn.end - start, 0.0), rttm_field(turn.speaker));
  }
  return text;
}

std::map<std::string, std::vector<Turn>> parse_rttm(std::string_view text) {
  // The format's other kinds of line.
  static const Pattern other(R"(;;|#|(?i:SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|)"
                             R"(EDIT|IP|SU|CB|A/P)\s)");
  static const Pattern word(R"(\S+)");
  std::map<std::string, std::vector<Turn>> turns;
  for_each_line(text, [&](std::string_view typed) {
    const std::string line(trim(as_seen(typed)));
    if (line.empty() || other.starts(line)) return;
    std::vector<std::string_view> fields;
    word.for_each(line, [&](const Match& match) { fields.push_back(match[0]); });
    require(fields.size() >= 8 && fields.size() <= 10 && ascii_lower(fields[0]) == "speaker",
            "expected a line of RTTM, such as 'SPEAKER talk 1 0.50 2.25 <NA> <NA> Ann <NA> <NA>', with no spaces in "
            "its names");
    const double start = rttm_seconds(fields[3]);
    turns[std::string(fields[1])].push_back({start, start + rttm_seconds(fields[4]), std::string(fields[7])});
  });
  return turns;
}

}  // namespace voxport
