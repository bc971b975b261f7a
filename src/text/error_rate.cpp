#include "text/error_rate.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/text_file.h"
#include "text/characters.h"

namespace voxport {
namespace {

std::vector<std::u32string> words_of(std::string_view text) {
  std::vector<std::u32string> words;
  bool in_word = false;
  for (const char32_t character : to_code_points(text)) {
    if (character <= ' ') {
      in_word = false;
      continue;
    }
    const bool alone = is_written_without_spaces(character);
    if (alone || !in_word) words.emplace_back();
    words.back() += character;
    in_word = !alone;
  }
  return words;
}

std::u32string characters_of(std::string_view text) {
  std::u32string characters;
  for (const std::u32string& word : words_of(text)) {
    if (!characters.empty() && !is_written_without_spaces(characters.back()) && !is_written_without_spaces(word[0])) {
      characters += ' ';
    }
    characters += word;
  }
  return characters;
}

// Levenshtein's table one row at a time, over the alignments that stay within `band` of the diagonal.
EditCounts edits_within(std::u32string_view reference, std::u32string_view hypothesis, int64_t band) {
  // A cell holds its edits in the upper half, and how many of them are insertions in the lower.
  constexpr int64_t kEdit = int64_t{1} << 32U;
  constexpr int64_t kInsertion = kEdit + 1;
  constexpr int64_t kOutside = int64_t{1} << 62U;
  const int64_t rows = std::ssize(reference);
  const int64_t columns = std::ssize(hypothesis);
  std::vector<int64_t> cells(columns + 1, kOutside);
  for (int64_t column = 0; column <= std::min(columns, band); ++column) cells[column] = column * kInsertion;
  for (int64_t row = 1; row <= rows; ++row) {
    const int64_t first = std::max<int64_t>(1, row - band);
    int64_t diagonal = std::exchange(cells[first - 1], first == 1 ? row * kEdit : kOutside);
    for (int64_t column = first; column <= std::min(columns, row + band); ++column) {
      const int64_t aligned = diagonal + (reference[row - 1] == hypothesis[column - 1] ? 0 : kEdit);
      diagonal =
          std::exchange(cells[column], std::min({aligned, cells[column] + kEdit, cells[column - 1] + kInsertion}));
    }
  }
  const int64_t insertions = cells.back() % kEdit;
  const int64_t deletions = insertions + rows - columns;
  return {.substitutions = (cells.back() / kEdit) - insertions - deletions,
          .deletions = deletions,
          .insertions = insertions,
          .reference_length = rows};
}

// An alignment with n edits strays at most n from the diagonal, so a good transcript of hours needs only a thin band.
EditCounts edits(std::u32string_view reference, std::u32string_view hypothesis) {
  for (int64_t band = 32 + std::abs(std::ssize(reference) - std::ssize(hypothesis));;) {
    const EditCounts counts = edits_within(reference, hypothesis, band);
    if (counts.errors() <= band) return counts;
    band = std::min(counts.errors(), 4 * band);
  }
}

}  // namespace

double EditCounts::rate() const {
  return static_cast<double>(errors()) / static_cast<double>(std::max<int64_t>(reference_length, 1));
}

EditCounts& EditCounts::operator+=(const EditCounts& other) {
  substitutions += other.substitutions;
  deletions += other.deletions;
  insertions += other.insertions;
  reference_length += other.reference_length;
  return *this;
}

EditCounts word_edits(std::string_view reference, std::string_view hypothesis) {
  std::map<std::u32string, char32_t> numbers;
  const auto numbered = [&](std::string_view text) {
    std::u32string sequence;
    for (const std::u32string& word : words_of(text)) sequence += numbers.emplace(word, numbers.size()).first->second;
    return sequence;
  };
  return edits(numbered(reference), numbered(hypothesis));
}

EditCounts character_edits(std::string_view reference, std::string_view hypothesis) {
  return edits(characters_of(reference), characters_of(hypothesis));
}

}  // namespace voxport
