// Beam search for transducers. Paths wait at the frame that they read next, and compete only with those at the same
// one, since a TDT's paths move at different speeds.
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "decode/beam.h"
#include "decode/scores.h"
#include "decode/trail.h"
#include "decode/transducer.h"

namespace voxport {
namespace {

struct Walker : Path {
  uint64_t key = 0;
  Trails::Id trail = Trails::kEmpty;
  int64_t row = 0;                 // Of the model.
  std::optional<Emission> latest;  // What its predictor and its trail have yet to take in.
};
using Walkers = std::vector<Walker>;

// Walkers with the same tokens become one, which keeps the frames of the likeliest.
void merge(Walkers& walkers) {
  std::ranges::stable_sort(walkers, std::greater(), &Walker::score);
  Walkers merged;
  std::unordered_map<uint64_t, size_t> places;
  for (const Walker& walker : walkers) {
    const auto [place, is_new] = places.try_emplace(walker.key, merged.size());
    if (is_new) {
      merged.push_back(walker);
    } else {
      merged[place->second].score = log_add(merged[place->second].score, walker.score);
    }
  }
  walkers = std::move(merged);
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
      for (int64_t on_frame = 0; drop_the_beaten(frame); ++on_frame) {
        monitor.throw_if_cancelled();
        predict(waiting_[frame]);
        step(frame, on_frame);
      }
      waiting_.erase(frame);
    }
    const Walkers& ended = waiting_.at(length_);
    const auto best = std::ranges::max_element(ended, {}, [&](const Path& path) { return beam_.final_rank(path); });
    return trails_.emissions(best->latest ? trails_.extend(best->trail, *best->latest) : best->trail);
  }

 private:
  // Scores only fall, so there is no hope for a walker that is far behind one that has come further, or behind a whole
  // beam of them. False if none is left at the frame.
  bool drop_the_beaten(int64_t frame) {
    for (auto later = waiting_.upper_bound(frame); later != waiting_.end(); ++later) {
      const Walkers& ahead = later->second;
      double bar = ahead[0].score + ahead[0].match.earned - beam_.margin;
      if (std::ssize(ahead) == beam_.size && beam_.hotwords.empty()) bar = std::max(bar, beam_.rank(ahead.back()));
      std::erase_if(waiting_[frame], [&](const Walker& walker) { return beam_.rank(walker) < bar; });
    }
    return !waiting_[frame].empty();
  }

  // Gives each of `due` that has a new token a row of its own, and steps it. Rows that no walker uses are dropped.
  void predict(Walkers& due) {
    std::vector<int64_t> kept;
    std::vector<int64_t> stepped;
    std::vector<int64_t> tokens;
    if (std::ranges::none_of(due, [](const Walker& walker) { return walker.latest.has_value(); })) return;
    std::map<int64_t, int64_t> shared;
    for (auto& [frame, walkers] : waiting_) {
      for (Walker& walker : walkers) {
        const int64_t old_row = std::exchange(walker.row, std::ssize(kept));
        if (&walkers == &due && walker.latest) {
          stepped.push_back(walker.row);
          tokens.push_back(walker.latest->token);
          walker.trail = trails_.extend(walker.trail, *std::exchange(walker.latest, {}));
        } else {
          walker.row = shared.try_emplace(old_row, walker.row).first->second;
        }
        if (walker.row == std::ssize(kept)) kept.push_back(old_row);
      }
    }
    model_.select_rows(kept);
    model_.predict(stepped, tokens);
  }

  void step(int64_t frame, int64_t on_frame) {
    const Walkers walkers = std::exchange(waiting_[frame], {});
    std::vector<int64_t> rows(walkers.size());
    std::ranges::transform(walkers, rows.begin(), &Walker::row);
    const std::vector<Transducer::Choice> choices = model_.join(rows, std::vector(rows.size(), frame));
    for (size_t i = 0; i < walkers.size(); ++i) branch(walkers[i], choices.at(i), frame, on_frame);
    for (auto& [at, group] : waiting_) {
      merge(group);
      beam_.prune(group);
    }
  }

  void branch(const Walker& from, const Transducer::Choice& choice, int64_t frame, int64_t on_frame) {
    const std::span<const float> logits = choice.logits.values<float>();
    const float total = log_sum_exp(logits);
    const std::vector<float> durations = duration_scores(choice);
    const std::vector<int64_t> likely_durations = beam_.candidates(durations);
    std::vector<int64_t> tokens = beam_.candidates(logits);
    if (std::ranges::count(tokens, rule_.blank) == 0) tokens.push_back(rule_.blank);
    for (const int64_t token : tokens) {
      Walker next = from;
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
  Trails trails_;
  std::map<int64_t, Walkers> waiting_;  // By frame, each best first.
};

}  // namespace

std::vector<Emission> search_transducer(Transducer& model, int64_t length, const TransducerRule& rule, const Beam& beam,
                                        const Monitor& monitor) {
  return Search(model, length, rule, beam).run(monitor);
}

}  // namespace voxport
