#include "base/json_string.h"

#include "base/files/text_file.h"

namespace voxport {

std::string json_string(std::string_view bytes) {
  constexpr size_t kMaxCharacterBytes = 4;
  std::string text = "\"";
  while (!bytes.empty()) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    const std::string_view next = bytes.substr(0, first < 0x80   ? 1
                                                  : first < 0xE0 ? 2
                                                  : first < 0xF0 ? 3
                                                                 : kMaxCharacterBytes);
    const bool stray = first >= 0x80 && repair_utf8(next) != next;
    if (stray || first < ' ' || first == '"' || first == '\\') {
      text += fmt("\\u{:04x}", stray ? 0xDC00 + first : first);
    } else {
      text += next;
    }
    bytes.remove_prefix(stray ? 1 : next.size());
  }
  return text + '"';
}

}  // namespace voxport
