#include "pipeline/transcribe/attribution.h"

#include <algorithm>
#include <cmath>

#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// A word gains the seconds that it shares with a speaker's turns, and a change of speaker costs these. Neither clock
// is exact, so a change moves by a word to reach the end of a sentence or a pause.
constexpr double kChangeInSentence = 0.4;
constexpr double kChangeAfterClause = 0.2;
constexpr double kChangeAfterSentence = 0.01;
constexpr double kPauseThatEnds = 0.5;
// For the nearest turn, where a word lies in none.
constexpr double kNearestGain = 0.05;

// A word, or a segment whose words are not known.
struct Said {
  double start;
  double end;
  std::string_view text;
};

double change_cost(const Said& before, const Said& after) {
  if (ends_sentence(before.text)) return kChangeAfterSentence;
  const double cost = ends_clause(before.text) ? kChangeAfterClause : kChangeInSentence;
  return std::max(cost * (1 - std::max(after.start - before.end, 0.0) / kPauseThatEnds), kChangeAfterSentence);
}

std::map<std::string_view, double> gains_of(const Said& word, std::span<const Turn> turns) {
  std::map<std::string_view, double> gains;
  const auto first = std::ranges::upper_bound(turns, word.start, {}, &Turn::end);
  for (auto turn = first; turn != turns.end() && turn->start <= word.end; ++turn)
    gains[turn->speaker] += std::max(std::min(turn->end, word.end) - std::max(turn->start, word.start), kNearestGain);
  if (!gains.empty()) return gains;
  const bool is_earlier_nearer =
      first == turns.end() || (first != turns.begin() && word.start - first[-1].end < first->start - word.end);
  return {{(is_earlier_nearer ? first[-1] : *first).speaker, kNearestGain}};
}

// By Viterbi's algorithm. A speaker whose path has fallen behind by the cost of a change is forgotten.
std::vector<std::string_view> best_speakers(std::span<const Said> words, std::span<const Turn> turns) {
  struct Path {
    double total;
    std::string_view before;
  };
  using Paths = std::map<std::string_view, Path>;
  const auto best_of = [](const Paths& paths) {
    return *std::ranges::max_element(paths, {}, [](const auto& entry) { return entry.second.total; });
  };
  std::vector<Paths> steps(words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    std::map<std::string_view, double> gains = gains_of(words[i], turns);
    // A turn may start a word or two earlier than it was heard to.
    for (const Said& next : words.subspan(i, std::min<size_t>(3, words.size() - i))) {
      for (const auto& entry : gains_of(next, turns)) gains.try_emplace(entry.first);
    }
    Path changed{};
    if (i > 0) {
      const auto [leader, path] = best_of(steps[i - 1]);
      changed = {path.total - change_cost(words[i - 1], words[i]), leader};
      for (const auto& [speaker, stayed] : steps[i - 1]) {
        if (stayed.total > changed.total) steps[i][speaker] = {stayed.total, speaker};
      }
    }
    for (const auto& [speaker, gain] : gains) steps[i].try_emplace(speaker, changed).first->second.total += gain;
  }
  std::vector<std::string_view> speakers(words.size());
  for (size_t i = words.size(); i-- > 0;)
    speakers[i] = i + 1 == words.size() ? best_of(steps[i]).first : steps[i + 1].at(speakers[i + 1]).before;
  return speakers;
}

void add_lane(std::span<const Segment* const> segments, std::span<const Turn> turns, std::vector<Segment>& result) {
  std::vector<Said> words;
  std::vector<size_t> firsts;
  for (const Segment* segment : segments) {
    firsts.push_back(words.size());
    if (word_offsets(*segment).empty()) {
      words.push_back({segment->start, segment->end, segment->text});
    } else {
      for (const Word& word : segment->words) words.push_back({word.start, word.end, word.text});
    }
  }
  const std::vector<std::string_view> speakers = best_speakers(words, turns);
  for (size_t i = 0; i < segments.size(); ++i) {
    const std::span<const std::string_view> own = std::span(speakers).subspan(firsts[i]);
    size_t word = 0;
    for (Segment& part : split_segment(*segments[i], [&](size_t next) { return own[next] != own[next - 1]; })) {
      part.speaker = own[word];
      word += part.words.size();
      result.push_back(std::move(part));
    }
  }
}

}  // namespace

std::vector<Segment> with_speakers(std::span<const Segment> segments, std::span<const Turn> turns,
                                   const std::string& fallback) {
  std::map<AudioLabel, std::vector<const Segment*>> lanes;
  for (const Segment& segment : segments) lanes[segment.label()].push_back(&segment);
  std::vector<Segment> result;
  for (const auto& [label, lane] : lanes) {
    std::vector<Turn> own;
    std::ranges::copy_if(turns, std::back_inserter(own), [&](const Turn& turn) { return turn.label == label; });
    if (own.empty()) own.push_back({0, INFINITY, fallback});
    add_lane(lane, own, result);
  }
  if (lanes.size() > 1) std::ranges::stable_sort(result, {}, &Segment::start);
  return result;
}

}  // namespace voxport
