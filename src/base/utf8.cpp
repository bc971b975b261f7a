#include "base/utf8.h"

#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>

namespace voxport {

std::u32string to_code_points(std::string_view text) {
  std::u32string code_points;
  while (!text.empty()) code_points += pop_first_code_point(text);
  return code_points;
}

std::string to_utf8(std::u32string_view code_points) {
  std::string text;
  return icu::UnicodeString::fromUTF32(reinterpret_cast<const UChar32*>(code_points.data()),
                                       static_cast<int32_t>(code_points.size()))
      .toUTF8String(text);
}

void append_utf8(std::string& text, char32_t code_point) { text += to_utf8({&code_point, 1}); }

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

char32_t pop_first_code_point(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t size = 0;
  UChar32 code_point = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro.
  U8_NEXT_OR_FFFD(bytes, size, text.size(), code_point);
  text.remove_prefix(size);
  return code_point;
}

char32_t pop_last_code_point(std::string_view& text) {
  const auto tail = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data()) + (text.size() - tail);
  int32_t start = tail;
  UChar32 code_point = 0;
  U8_PREV_OR_FFFD(bytes, 0, start, code_point);
  text.remove_suffix(tail - start);
  return code_point;
}

}  // namespace voxport
