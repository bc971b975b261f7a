#include "base/text_file.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/error.h"

namespace voxport {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

// Calls `visit(offset, code point)`, with a negative code point for each invalid byte.
template <class Visitor>
void scan_utf8(std::string_view text, const Visitor& visit) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t offset = 0; offset < std::ssize(text);) {
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes + offset, std::ssize(text) - offset, &code_point);
    visit(offset, code_point);
    offset += std::max<utf8proc_ssize_t>(length, 1);
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  require(bytes.size() % 2 == 0, "the UTF-16 text ends in the middle of a character");
  const auto unit = [&](size_t offset) -> char32_t {
    if (offset >= bytes.size()) return 0;
    const char32_t first = static_cast<uint8_t>(bytes[offset]);
    const char32_t second = static_cast<uint8_t>(bytes[offset + 1]);
    return big_endian ? (first << 8U) | second : (second << 8U) | first;
  };
  std::string text;
  for (size_t offset = 0; offset < bytes.size(); offset += 2) {
    char32_t code_point = unit(offset);
    if ((code_point & 0xFC00U) == 0xD800U && (unit(offset + 2) & 0xFC00U) == 0xDC00U) {
      offset += 2;
      code_point = 0x10000U + ((code_point & 0x3FFU) << 10U) + (unit(offset) & 0x3FFU);
    }
    append_utf8(text, code_point);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.size() > kMaxTextFileBytes) {
    fail("{} is more than a text file may have ({})", format_bytes(bytes.size()), format_bytes(kMaxTextFileBytes));
  }
  // Without a mark, UTF-16 shows in the zero half of its first character, which is ASCII in every format we read.
  const bool two = bytes.size() >= 2;
  const bool big_endian = bytes.starts_with("\xFE\xFF") || (two && bytes[0] == 0 && bytes[1] != 0);
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (two && bytes[0] != 0 && bytes[1] == 0);
  std::string text = big_endian || little_endian ? from_utf16(bytes, big_endian) : std::string(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\r') != std::string::npos) text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  scan_utf8(text, [&](ptrdiff_t offset, int32_t code_point) {
    if (code_point >= 0) return;
    fail("line {} is neither UTF-8 nor UTF-16; save the file as UTF-8",
         1 + std::count(text.begin(), text.begin() + offset, '\n'));
  });
  return text;
}

std::string read_text(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  return with_context(file.string(), [&] { return decode_text(bytes.view()); });
}

std::u32string to_code_points(std::string_view text) {
  std::u32string code_points;
  scan_utf8(text, [&](ptrdiff_t, int32_t code_point) {
    code_points += code_point < 0 ? kReplacement : static_cast<char32_t>(code_point);
  });
  return code_points;
}

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  for (const char32_t code_point : to_code_points(bytes)) append_utf8(text, code_point);
  return text;
}

void append_utf8(std::string& text, char32_t code_point) {
  auto number = static_cast<utf8proc_int32_t>(code_point);
  if (!utf8proc_codepoint_valid(number)) number = kReplacement;
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(number, bytes.data()));
}

}  // namespace voxport
