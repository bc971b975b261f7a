// Decoding with an RNN-T, or with a token-and-duration transducer (TDT).
#pragma once

#include <span>
#include <vector>

#include "base/monitor.h"
#include "base/tensor.h"
#include "decode/emission.h"

namespace voxport {

struct Beam;

// The predictor and the joint of a model, at work on one batch. It keeps each row's frames and states.
class Transducer {
 public:
  struct Choice {
    int64_t token;
    int64_t duration_index = 0;
    // Of the tokens, and of the durations. None if the joint gives only its best.
    Tensor logits;
    Tensor duration_logits;
  };

  Transducer() = default;
  Transducer(const Transducer&) = delete;
  Transducer& operator=(const Transducer&) = delete;
  virtual ~Transducer() = default;

  // Steps the predictor of each of `rows` with its token.
  virtual void predict(const std::vector<int64_t>& rows, const std::vector<int64_t>& tokens) = 0;
  // The joint's best for each of `rows`, from its last prediction and the given frame.
  virtual std::vector<Choice> join(const std::vector<int64_t>& rows, const std::vector<int64_t>& frames) = 0;
  // Keeps these rows, in this order; a row may be repeated.
  virtual void select_rows(const std::vector<int64_t>& rows) = 0;
};

// The highest `max_symbols` that a file may ask for.
constexpr int64_t kMaxSymbolsLimit = 1000;

struct TransducerRule {
  int64_t blank = 0;
  // In frames. An RNN-T has none, which is as if it always chose 0.
  std::vector<int64_t> durations;
  // After this many tokens on one frame, a row moves on.
  int64_t max_symbols = 10;

  // How many frames a choice moves on, after `on_frame` tokens on this one.
  int64_t advance(int64_t token, int64_t duration_index, int64_t on_frame) const;
};

// The tokens of each row, which has `lengths` frames. All rows look for their next token before any predictor runs, so
// it runs once for each token of the longest result, and never after a blank.
std::vector<std::vector<Emission>> greedy_transducer(Transducer& model, std::span<const int64_t> lengths,
                                                     const TransducerRule& rule, const Monitor& monitor);

// The tokens of a model's only row that are likeliest over all their alignments and durations. Its joint must give
// logits.
std::vector<Emission> search_transducer(Transducer& model, int64_t length, const TransducerRule& rule, const Beam& beam,
                                        const Monitor& monitor);

}  // namespace voxport
