#include "text/unicode/punctuation.h"

#include <unicode/uchar.h>

#include "base/utf8.h"

namespace voxport {
namespace {

int32_t property_of(char32_t character, UProperty property) {
  return u_getIntPropertyValue(static_cast<UChar32>(character), property);
}

// Any quotation mark may close, as German ends a quotation with the mark that English starts one with.
bool is_closing_mark(char32_t character) {
  const int32_t category = property_of(character, UCHAR_GENERAL_CATEGORY);
  if (category == U_START_PUNCTUATION) return false;
  return category == U_END_PUNCTUATION || property_of(character, UCHAR_QUOTATION_MARK) != 0 || character == '_' ||
         character == '*';
}

}  // namespace

bool is_opening_mark(char32_t character) {
  const int32_t category = property_of(character, UCHAR_GENERAL_CATEGORY);
  return category == U_START_PUNCTUATION || category == U_INITIAL_PUNCTUATION;
}

bool is_sentence_mark(char32_t character) {
  return property_of(character, UCHAR_S_TERM) != 0 || property_of(character, UCHAR_LINE_BREAK) == U_LB_INSEPARABLE;
}

bool is_clause_mark(char32_t character) {
  if (property_of(character, UCHAR_GENERAL_CATEGORY) == U_DASH_PUNCTUATION)
    return property_of(character, UCHAR_HYPHEN) == 0;
  return property_of(character, UCHAR_TERMINAL_PUNCTUATION) != 0 && !is_sentence_mark(character);
}

std::string_view without_closing_marks(std::string_view text) {
  while (is_closing_mark(last_code_point(text))) pop_last_code_point(text);
  return text;
}

bool ends_sentence(std::string_view text) { return is_sentence_mark(last_code_point(without_closing_marks(text))); }
bool ends_clause(std::string_view text) { return is_clause_mark(last_code_point(without_closing_marks(text))); }

}  // namespace voxport
