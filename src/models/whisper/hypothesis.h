// The tokens of one window as they are chosen, under Whisper's rules: text stands between pairs of rising timestamps.
#pragma once

#include <random>
#include <span>

#include "models/whisper/tokens.h"

namespace voxport::whisper {

class Hypothesis {
 public:
  // Sampling starts from one seed, so a window's text depends on nothing but the window.
  Hypothesis(const SpecialTokens& special, float temperature) : special_(&special), temperature_(temperature) {}

  // Chooses the next token from its logits, which are changed.
  void advance(std::span<float> logits);

  bool ended() const { return ended_; }
  // Without the end token.
  const std::vector<int64_t>& tokens() const { return tokens_; }
  double mean_log_probability() const { return log_probability_ / static_cast<double>(tokens_.size() + 1); }

  // Times are in timestamp steps.
  struct Span {
    int64_t start;
    int64_t end;
    std::vector<int64_t> text;
  };
  struct Reading {
    std::vector<Span> spans;
    // Where the model stopped, if it left the rest of the window for the next one.
    std::optional<int64_t> resume_at;
  };
  Reading read(int64_t window_steps) const;

 private:
  bool is_timestamp(int64_t token) const { return token >= special_->first_timestamp(); }
  void apply_rules(std::span<float> logits) const;

  const SpecialTokens* special_;
  float temperature_;
  std::mt19937 random_;
  std::vector<int64_t> tokens_;
  double log_probability_ = 0;
  bool ended_ = false;
};

}  // namespace voxport::whisper
