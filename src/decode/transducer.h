// Greedy decoding of a batch with an RNN-T, or with a token-and-duration transducer (TDT).
#pragma once

#include <span>
#include <vector>

#include "base/monitor.h"
#include "decode/emission.h"

namespace voxport {

// The predictor and the joint of a model, at work on one batch. It keeps each row's frames and states.
class Transducer {
 public:
  struct Choice {
    int64_t token;
    int64_t duration_index = 0;
  };

  Transducer() = default;
  Transducer(const Transducer&) = delete;
  Transducer& operator=(const Transducer&) = delete;
  virtual ~Transducer() = default;

  // Steps the predictor of each of `rows` with its token.
  virtual void predict(const std::vector<int64_t>& rows, const std::vector<int64_t>& tokens) = 0;
  // The joint's best for each of `rows`, from its last prediction and the given frame.
  virtual std::vector<Choice> join(const std::vector<int64_t>& rows, const std::vector<int64_t>& frames) = 0;
};

// The highest `max_symbols` that a file may ask for.
constexpr int64_t kMaxSymbolsLimit = 1000;

struct TransducerRule {
  int64_t blank = 0;
  // In frames. An RNN-T has none, which is as if it always chose 0.
  std::vector<int64_t> durations;
  // After this many tokens on one frame, a row moves on.
  int64_t max_symbols = 10;
};

// The tokens of each row, which has `lengths` frames. All rows look for their next token before any predictor runs, so
// it runs once for each token of the longest result, and never after a blank.
std::vector<std::vector<Emission>> greedy_transducer(Transducer& model, std::span<const int64_t> lengths,
                                                     const TransducerRule& rule, const Monitor& monitor);

}  // namespace voxport
