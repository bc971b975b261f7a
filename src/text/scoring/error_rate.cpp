#include "text/scoring/error_rate.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "text/scoring/edit_distance.h"
#include "text/unicode/characters.h"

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

EditCounts edits(std::u32string_view reference, std::u32string_view hypothesis, const Monitor& monitor) {
  return {.edits = edit_distance(reference, hypothesis, monitor), .reference_length = std::ssize(reference)};
}

}  // namespace

double EditCounts::rate() const {
  return static_cast<double>(errors()) / static_cast<double>(std::max<int64_t>(reference_length, 1));
}

EditCounts& EditCounts::operator+=(const EditCounts& other) {
  edits += other.edits;
  reference_length += other.reference_length;
  return *this;
}

EditCounts word_edits(std::string_view reference, std::string_view hypothesis, const Monitor& monitor) {
  std::map<std::u32string, char32_t> numbers;
  const auto numbered = [&](std::string_view text) {
    std::u32string sequence;
    for (const std::u32string& word : words_of(text))
      sequence += numbers.try_emplace(word, numbers.size()).first->second;
    return sequence;
  };
  return edits(numbered(reference), numbered(hypothesis), monitor);
}

EditCounts character_edits(std::string_view reference, std::string_view hypothesis, const Monitor& monitor) {
  return edits(characters_of(reference), characters_of(hypothesis), monitor);
}

}  // namespace voxport
