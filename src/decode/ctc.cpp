#include "decode/ctc.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/profile.h"
#include "decode/backpointers.h"
#include "decode/beam.h"
#include "decode/scores.h"

namespace voxport {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

// `labels` has a token or the blank for each frame. A token is as likely as at the best of its frames.
std::vector<Emission> collapse(const std::vector<int64_t>& labels, const Tensor& scores, int64_t blank) {
  std::vector<Emission> emissions;
  for (int64_t frame = 0; frame < std::ssize(labels); ++frame) {
    const int64_t token = labels[frame];
    if (token == blank) continue;
    if (frame == 0 || labels[frame - 1] != token) emissions.push_back({token, frame, 0});
    Emission& last = emissions.back();
    ++last.frames;
    last.probability = std::max(last.probability, probability_of(token, scores.row(frame).values<float>()));
  }
  return emissions;
}

// The label of each frame on the best path that spells `tokens` (Viterbi). Odd states are tokens, even ones blanks.
std::vector<int64_t> align(const std::vector<Emission>& tokens, const Tensor& scores, int64_t blank) {
  const int64_t frames = scores.size(0);
  const int64_t states = (2 * std::ssize(tokens)) + 1;
  const auto label = [&](int64_t state) { return state % 2 == 0 ? blank : tokens[state / 2].token; };
  std::vector<double> best(states, kNever);
  best[0] = 0;
  std::vector<uint8_t> steps(frames * states);
  for (int64_t frame = 0; frame < frames; ++frame) {
    const std::span<const float> row = scores.row(frame).values<float>();
    for (int64_t state = states - 1; state >= 0; --state) {
      uint8_t& step = steps[(frame * states) + state];
      if (state >= 1 && best[state - 1] > best[state]) step = 1;
      if (state >= 2 && label(state) != label(state - 2) && best[state - 2] > best[state - step]) step = 2;
      best[state] = best[state - step] + row[label(state)];
    }
  }
  int64_t state = states > 1 && best[states - 2] > best[states - 1] ? states - 2 : states - 1;
  std::vector<int64_t> labels(frames);
  for (int64_t frame = frames - 1; frame >= 0; --frame) {
    labels[frame] = label(state);
    state -= steps[(frame * states) + state];
  }
  return labels;
}

// All the alignments so far that spell one sequence of tokens.
struct Prefix : Path {
  uint64_t key = 0;
  int64_t last = -1;
  Backpointers::Id history = Backpointers::kEmpty;
  bool is_new = false;  // `history` still lacks `last`.
  // The score, split by what the alignments end in.
  double on_blank = kNever;
  double on_token = kNever;
};

std::vector<Prefix> after_frame(const std::vector<Prefix>& prefixes, std::span<const float> scores, int64_t blank,
                                const Beam& beam) {
  std::vector<Prefix> next = prefixes;
  for (Prefix& prefix : next) {
    prefix.on_blank = prefix.score + scores[blank];
    if (prefix.last >= 0) prefix.on_token += scores[prefix.last];
  }
  for (const int64_t token : beam.candidates(scores)) {
    if (token == blank) continue;
    for (const Prefix& from : prefixes) {
      const double score = (token == from.last ? from.on_blank : from.score) + scores[token];
      const uint64_t key = extended_key(from.key, token);
      if (const auto known = std::ranges::find(prefixes, key, &Prefix::key); known != prefixes.end()) {
        double& on_token = next[known - prefixes.begin()].on_token;
        on_token = log_add(on_token, score);
      } else if (score > kNever) {
        next.push_back({{0, beam.hotwords.after(from.match, token)}, key, token, from.history, true, kNever, score});
      }
    }
  }
  for (Prefix& prefix : next) prefix.score = log_add(prefix.on_blank, prefix.on_token);
  return next;
}

}  // namespace

std::vector<Emission> greedy_ctc(const Tensor& scores, int64_t blank) {
  std::vector<int64_t> labels(scores.size(0));
  for (int64_t frame = 0; frame < scores.size(0); ++frame)
    labels[frame] = best_index(scores.row(frame).values<float>());
  return collapse(labels, scores, blank);
}

std::vector<Emission> search_ctc(const Tensor& scores, int64_t blank, const Beam& beam) {
  const ProfiledStage stage("searching");
  if (beam.is_greedy()) return greedy_ctc(scores, blank);
  require(blank < scores.size(1), "the blank is token {}, but the model has {}", blank, scores.size(1));
  Backpointers backpointers;
  std::vector<Prefix> prefixes(1);
  prefixes[0].on_blank = 0;
  for (int64_t frame = 0; frame < scores.size(0); ++frame) {
    prefixes = after_frame(prefixes, scores.row(frame).values<float>(), blank, beam);
    beam.prune(prefixes);
    for (Prefix& prefix : prefixes) {
      if (std::exchange(prefix.is_new, false))
        prefix.history = backpointers.extend(prefix.history, {prefix.last, frame});
    }
  }
  const auto best = std::ranges::max_element(prefixes, {}, [&](const Path& path) { return beam.final_rank(path); });
  return collapse(align(backpointers.emissions(best->history), scores, blank), scores, blank);
}

}  // namespace voxport
