// Beam search for transducers. Hypotheses are grouped by the frame that they read next, and compete only within a
// group, since those of a TDT move at different speeds.
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "decode/backpointers.h"
#include "decode/beam.h"
#include "decode/scores.h"
#include "decode/transducer.h"

namespace voxport {
namespace {

struct Hypothesis : Path {
  uint64_t key = 0;
  Backpointers::Id history = Backpointers::kEmpty;
  int64_t row = 0;                 // Of the model.
  std::optional<Emission> latest;  // Not yet fed to its predictor, nor added to its history.
};
using Hypotheses = std::vector<Hypothesis>;

// Merges hypotheses that have the same tokens. The result keeps the frames of the likeliest.
void merge(Hypotheses& hypotheses) {
  std::ranges::stable_sort(hypotheses, std::greater(), &Hypothesis::score);
  Hypotheses merged;
  std::unordered_map<uint64_t, size_t> places;
  for (const Hypothesis& hypothesis : hypotheses) {
    const auto [place, is_new] = places.try_emplace(hypothesis.key, merged.size());
    if (is_new) {
      merged.push_back(hypothesis);
    } else {
      merged[place->second].score = log_add(merged[place->second].score, hypothesis.score);
    }
  }
  hypotheses = std::move(merged);
}

// An RNN-T's one duration is certain.
std::vector<float> duration_scores(const Transducer::Choice& choice) {
  if (!choice.duration_logits) return {0};
  const std::span<const float> logits = choice.duration_logits.values<float>();
  std::vector<float> scores(logits.begin(), logits.end());
  const float total = log_sum_exp(logits);
  for (float& score : scores) score -= total;
  return scores;
}

class Search {
 public:
  Search(Transducer& model, int64_t length, const TransducerRule& rule, const Beam& beam)
      : model_(model), length_(length), rule_(rule), beam_(beam) {}

  std::vector<Emission> run(const Monitor& monitor) {
    model_.predict({0}, {rule_.blank});
    waiting_[0].resize(1);
    while (waiting_.begin()->first < length_) {
      const int64_t frame = waiting_.begin()->first;
      for (int64_t on_frame = 0; prune_frame(frame); ++on_frame) {
        monitor.throw_if_cancelled();
        predict(waiting_[frame]);
        step(frame, on_frame);
      }
      waiting_.erase(frame);
    }
    const Hypotheses& ended = waiting_.at(length_);
    const auto best = std::ranges::max_element(ended, {}, [&](const Path& path) { return beam_.final_rank(path); });
    return backpointers_.emissions(best->latest ? backpointers_.extend(best->history, *best->latest) : best->history);
  }

 private:
  // Scores only fall, so a hypothesis is dropped if it scores far below one at a later frame, or below a whole beam of
  // them. False if none is left at the frame.
  bool prune_frame(int64_t frame) {
    for (auto later = waiting_.upper_bound(frame); later != waiting_.end(); ++later) {
      const Hypotheses& ahead = later->second;
      double threshold = ahead[0].score + ahead[0].match.earned - beam_.margin;
      if (std::ssize(ahead) == beam_.size && beam_.hotwords.empty())
        threshold = std::max(threshold, beam_.rank(ahead.back()));
      std::erase_if(waiting_[frame], [&](const Hypothesis& hypothesis) { return beam_.rank(hypothesis) < threshold; });
    }
    return !waiting_[frame].empty();
  }

  // Gives each of `due` that has a new token a row of its own, and steps it. Rows that no hypothesis uses are dropped.
  void predict(Hypotheses& due) {
    std::vector<int64_t> kept;
    std::vector<int64_t> stepped;
    std::vector<int64_t> tokens;
    if (std::ranges::none_of(due, [](const Hypothesis& hypothesis) { return hypothesis.latest.has_value(); })) return;
    std::map<int64_t, int64_t> shared;
    for (auto& [frame, hypotheses] : waiting_) {
      for (Hypothesis& hypothesis : hypotheses) {
        const int64_t old_row = std::exchange(hypothesis.row, std::ssize(kept));
        if (&hypotheses == &due && hypothesis.latest) {
          stepped.push_back(hypothesis.row);
          tokens.push_back(hypothesis.latest->token);
          hypothesis.history = backpointers_.extend(hypothesis.history, *std::exchange(hypothesis.latest, {}));
        } else {
          hypothesis.row = shared.try_emplace(old_row, hypothesis.row).first->second;
        }
        if (hypothesis.row == std::ssize(kept)) kept.push_back(old_row);
      }
    }
    model_.select_rows(kept);
    model_.predict(stepped, tokens);
  }

  void step(int64_t frame, int64_t on_frame) {
    const Hypotheses hypotheses = std::exchange(waiting_[frame], {});
    std::vector<int64_t> rows(hypotheses.size());
    std::ranges::transform(hypotheses, rows.begin(), &Hypothesis::row);
    const std::vector<Transducer::Choice> choices = model_.join(rows, std::vector(rows.size(), frame));
    for (size_t i = 0; i < hypotheses.size(); ++i) branch(hypotheses[i], choices.at(i), frame, on_frame);
    for (auto& [at, group] : waiting_) {
      merge(group);
      beam_.prune(group);
    }
  }

  void branch(const Hypothesis& from, const Transducer::Choice& choice, int64_t frame, int64_t on_frame) {
    const std::span<const float> logits = choice.logits.values<float>();
    const float total = log_sum_exp(logits);
    const std::vector<float> durations = duration_scores(choice);
    const std::vector<int64_t> likely_durations = beam_.candidates(durations);
    std::vector<int64_t> tokens = beam_.candidates(logits);
    if (std::ranges::count(tokens, rule_.blank) == 0) tokens.push_back(rule_.blank);
    for (const int64_t token : tokens) {
      Hypothesis next = from;
      if (token != rule_.blank) {
        next.key = extended_key(from.key, token);
        next.match = beam_.hotwords.after(from.match, token);
        next.latest = Emission{token, frame, 1, std::exp(logits[token] - total)};
      }
      for (const int64_t duration : likely_durations) {
        const int64_t advance = rule_.advance(token, duration, on_frame);
        next.score = from.score + (logits[token] - total) + durations[duration];
        if (next.latest) next.latest->frames = std::max<int64_t>(advance, 1);
        waiting_[std::min(frame + advance, length_)].push_back(next);
      }
    }
  }

  Transducer& model_;
  int64_t length_;
  const TransducerRule& rule_;
  const Beam& beam_;
  Backpointers backpointers_;
  std::map<int64_t, Hypotheses> waiting_;  // By frame, each best first.
};

}  // namespace

std::vector<Emission> search_transducer(Transducer& model, int64_t length, const TransducerRule& rule, const Beam& beam,
                                        const Monitor& monitor) {
  return Search(model, length, rule, beam).run(monitor);
}

}  // namespace voxport
