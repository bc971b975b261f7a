// Words as tokens to be matched: without case, accents and punctuation, and a character each in scripts without spaces.
#pragma once

#include <string>
#include <unordered_map>

#include "pipeline/align/matching.h"

namespace voxport {

// The ids that two sequences share.
using Spellings = std::unordered_map<std::string, int32_t>;

struct SpelledWords {
  // "well-known" gives two tokens, and a dash none.
  void add(std::string_view word, bool after_break, Spellings& spellings);
  // The letters of the tokens from `first` up to `end`, which stand for how long they take to say.
  double letters(size_t first, size_t end) const {
    return static_cast<double>(letters_before[end] - letters_before[first]);
  }
  size_t word_of(size_t token) const;

  std::vector<Token> tokens;
  std::vector<size_t> letters_before{0};  // For each token, and for the end.
  std::vector<size_t> first_tokens{0};    // For each word, and for the end.
};

}  // namespace voxport
