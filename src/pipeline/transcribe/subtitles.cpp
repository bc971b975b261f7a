#include "pipeline/transcribe/subtitles.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "text/unicode/breaks.h"
#include "text/unicode/characters.h"
#include "text/unicode/graphemes.h"
#include "text/unicode/pattern.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// In milliseconds.
constexpr int64_t kLongPause = 1000;
constexpr int64_t kShortestCue = 1000;
constexpr int64_t kLeastLinger = 200;
constexpr int64_t kMostLinger = 500;

// Every cue costs 1, and these are added for where it or a line ends. A sentence's end is free.
constexpr double kAfterClause = 0.6;
constexpr double kAtSpace = 3;
constexpr double kWithoutSpace = 4;
constexpr double kForbidden = 30;
constexpr double kSentenceEndInside = 0.8;

// What is never broken: a word, or a character of a word that fits no line.
struct Unit {
  std::string text;
  int width;
  bool spaced;  // From the one before.
  int64_t start;
  int64_t end;
  bool continues_word = false;
  bool ends_segment = false;
  double break_cost = 0;  // After it.
};

using Units = std::span<const Unit>;

// `is_line_break` says whether Unicode's rules let a line start with `after`.
double cost_of_break(const Unit& before, const Unit& after, bool is_line_break) {
  static const Pattern title(fmt(R"((?:{})\.\z)", kTitlesPattern));
  const char32_t next = first_code_point(after.text);
  const bool allowed = is_line_break || (after.continues_word && is_word_character(next));
  // Those rules let a dash or an ellipsis start a line if a space comes before it.
  if (!allowed || is_sentence_mark(next) || is_clause_mark(next) || title.starts(before.text)) return kForbidden;
  if (ends_sentence(before.text)) return 0;
  if (ends_clause(before.text)) return kAfterClause;
  // Where a model writes no punctuation, the pauses stand for it.
  const double pause = std::clamp(static_cast<double>(after.start - before.end) / 500, 0.0, 1.0);
  const double cost = (after.spaced ? kAtSpace : kWithoutSpace) * (1 - pause);
  return before.ends_segment ? cost / 2 : cost;
}

void set_break_costs(std::span<Unit> units) {
  std::string text;
  std::vector<size_t> starts;
  for (const Unit& unit : units) {
    if (unit.spaced) text += ' ';
    starts.push_back(text.size());
    text += unit.text;
  }
  const std::vector<size_t> breaks = find_breaks(text, Break::line);
  for (size_t next = 1; next < units.size(); ++next) {
    units[next - 1].break_cost =
        cost_of_break(units[next - 1], units[next], std::ranges::binary_search(breaks, starts[next]));
  }
}

// What lies between the parts of a unit.
enum class Seam : uint8_t { space, word, grapheme };

// Divides the unit's time among its parts by their widths, and splits those that are still too wide.
void add_parts(const Unit& whole, const std::vector<std::string_view>& parts, Seam seam, int line_width,
               std::vector<Unit>& units);

void add_unit(const Unit& unit, int line_width, std::vector<Unit>& units) {
  if (unit.text.find(' ') != std::string::npos)
    return add_parts(unit, split(unit.text, ' '), Seam::space, line_width, units);
  if (unit.width > line_width) {
    if (const auto words = split_words(unit.text); words.size() > 1)
      return add_parts(unit, words, Seam::word, line_width, units);
    if (const auto characters = graphemes(unit.text); characters.size() > 1)
      return add_parts(unit, characters, Seam::grapheme, line_width, units);
  }
  if (unit.text.empty()) return;
  const int64_t reached = units.empty() ? 0 : units.back().end;
  Unit& added = units.emplace_back(unit);
  added.start = std::max(added.start, reached);
  added.end = std::max(added.end, added.start);
}

void add_parts(const Unit& whole, const std::vector<std::string_view>& parts, Seam seam, int line_width,
               std::vector<Unit>& units) {
  const bool spaced = seam == Seam::space;
  int reached = 0;
  const auto time = [&] { return whole.start + ((whole.end - whole.start) * reached / whole.width); };
  for (const std::string_view part : parts) {
    Unit unit{std::string(part), columns(part), reached == 0 ? whole.spaced : spaced, time()};
    unit.continues_word = seam == Seam::grapheme && reached > 0;
    reached = std::min(whole.width, reached + unit.width + (spaced ? 1 : 0));
    unit.end = time();
    add_unit(unit, line_width, units);
  }
}

void add_segment(const Segment& segment, int line_width, std::vector<Unit>& units) {
  const auto add = [&](std::string_view text, bool spaced, double start, double end) {
    const std::string line = one_line(text);
    add_unit({line, columns(line), spaced, milliseconds(start), milliseconds(end)}, line_width, units);
  };
  const bool spaced = !units.empty() && needs_space(units.back().text, segment.text);
  const std::vector<size_t> offsets = word_offsets(segment);
  if (offsets.empty()) add(segment.text, spaced, segment.start, segment.end);
  for (size_t index = 0; index < offsets.size(); ++index) {
    const Word& word = segment.words[index];
    const bool apart = index == 0 ? spaced : offsets[index] > offsets[index - 1] + segment.words[index - 1].text.size();
    add(word.text, apart, word.start, word.end);
  }
  if (!units.empty()) units.back().ends_segment = true;
}

// The cheapest way to cut `count` things into runs, as the end of each run. `cost(first, end)` is infinite for a run
// that is too long, and then for every longer one; a single thing is always a run.
std::vector<size_t> cheapest_cuts(size_t count, const std::function<double(size_t, size_t)>& cost) {
  std::vector<double> best(count + 1, INFINITY);
  std::vector<size_t> from(count + 1);
  best[0] = 0;
  for (size_t first = 0; first < count; ++first) {
    for (size_t end = first + 1; end <= count; ++end) {
      const double own = cost(first, end);
      if (std::isinf(own) && end > first + 1) break;
      const double total = best[first] + (std::isinf(own) ? 0 : own);
      if (total >= best[end]) continue;
      best[end] = total;
      from[end] = first;
    }
  }
  std::vector<size_t> ends;
  for (size_t end = count; end > 0; end = from[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

// A cue stays a little after its last word, to be read.
int64_t lingering_end(int64_t start, int64_t spoken, int64_t next_start) {
  const int64_t wished = std::clamp(start + kShortestCue, spoken + kLeastLinger, spoken + kMostLinger);
  return std::max({spoken, std::min(wished, next_start), start + 1});
}

// The cues of one turn.
class CueMaker {
 public:
  CueMaker(const SubtitleOptions& options, std::string label)
      : options_(options), longest_(milliseconds(options.seconds)), label_(std::move(label)) {}

  void add(const Segment& segment) { add_segment(segment, options_.line_width - label_width(), units_); }

  std::vector<Cue> finish(int64_t next_turn) {
    set_break_costs(units_);
    const Units all = units_;
    const auto cost = [&](size_t first, size_t end) { return cost_of_cue(all.subspan(first, end - first)); };
    std::vector<Cue> cues;
    size_t first = 0;
    for (const size_t end : cheapest_cuts(all.size(), cost)) {
      cues.push_back(cue_of(all.subspan(first, end - first), end < all.size() ? all[end].start : next_turn));
      first = end;
    }
    return cues;
  }

 private:
  // A very long name makes its line too wide, instead of leaving no room for words.
  int label_width() const { return std::min(columns(label_), options_.line_width / 2); }

  int width_of(Units line, bool first_line) const {
    int width = (first_line ? label_width() : 0) - (line[0].spaced ? 1 : 0);
    for (const Unit& unit : line) width += unit.width + (unit.spaced ? 1 : 0);
    return width;
  }

  int fewest_lines(Units cue) const {
    int lines = 1;
    int width = label_width() + cue[0].width;
    for (const Unit& unit : cue.subspan(1)) {
      width += unit.width + (unit.spaced ? 1 : 0);
      if (width <= options_.line_width) continue;
      ++lines;
      width = unit.width;
    }
    return lines;
  }

  double cost_of_cue(Units cue) const {
    const int64_t length = cue.back().end - cue[0].start;
    if (length > longest_ || fewest_lines(cue) > options_.lines) return INFINITY;
    double cost = 1 + cue.back().break_cost;
    for (size_t index = 0; index + 1 < cue.size(); ++index) {
      if (cue[index + 1].start - cue[index].end >= kLongPause) return INFINITY;
      if (cue[index].break_cost == 0) cost += kSentenceEndInside;
    }
    // The square favours cues of like length, and one that would only flash is better joined to its neighbour.
    const double fill = static_cast<double>(width_of(cue, true)) / (options_.line_width * options_.lines);
    return cost + (fill * fill) + (length < kShortestCue ? 1 : 0);
  }

  // As few as can be, of like length, and broken where a cue might be.
  std::vector<std::string> lines_of(Units cue) const {
    constexpr double kLineCost = 1000;
    constexpr double kEvenness = 10;
    const auto cost = [&](size_t first, size_t end) -> double {
      const double fill =
          static_cast<double>(width_of(cue.subspan(first, end - first), first == 0)) / options_.line_width;
      return fill > 1 ? INFINITY : kLineCost + (kEvenness * fill * fill) + cue[end - 1].break_cost;
    };
    std::vector<std::string> lines;
    size_t first = 0;
    for (const size_t end : cheapest_cuts(cue.size(), cost)) {
      std::string& line = lines.emplace_back((first == 0 ? label_ : "") + cue[first].text);
      for (++first; first < end; ++first) line += (cue[first].spaced ? " " : "") + cue[first].text;
    }
    return lines;
  }

  Cue cue_of(Units units, int64_t next_start) const {
    const int64_t start = units[0].start;
    return {start, std::min(lingering_end(start, units.back().end, next_start), start + longest_), lines_of(units)};
  }

  SubtitleOptions options_;
  int64_t longest_;
  std::string label_;
  std::vector<Unit> units_;
};

// Of one speaker's segments, or of one segment that was given as a cue.
std::vector<Cue> cues_of_turn(std::span<const Segment* const> turn, const SubtitleOptions& options,
                              const std::string& label, int64_t next_turn) {
  if (const Segment& given = *turn[0]; !given.cue_lines.empty()) {
    const int64_t start = milliseconds(given.start);
    Cue cue{start, lingering_end(start, milliseconds(given.end), next_turn), given.cue_lines};
    cue.lines[0].insert(0, label);
    return {cue};
  }
  CueMaker maker(options, label);
  for (const Segment* segment : turn) maker.add(*segment);
  return maker.finish(next_turn);
}

}  // namespace

const OptionTable<SubtitleOptions>& subtitle_options() {
  using Options = SubtitleOptions;
  static const auto table =
      OptionTable<Options>{
          option("line_width", &Options::line_width, "Characters in a line").range(10, 500),
          option("cue_lines", &Options::lines, "Lines in a cue").range(1, 10),
          option("cue_seconds", &Options::seconds, "The longest that a cue stays").range(0.5, 120),
      }
          .heading("Subtitles");
  return table;
}

std::vector<Cue> make_cues(const Transcript& transcript, const SubtitleOptions& options, bool labelled) {
  subtitle_options().check(options);
  std::map<AudioLabel, std::vector<const Segment*>> lanes;
  for (const Segment& segment : transcript.segments) lanes[segment.label()].push_back(&segment);
  const auto ends_turn = [](const Segment* a, const Segment* b) {
    return a->speaker != b->speaker || b->starts_cue || !a->cue_lines.empty() || !b->cue_lines.empty();
  };
  std::vector<Cue> cues;
  for (const auto& [label, lane] : lanes) {
    for (std::span<const Segment* const> rest = lane; !rest.empty();) {
      const size_t count =
          std::min<size_t>(std::ranges::adjacent_find(rest, ends_turn) - rest.begin() + 1, rest.size());
      const int64_t next_turn = milliseconds(count < rest.size() ? rest[count]->start : transcript.duration);
      for (Cue& cue : cues_of_turn(rest.first(count), options, labelled ? label_prefix(*rest[0]) : "", next_turn)) {
        cue.label = label;
        cue.speaker = rest[0]->speaker;
        cues.push_back(std::move(cue));
      }
      rest = rest.subspan(count);
    }
  }
  std::ranges::stable_sort(cues, {}, &Cue::start);
  return cues;
}

}  // namespace voxport
