#include "models/whisper/hypothesis.h"

#include <algorithm>
#include <limits>

#include "decode/beam.h"
#include "decode/scores.h"

namespace voxport::whisper {

void Hypothesis::apply_rules(std::span<float> logits) const {
  const auto forbid = [&](int64_t from, int64_t to) {
    to = std::min<int64_t>(to, std::ssize(logits));
    if (from < to) std::fill(logits.begin() + from, logits.begin() + to, -std::numeric_limits<float>::infinity());
  };
  const int64_t end = special_->end;
  const int64_t first_timestamp = special_->first_timestamp();
  for (const int64_t token : special_->suppressed) forbid(token, token + 1);
  if (tokens_.empty()) {
    forbid(0, timestamps_ ? first_timestamp : special_->no_timestamps);
    forbid(timestamps_ ? first_timestamp + special_->latest_first_timestamp + 1 : first_timestamp, std::ssize(logits));
    return;
  }
  forbid(end + 1, first_timestamp);
  if (is_untimed()) {
    forbid(first_timestamp, std::ssize(logits));
    if (tokens_.size() > 1) return;
    for (const int64_t token : {special_->space, end}) forbid(token, token + 1);
    return;
  }

  // A timestamp that opens a span is followed by text; one that closes it, by the next opening or the end.
  const bool after_timestamp = is_timestamp(tokens_.back());
  const bool after_closing = after_timestamp && tokens_.size() >= 2 && !is_timestamp(tokens_[tokens_.size() - 2]);
  if (after_closing) forbid(0, end);
  if (after_timestamp && !after_closing) forbid(first_timestamp, std::ssize(logits));
  const int64_t latest =
      *std::find_if(tokens_.rbegin(), tokens_.rend(), [&](int64_t token) { return is_timestamp(token); });
  forbid(first_timestamp, after_closing ? latest : latest + 1);

  // The probability of a timestamp is spread over many tokens, so they compete as one.
  const std::span<const float> text = logits.first(first_timestamp);
  if (log_sum_exp(logits.subspan(first_timestamp)) > text[best_index(text)]) forbid(0, first_timestamp);
}

std::vector<Hypothesis::Choice> Hypothesis::choices(std::span<float> logits, const Beam& beam) const {
  constexpr float kNever = -std::numeric_limits<float>::infinity();
  apply_rules(logits);
  const float total = log_sum_exp(logits);
  if (best_index(logits) != special_->end) logits[special_->end] = kNever;
  const std::span<float> timestamps = logits.subspan(special_->first_timestamp());
  const float any_timestamp = log_sum_exp(timestamps);
  float best_timestamp = kNever;
  if (any_timestamp > kNever) {
    const int64_t best = best_index(timestamps);
    best_timestamp = timestamps[best];
    std::ranges::fill(timestamps, kNever);
    timestamps[best] = any_timestamp;
  }
  std::vector<Choice> found;
  for (const int64_t token : beam.candidates(logits))
    found.push_back({token, (is_timestamp(token) ? best_timestamp : logits[token]) - total, logits[token] - total});
  return found;
}

void Hypothesis::append(const Choice& choice, const Tensor& queries) {
  log_probability_ += choice.log_probability;
  log_probabilities_.push_back(choice.log_probability);
  queries_.push_back(queries);
  ended_ = choice.token == special_->end;
  if (!ended_) tokens_.push_back(choice.token);
}

void Hypothesis::sample(std::span<float> logits, const Tensor& queries) {
  apply_rules(logits);
  const int64_t token = sample_index(logits, temperature_, random_);
  const float log_probability = logits[token] - log_sum_exp(logits);
  append({token, log_probability, log_probability}, queries);
}

Hypothesis::Segmentation Hypothesis::segment(int64_t window_steps) const {
  if (is_untimed()) return {.spans = {{0, window_steps, {tokens_.begin() + 1, tokens_.end()}, 1}}};
  Segmentation segmentation;
  Span span{};
  bool open = false;
  for (int64_t index = 0; index < std::ssize(tokens_); ++index) {
    const int64_t token = tokens_[index];
    if (!is_timestamp(token)) {
      span.text.push_back(token);
      continue;
    }
    const int64_t step = std::min(token - special_->first_timestamp(), window_steps);
    if (open) segmentation.spans.push_back({span.start, step, std::exchange(span.text, {}), span.first});
    span.start = step;
    span.first = index + 1;
    open = !open;
  }
  // A span that is left open was cut off by the window, or by the limit on tokens. The next window starts with it,
  // unless that would get no further.
  if ((open || !ended_) && !segmentation.spans.empty() && segmentation.spans.back().end > 0) {
    segmentation.resume_at = segmentation.spans.back().end;
    if (*segmentation.resume_at < window_steps) return segmentation;
    segmentation.resume_at.reset();
  }
  if (!span.text.empty()) segmentation.spans.push_back({span.start, window_steps, std::move(span.text), span.first});
  return segmentation;
}

}  // namespace voxport::whisper
