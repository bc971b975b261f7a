// Lines up the tokens of a text with those that were heard, in time that grows with their number.
#pragma once

#include <span>
#include <vector>

#include "base/monitor.h"

namespace voxport {

struct Token {
  int32_t id;        // Equal for tokens that are spelled alike.
  bool after_break;  // It starts a sentence, or follows a pause.
};

// A run of both sequences, of which one may be empty.
struct MatchedRun {
  enum class Kind : uint8_t {
    same,
    changed,  // A few tokens that were misheard, corrected, dropped or added.
    apart,    // A passage that only one has, or that is another in each.
  };

  Kind kind = Kind::same;
  size_t written = 0;
  size_t heard = 0;
};

// The runs cover both sequences, in order, and neighbours differ in kind.
std::vector<MatchedRun> match_tokens(std::span<const Token> written, std::span<const Token> heard,
                                     const Monitor& monitor);

}  // namespace voxport
