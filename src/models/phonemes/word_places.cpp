#include "models/phonemes/word_places.h"

#include <algorithm>
#include <numeric>

namespace voxport {
namespace {

bool is_sound(char32_t symbol) { return symbol != U' ' && kClauseMarks.find(symbol) == kClauseMarks.npos; }

// For each place in `from`, and its end, the place in `to` on a path of the fewest edits.
std::vector<size_t> matching_places(std::u32string_view from, std::u32string_view to) {
  enum class Step : uint8_t { both, from_only, to_only };
  const size_t width = to.size() + 1;
  std::vector<Step> steps((from.size() + 1) * width, Step::to_only);
  std::vector<size_t> costs(width);
  std::iota(costs.begin(), costs.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    size_t diagonal = std::exchange(costs[0], i);
    steps[i * width] = Step::from_only;
    for (size_t j = 1; j < width; ++j) {
      const auto [cost, step] =
          std::min({std::pair(diagonal + (from[i - 1] == to[j - 1] ? 0 : 1), Step::both),
                    std::pair(costs[j] + 1, Step::from_only), std::pair(costs[j - 1] + 1, Step::to_only)});
      diagonal = std::exchange(costs[j], cost);
      steps[(i * width) + j] = step;
    }
  }
  std::vector<size_t> places(from.size() + 1, to.size());
  for (size_t i = from.size(), j = to.size(); i > 0;) {
    const Step step = steps[(i * width) + j];
    if (step != Step::from_only) --j;
    if (step != Step::to_only) places[--i] = j;
  }
  return places;
}

}  // namespace

std::vector<PhonemeSpan> place_words(std::span<const Pronunciation> words, std::u32string_view whole) {
  std::u32string apart;
  std::vector<PhonemeSpan> spans;
  for (const Pronunciation& word : words) {
    const size_t start = apart.size();
    std::ranges::copy_if(word.phonemes, std::back_inserter(apart), is_sound);
    if (apart.size() > start) apart += U' ';
    spans.push_back({start, apart.size()});
  }
  const std::vector<size_t> places = matching_places(apart, whole);
  for (auto& [start, end] : spans) {
    start = places[start];
    end = places[end];
    while (end > start && !is_sound(whole[end - 1])) --end;
  }
  return spans;
}

}  // namespace voxport
