#include "pipeline/speakers/error_rate.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "pipeline/clustering/assignment.h"
#include "pipeline/speakers/options.h"

namespace voxport {
namespace {

struct TurnEdge {
  double time;
  size_t side;  // 0 for the reference.
  size_t speaker;
  int change;
};

// Returns the number of speakers.
size_t add_edges(std::span<const Turn> turns, size_t side, std::vector<TurnEdge>& edges) {
  std::map<std::string_view, size_t> numbers;
  for (const Turn& turn : turns) {
    const size_t speaker = numbers.try_emplace(turn.speaker, numbers.size()).first->second;
    edges.insert(edges.end(), {{turn.start, side, speaker, 1}, {turn.end, side, speaker, -1}});
  }
  require(numbers.size() <= kMostSpeakersAskedFor, "it has {} speakers, and at most {} are scored", numbers.size(),
          kMostSpeakersAskedFor);
  return numbers.size();
}

}  // namespace

SpeakerErrors& SpeakerErrors::operator+=(const SpeakerErrors& more) {
  return *this = {speech + more.speech, missed + more.missed, false_alarm + more.false_alarm,
                  confusion + more.confusion};
}

SpeakerErrors speaker_errors(std::span<const Turn> reference, std::span<const Turn> found) {
  std::vector<TurnEdge> edges;
  const size_t true_speakers = add_edges(reference, 0, edges);
  std::vector together(true_speakers, std::vector<double>(add_edges(found, 1, edges)));
  std::ranges::stable_sort(edges, {}, &TurnEdge::time);

  SpeakerErrors errors;
  std::array<std::map<size_t, int>, 2> speaking;
  double reached = 0;
  for (const TurnEdge& edge : edges) {
    const double length = edge.time - std::exchange(reached, edge.time);
    const double true_speech = length * static_cast<double>(speaking[0].size());
    const double found_speech = length * static_cast<double>(speaking[1].size());
    const double common = std::min(true_speech, found_speech);
    errors += {true_speech, true_speech - common, found_speech - common, common};
    for (const auto& truly : speaking[0]) {
      for (const auto& heard : speaking[1]) together[truly.first][heard.first] += length;
    }
    if ((speaking[edge.side][edge.speaker] += edge.change) == 0) speaking[edge.side].erase(edge.speaker);
  }
  for (size_t speaker = 0; const std::optional<size_t> partner : best_assignment(together)) {
    if (partner) errors.confusion = std::max(errors.confusion - together[speaker][*partner], 0.0);
    ++speaker;
  }
  return errors;
}

std::vector<std::string> speakers_of(std::span<const Turn> turns) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Turn& turn : turns) {
    if (seen.insert(turn.speaker).second) names.push_back(turn.speaker);
  }
  return names;
}

}  // namespace voxport
