// Text as people save it, turned into clean UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "base/format.h"

namespace voxport {

// Larger text files are refused; the largest that a model has, a tokenizer, is about 30 MB.
constexpr uint64_t kMaxTextFileBytes = 1'000'000'000;

// From UTF-8 or UTF-16, with or without a byte order mark; CRLF and CR become LF. Throws on anything else.
std::string decode_text(std::string_view bytes);
std::string read_text(const fs::path& file);

// Each invalid byte becomes U+FFFD.
std::string repair_utf8(std::string_view bytes);
void append_utf8(std::string& text, char32_t code_point);
std::u32string to_code_points(std::string_view text);

}  // namespace voxport
