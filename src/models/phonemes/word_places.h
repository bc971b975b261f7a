// Finds the words of a text among the phonemes of the whole, where espeak-ng joins some words and parts others.
#pragma once

#include <span>

#include "models/phonemes/pronounce.h"

namespace voxport {

struct PhonemeSpan {
  size_t start = 0;
  size_t end = 0;
};

// `words` were each pronounced alone. The spans are in order, and that of a word with no sound is empty.
std::vector<PhonemeSpan> place_words(std::span<const Pronunciation> words, std::u32string_view whole);

}  // namespace voxport
