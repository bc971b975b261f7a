// The tokens of one window as they are chosen, under Whisper's rules: text stands between pairs of rising timestamps,
// or all of it after the token that says that there are none.
#pragma once

#include <random>
#include <span>

#include "base/tensor.h"
#include "models/whisper/vocabulary/tokens.h"

namespace voxport {
struct Beam;
}

namespace voxport::whisper {

class Hypothesis {
 public:
  // Sampling starts from one seed, so a window's text depends on nothing but the window.
  Hypothesis(const SpecialTokens& special, float temperature, bool timestamps = true)
      : special_(&special), temperature_(temperature), timestamps_(timestamps) {}

  struct Choice {
    int64_t token;
    float log_probability;
    float score;  // For a beam search: the same, but for a timestamp that of all timestamps together.
  };
  // What a search may try next. The logits are changed. Of the timestamps only the best is offered, or the beam would
  // fill with one text at slightly different times; and the end only if it is the likeliest token, or the search would
  // favour short texts.
  std::vector<Choice> choices(std::span<float> logits, const Beam& beam) const;
  void append(const Choice& choice, const Tensor& queries);
  // Samples the next token and appends it. The logits are changed.
  void sample(std::span<float> logits, const Tensor& queries);

  float temperature() const { return temperature_; }
  bool ended() const { return ended_; }
  // Without the end token.
  const std::vector<int64_t>& tokens() const { return tokens_; }
  // These have an entry for the end token too.
  const std::vector<float>& log_probabilities() const { return log_probabilities_; }
  const std::vector<Tensor>& queries() const { return queries_; }
  double mean_log_probability() const { return log_probability_ / static_cast<double>(tokens_.size() + 1); }

  // Times are in timestamp steps.
  struct Span {
    int64_t start;
    int64_t end;
    std::vector<int64_t> text;
    int64_t first;  // Where `text` starts among the tokens.
  };
  struct Segmentation {
    std::vector<Span> spans;
    // Where the model stopped, if it left the rest of the window for the next one.
    std::optional<int64_t> resume_at;
  };
  Segmentation segment(int64_t window_steps) const;

 private:
  bool is_timestamp(int64_t token) const { return token >= special_->first_timestamp(); }
  bool is_untimed() const { return !tokens_.empty() && tokens_[0] == special_->no_timestamps; }
  void apply_rules(std::span<float> logits) const;

  const SpecialTokens* special_;
  float temperature_;
  bool timestamps_;
  std::mt19937 random_;
  std::vector<int64_t> tokens_;
  std::vector<float> log_probabilities_;
  std::vector<Tensor> queries_;
  double log_probability_ = 0;
  bool ended_ = false;
};

}  // namespace voxport::whisper
