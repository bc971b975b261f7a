#include "pipeline/speakers/reconstruction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <map>

#include "pipeline/clustering/assignment.h"

namespace voxport {
namespace {

struct Choice {
  size_t voice = 0;
  size_t runner_up = 0;
};

// The speakers whom the segmenter told apart get different voices, while there are enough.
std::vector<Choice> choose_voices(const SegmentedWindow& window, std::span<const Voice> voices) {
  std::vector<std::vector<double>> cosines;
  std::vector<std::vector<double>> of_whole;
  for (const Stretch& stretch : window.stretches) {
    cosines.emplace_back();
    for (const Voice& voice : voices) cosines.back().push_back(cosine(stretch.voice, voice.centroid));
    if (stretch.is_whole) of_whole.push_back(cosines.back());
  }
  const std::vector<std::optional<size_t>> assigned = best_assignment(of_whole);
  std::vector<Choice> choices;
  auto next = assigned.begin();
  for (std::vector<double>& row : cosines) {
    const auto nearest = [&] { return static_cast<size_t>(std::ranges::max_element(row) - row.begin()); };
    const size_t voice = (window.stretches[choices.size()].is_whole ? *next++ : std::nullopt).value_or(nearest());
    row[voice] = -INFINITY;
    choices.push_back({voice, nearest()});
  }
  return choices;
}

struct Voter {
  const SegmentedWindow* window;
  std::vector<Choice> choices;
};

// As many voices as the windows hear on average, the likeliest first.
std::vector<size_t> voices_at(int64_t frame, const std::deque<Voter>& voters, size_t unheard) {
  // So that there is somebody where the windows hear two, and take both for the same.
  constexpr double kRunnerUpVote = 1e-3;
  std::map<size_t, double> votes;
  double heard = 0;
  for (const auto& [window, choices] : voters) {
    const int64_t local = frame - window->first_frame;
    const unsigned speaking = window->speaking[local];
    heard += std::popcount(speaking);
    for (size_t i = 0; i < choices.size(); ++i) {
      const Stretch& stretch = window->stretches[i];
      if ((speaking >> stretch.local_speaker & 1U) == 0 || local < stretch.first || local >= stretch.end) continue;
      votes[choices[i].voice] += 1;
      votes[choices[i].runner_up] += kRunnerUpVote;
    }
  }
  std::vector<size_t> ranked;
  ranked.reserve(votes.size());
  for (const auto& entry : votes) ranked.push_back(entry.first);
  std::ranges::stable_sort(ranked, std::greater(), [&](size_t voice) { return votes[voice]; });
  if (ranked.size() == unheard) ranked.push_back(unheard);
  ranked.resize(std::min<size_t>(ranked.size(), std::lrint(heard / static_cast<double>(voters.size()))));
  return ranked;
}

// Frame after frame.
class TurnList {
 public:
  explicit TurnList(int64_t shortest_pause) : shortest_pause_(std::max<int64_t>(shortest_pause, 1)) {}

  void add(int64_t frame, size_t voice) {
    const auto [latest, is_new] = latest_.try_emplace(voice);
    if (is_new || frame - turns_[latest->second].end >= shortest_pause_) {
      latest->second = turns_.size();
      turns_.push_back({frame, frame, voice});
    }
    turns_[latest->second].end = frame + 1;
  }

  std::vector<VoiceTurn> take() { return std::move(turns_); }

 private:
  int64_t shortest_pause_;
  std::vector<VoiceTurn> turns_;
  std::map<size_t, size_t> latest_;
};

}  // namespace

VoiceTurns reconstruct_turns(std::span<const SegmentedWindow> windows, std::span<const Voice> voices,
                             int64_t shortest_pause) {
  if (windows.empty() || voices.empty()) return {};
  const auto end_of = [](const SegmentedWindow& window) { return window.first_frame + std::ssize(window.speaking); };
  TurnList all(shortest_pause);
  TurnList exclusive(0);
  std::deque<Voter> voters;
  auto next = windows.begin();
  for (int64_t frame = 0; frame < end_of(windows.back()); ++frame) {
    for (; next != windows.end() && next->first_frame <= frame; ++next)
      voters.push_back({&*next, choose_voices(*next, voices)});
    while (!voters.empty() && end_of(*voters.front().window) <= frame) voters.pop_front();
    if (voters.empty()) continue;
    const std::vector<size_t> speaking = voices_at(frame, voters, voices.size());
    for (const size_t voice : speaking) all.add(frame, voice);
    if (!speaking.empty()) exclusive.add(frame, speaking[0]);
  }
  return {all.take(), exclusive.take()};
}

}  // namespace voxport
