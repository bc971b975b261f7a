#include "text/unicode/graphemes.h"

#include "base/format.h"
#include "text/unicode/breaks.h"
#include "text/unicode/characters.h"

namespace voxport {

std::vector<std::string_view> graphemes(std::string_view text) {
  std::vector<std::string_view> found;
  size_t start = 0;
  for (const size_t end : find_breaks(text, Break::grapheme)) {
    found.push_back(text.substr(start, end - start));
    start = end;
  }
  return found;
}

int columns(std::string_view text) {
  int sum = 0;
  for (const char32_t character : to_code_points(text))
    sum += is_wide(character) && !is_combining_mark(character) ? 2 : 1;
  return sum;
}

std::string_view trim_spaces(std::string_view text) {
  for (size_t before = 0; text.size() != before;) {
    before = text.size();
    text = trim(text);
    for (const std::string_view space : {"\u00A0", "\u200B", "\u202F", "\u3000", "\uFEFF"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace voxport
