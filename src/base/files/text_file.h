// Text as people save it, turned into clean UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "base/format.h"
#include "base/utf8.h"

namespace voxport {

// Larger text files are refused; the largest that a model has, a tokenizer, is about 30 MB.
constexpr uint64_t kMaxTextFileBytes = 1'000'000'000;

// From UTF-8, or from the encoding that a byte order mark names; CRLF and CR become LF. Throws on anything else.
std::string decode_text(std::string_view bytes);
std::string read_text(const fs::path& file);

}  // namespace voxport
