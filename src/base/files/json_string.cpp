#include "base/files/json_string.h"

#include "base/format.h"
#include "base/utf8.h"

namespace voxport {

std::string json_string(std::string_view bytes) {
  std::string text = "\"";
  while (!bytes.empty()) {
    const std::string_view from = bytes;
    const char32_t code_point = pop_first_code_point(bytes);
    const std::string_view character = from.substr(0, from.size() - bytes.size());
    if (code_point == U'\uFFFD' && character != "\uFFFD") {
      for (const uint8_t byte : character) text += fmt("\\u{:04x}", 0xDC00 + byte);
    } else if (code_point < ' ' || code_point == '"' || code_point == '\\') {
      text += fmt("\\u{:04x}", static_cast<int>(code_point));
    } else {
      text += character;
    }
  }
  return text + '"';
}

std::string json_strings(std::span<const std::string> texts) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) quoted.push_back(json_string(text));
  return fmt("[{}]", join(quoted));
}

}  // namespace voxport
