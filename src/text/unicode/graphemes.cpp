#include "text/unicode/graphemes.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/files/text_file.h"

namespace voxport {

std::vector<std::string_view> graphemes(std::string_view text) {
  std::vector<std::string_view> found;
  utf8proc_int32_t state = 0;
  utf8proc_int32_t before = '\n';
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    if (length <= 0) {
      length = 1;
      point = '\n';
    }
    if (utf8proc_grapheme_break_stateful(before, point, &state) || found.empty()) {
      found.push_back(text.substr(0, length));
    } else {
      found.back() = {found.back().data(), found.back().size() + length};
    }
    before = point;
    text.remove_prefix(length);
  }
  return found;
}

int columns(std::string_view text) {
  int sum = 0;
  for (const char32_t point : to_code_points(text)) {
    sum += std::max(1, utf8proc_charwidth(static_cast<utf8proc_int32_t>(point)));
  }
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
