#include "base/files/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"

namespace voxport {
namespace {

// Appends all that comes before the first invalid sequence, and returns whether there was none.
bool convert_to_utf8(std::string_view bytes, std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), static_cast<int32_t>(bytes.size()), nullptr, &status);
  const icu::LocalUConverterPointer converter(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  std::u16string units(bytes.size(), 0);
  char16_t* end = units.data();
  const char* next = bytes.data();
  ucnv_toUnicode(converter.getAlias(), &end, end + units.size(), &next, next + bytes.size(), nullptr, /*flush=*/1,
                 &status);
  icu::UnicodeString(/*isTerminated=*/0, units.data(), static_cast<int32_t>(end - units.data())).toUTF8String(text);
  return U_SUCCESS(status) != 0;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.size() > kMaxTextFileBytes) {
    fail("{} is more than a text file may have ({})", format_bytes(bytes.size()), format_bytes(kMaxTextFileBytes));
  }
  std::string text;
  const bool valid = bytes.empty() || convert_to_utf8(bytes, text);
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  // UTF-16 without a byte order mark may be valid UTF-8, with a zero beside each letter.
  require(text.find('\0') >= 2,
          "it is not Unicode text, or it is UTF-16 without a byte order mark; save the file as UTF-8");
  if (text.find('\r') != std::string::npos) text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  if (valid) return text;
  fail("line {} is not Unicode text; save the file as UTF-8", 1 + std::ranges::count(text, '\n'));
}

std::string read_text(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  return with_context(file.string(), [&] { return decode_text(bytes.view()); });
}

}  // namespace voxport
