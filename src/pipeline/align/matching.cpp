#include "pipeline/align/matching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

namespace voxport {
namespace {

using Tokens = std::span<const Token>;
using Kind = MatchedRun::Kind;

struct Anchor {
  size_t written;
  size_t heard;
};

// Where three tokens in a row are the same. In a text that repeats itself, only the places nearest in proportion.
std::vector<Anchor> common_trigrams(Tokens written, Tokens heard) {
  constexpr ptrdiff_t kPlacesEachSide = 4;
  const auto trigram = [](Tokens tokens, size_t i) {
    return std::array{tokens[i - 1].id, tokens[i].id, tokens[i + 1].id};
  };
  std::map<std::array<int32_t, 3>, std::vector<size_t>> places;
  for (size_t i = 1; i + 1 < heard.size(); ++i) places[trigram(heard, i)].push_back(i);
  std::vector<Anchor> anchors;
  for (size_t i = 1; i + 1 < written.size(); ++i) {
    const auto found = places.find(trigram(written, i));
    if (found == places.end()) continue;
    const std::vector<size_t>& all = found->second;
    const ptrdiff_t middle = std::ranges::lower_bound(all, i * heard.size() / written.size()) - all.begin();
    // Backwards, so that a rising chain has at most one of them.
    for (ptrdiff_t at = std::min(middle + kPlacesEachSide, std::ssize(all));
         at > std::max<ptrdiff_t>(middle - kPlacesEachSide, 0); --at)
      anchors.push_back({i, all[at - 1]});
  }
  return anchors;
}

// By patience sorting.
std::vector<Anchor> longest_chain(std::span<const Anchor> anchors) {
  std::vector<size_t> tops;
  std::vector<size_t> before(anchors.size());
  for (size_t i = 0; i < anchors.size(); ++i) {
    const auto pile =
        std::ranges::lower_bound(tops, anchors[i].heard, {}, [&](size_t top) { return anchors[top].heard; });
    if (pile != tops.begin()) before[i] = pile[-1];
    if (pile == tops.end()) {
      tops.push_back(i);
    } else {
      *pile = i;
    }
  }
  std::vector<Anchor> chain(tops.size());
  for (size_t place = chain.size(), i = tops.empty() ? 0 : tops.back(); place-- > 0; i = before[i])
    chain[place] = anchors[i];
  return chain;
}

// Those amid others at about the same offset. One at the edge of a missing passage may belong on its other side.
std::vector<Anchor> safe_anchors(std::span<const Anchor> chain) {
  constexpr size_t kEachSide = 4;
  constexpr size_t kMostSpan = 100;
  constexpr size_t kMostDrift = 2;
  std::vector<Anchor> safe;
  for (size_t i = kEachSide; i + kEachSide < chain.size(); ++i) {
    const size_t written = chain[i + kEachSide].written - chain[i - kEachSide].written;
    const size_t heard = chain[i + kEachSide].heard - chain[i - kEachSide].heard;
    if (written <= kMostSpan && std::max(written, heard) - std::min(written, heard) <= kMostDrift)
      safe.push_back(chain[i]);
  }
  return safe;
}

void add_run(std::vector<MatchedRun>& runs, const MatchedRun& run) {
  if (runs.empty() || runs.back().kind != run.kind) runs.push_back({run.kind});
  runs.back().written += run.written;
  runs.back().heard += run.heard;
}

// Gotoh's alignment with two kinds of gap. A short one costs by its length. A long one costs at its two ends, and
// least where those are breaks.
class GapAligner {
 public:
  // Of the tokens from `first` up to `end`.
  GapAligner(Tokens written, Tokens heard, Anchor first, Anchor end)
      : written_(written),
        heard_(heard),
        first_(first),
        rows_(end.written - first.written + 1),
        columns_(end.heard - first.heard + 1) {}

  void add_runs(std::vector<MatchedRun>& runs, const Monitor& monitor) {
    // So many tokens with no anchor among them have nothing to do with each other.
    constexpr size_t kMostCells = 50'000'000;
    if (rows_ * columns_ > kMostCells) return add_run(runs, {Kind::apart, rows_ - 1, columns_ - 1});
    fill(monitor);
    std::vector<MatchedRun> backwards;
    bool in_passage = false;
    for (size_t row = rows_ - 1, column = columns_ - 1; row + column > 0;) {
      const Cell& cell = cells_[(row * columns_) + column];
      const Step step = in_passage ? cell.into_passage : cell.into_text;
      if (step == Step::turn) {
        in_passage = !in_passage;
        continue;
      }
      row -= step == Step::heard ? 0 : 1;
      column -= step == Step::written ? 0 : 1;
      const Kind kind = step == Step::both && is_same(row, column) ? Kind::same : Kind::changed;
      add_run(backwards,
              {in_passage ? Kind::apart : kind, step == Step::heard ? 0U : 1U, step == Step::written ? 0U : 1U});
    }
    for (const MatchedRun& run : std::views::reverse(backwards)) add_run(runs, run);
  }

 private:
  static constexpr float kSameGain = 2;
  static constexpr float kChangedCost = 1;
  static constexpr float kSkippedCost = 1.5;
  static constexpr float kInPassageCost = 0.05F;
  // At each end of a passage, and more for each of the two sequences that has no break there.
  static constexpr float kEndCost = 1.6F;
  static constexpr float kUnbrokenEndCost = 1;

  // A turn enters or leaves a passage.
  enum class Step : uint8_t { both, written, heard, turn };
  struct Cell {
    Step into_text : 2;
    Step into_passage : 2;
  };
  struct Best {
    float score = -INFINITY;
    Step step = Step::both;

    void offer(float other, Step by) {
      if (other > score) *this = {other, by};
    }
  };

  bool is_same(size_t row, size_t column) const {
    return written_[first_.written + row].id == heard_[first_.heard + column].id;
  }

  float end_cost(size_t row, size_t column) const {
    const auto cost = [](Tokens tokens, size_t at) {
      return at < tokens.size() && !tokens[at].after_break ? kUnbrokenEndCost : 0;
    };
    return kEndCost + cost(written_, first_.written + row) + cost(heard_, first_.heard + column);
  }

  void fill(const Monitor& monitor) {
    cells_.resize(rows_ * columns_);
    std::vector<float> in_text(columns_, -INFINITY);
    std::vector<float> in_passage(columns_, -INFINITY);
    for (size_t row = 0; row < rows_; ++row) {
      if (row % 64 == 63) monitor.throw_if_cancelled();
      float diagonal = -INFINITY;
      for (size_t column = 0; column < columns_; ++column) {
        Best text{row + column == 0 ? 0 : -INFINITY};
        Best passage;
        if (row > 0 && column > 0)
          text.offer(diagonal + (is_same(row - 1, column - 1) ? kSameGain : -kChangedCost), Step::both);
        text.offer(in_text[column] - kSkippedCost, Step::written);
        passage.offer(in_passage[column] - kInPassageCost, Step::written);
        if (column > 0) {
          text.offer(in_text[column - 1] - kSkippedCost, Step::heard);
          passage.offer(in_passage[column - 1] - kInPassageCost, Step::heard);
        }
        text.offer(passage.score - end_cost(row, column), Step::turn);
        passage.offer(text.score - end_cost(row, column), Step::turn);
        diagonal = std::exchange(in_text[column], text.score);
        in_passage[column] = passage.score;
        cells_[(row * columns_) + column] = Cell{text.step, passage.step};
      }
    }
  }

  Tokens written_;
  Tokens heard_;
  Anchor first_;
  size_t rows_;
  size_t columns_;
  std::vector<Cell> cells_;
};

}  // namespace

std::vector<MatchedRun> match_tokens(Tokens written, Tokens heard, const Monitor& monitor) {
  std::vector<MatchedRun> runs;
  Anchor reached{};
  for (const Anchor& anchor : safe_anchors(longest_chain(common_trigrams(written, heard)))) {
    GapAligner(written, heard, reached, anchor).add_runs(runs, monitor);
    add_run(runs, {Kind::same, 1, 1});
    reached = {anchor.written + 1, anchor.heard + 1};
  }
  GapAligner(written, heard, reached, {written.size(), heard.size()}).add_runs(runs, monitor);
  return runs;
}

}  // namespace voxport
