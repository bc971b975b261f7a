// Cuts text of any length, with or without punctuation, into pieces that can be spoken one at a time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// Each is one line in NFC, with single spaces and nothing invisible. A blank line ends one, and so does a line that
// was not wrapped: a heading, an item of a list, or a whole paragraph. Commas come between columns of numbers.
std::vector<std::string> split_paragraphs(std::string_view text);

// In any script. The dot of an initial or of a common abbreviation ends no sentence.
std::vector<std::string_view> split_sentences(std::string_view paragraph);

// Pieces of at most `limit` characters and of similar lengths. They end at punctuation if they can, else before a
// word such as "and", else between words, which ICU's dictionaries find in scripts without spaces.
std::vector<std::string> split_to_length(std::string_view sentence, size_t limit);

// False if there is only space and punctuation, as in a row of asterisks.
bool has_something_to_say(std::string_view text);

}  // namespace voxport
