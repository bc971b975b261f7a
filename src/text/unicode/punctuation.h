// What the punctuation of any script does, by its Unicode properties.
#pragma once

#include <string_view>

namespace voxport {

// A pattern for the abbreviations that stand before a name. Their dot ends no sentence, and no line.
constexpr std::string_view kTitlesPattern = "Mrs?|Ms|Dr|Prof|St";

// A bracket or a quotation mark that opens.
bool is_opening_mark(char32_t character);
// A full stop, a question or exclamation mark, or an ellipsis.
bool is_sentence_mark(char32_t character);
// A comma, a colon, a semicolon, or a dash that is no hyphen.
bool is_clause_mark(char32_t character);

// Without the quotation marks, closing brackets and marks of emphasis at its end.
std::string_view without_closing_marks(std::string_view text);
// Whether such a mark comes last but for those. The dot of an abbreviation counts too.
bool ends_sentence(std::string_view text);
bool ends_clause(std::string_view text);

}  // namespace voxport
