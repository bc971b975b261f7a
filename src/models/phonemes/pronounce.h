// Text as a voice was given it in training: phonemes, with the punctuation that ends each clause.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/phonemes/phonemizer.h"

namespace voxport {

// What may end a clause.
constexpr std::u32string_view kClauseMarks = U",;:.!?";

struct Pronunciation {
  std::u32string phonemes;  // None if nothing can be said.
  std::u32string unsaid;
};

// `marks` are those of kClauseMarks that the voice knows.
std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Phonemizer& espeak,
                                     std::u32string_view marks, const Monitor& monitor);
// The characters that `pronounce` would leave out wherever they stood.
std::u32string unpronounceable(std::string_view text, const Phonemizer& espeak, const Monitor& monitor);

}  // namespace voxport
