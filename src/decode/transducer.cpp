#include "decode/transducer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "decode/scores.h"

namespace voxport {
namespace {

struct GreedyRow {
  int64_t frame = 0;
  int64_t on_frame = 0;  // Tokens emitted since the frame last moved.
  std::vector<Emission> emissions;

  void apply(const Transducer::Choice& choice, const TransducerRule& rule) {
    const int64_t advance = rule.advance(choice.token, choice.duration_index, on_frame++);
    if (choice.token != rule.blank) {
      const float probability = choice.logits ? probability_of(choice.token, choice.logits.values<float>()) : 0;
      emissions.push_back({choice.token, frame, std::max<int64_t>(advance, 1), probability});
    }
    if (advance > 0) on_frame = 0;
    frame += advance;
  }
};

}  // namespace

int64_t TransducerRule::advance(int64_t token, int64_t duration_index, int64_t on_frame) const {
  require(duration_index == 0 || (duration_index > 0 && duration_index < std::ssize(durations)),
          "the joint chose duration {}, but the model has {}", duration_index, durations.size());
  const int64_t chosen = durations.empty() ? 0 : durations[duration_index];
  return token == blank || on_frame + 1 >= max_symbols ? std::max<int64_t>(chosen, 1) : chosen;
}

std::vector<std::vector<Emission>> greedy_transducer(Transducer& model, std::span<const int64_t> lengths,
                                                     const TransducerRule& rule, const Monitor& monitor) {
  std::vector<GreedyRow> states(lengths.size());
  // The rows that have frames left and a token for their predictor, which starts from a blank.
  std::vector<int64_t> ready;
  for (int64_t row = 0; row < std::ssize(lengths); ++row) {
    if (lengths[row] > 0) ready.push_back(row);
  }
  std::vector<int64_t> tokens(ready.size(), rule.blank);
  while (!ready.empty()) {
    model.predict(ready, std::exchange(tokens, {}));
    std::vector<int64_t> searching = std::exchange(ready, {});
    while (!searching.empty()) {
      monitor.throw_if_cancelled();
      const std::vector<int64_t> rows = std::exchange(searching, {});
      std::vector<int64_t> frames(rows.size());
      std::ranges::transform(rows, frames.begin(), [&](int64_t row) { return states[row].frame; });
      const std::vector<Transducer::Choice> choices = model.join(rows, frames);
      for (size_t i = 0; i < rows.size(); ++i) {
        states[rows[i]].apply(choices.at(i), rule);
        if (states[rows[i]].frame >= lengths[rows[i]]) continue;
        (choices[i].token == rule.blank ? searching : ready).push_back(rows[i]);
        if (choices[i].token != rule.blank) tokens.push_back(choices[i].token);
      }
    }
  }
  std::vector<std::vector<Emission>> results(states.size());
  std::ranges::transform(states, results.begin(), &GreedyRow::emissions);
  return results;
}

}  // namespace voxport
