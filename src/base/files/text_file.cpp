#include "base/files/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/bytes.h"
#include "base/error.h"

namespace voxport {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

// The encoding of Unicode that ICU finds likeliest. Its guesses at others are often wrong for short texts, which would
// then be misread in silence.
std::string unicode_encoding(std::string_view bytes) {
  constexpr size_t kSampleBytes = 1024;
  constexpr int kNoEvidence = 10;   // The confidence with which it finds any bytes to be UTF-16.
  constexpr int kOneZeroByte = 10;  // What each adds to that. A stray one must not outweigh valid UTF-8.
  const std::string_view sample = bytes.substr(0, kSampleBytes);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<int32_t>(sample.size()), &status);
  int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  std::pair<int, std::string> best(kNoEvidence, "UTF-8");
  for (const UCharsetMatch* match : std::span(matches, count)) {
    const std::string name = ucsdet_getName(match, &status);
    const int confidence = ucsdet_getConfidence(match, &status) + (name == "UTF-8" ? kOneZeroByte : 0);
    if (name.starts_with("UTF-") && confidence > best.first) best = {confidence, name};
  }
  return best.second;
}

// Appends all that comes before the first fault, and returns whether there was none.
bool convert_to_utf8(std::string_view bytes, const std::string& encoding, std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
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
  const bool whole = bytes.empty() || convert_to_utf8(bytes, unicode_encoding(bytes), text);
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  if (text.find('\r') != std::string::npos) text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  if (whole) return text;
  fail("line {} is neither UTF-8 nor UTF-16; save the file as UTF-8", 1 + std::ranges::count(text, '\n'));
}

std::string read_text(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  return with_context(file.string(), [&] { return decode_text(bytes.view()); });
}

std::u32string to_code_points(std::string_view text) {
  std::u32string code_points;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t offset = 0; offset < std::ssize(text);) {
    utf8proc_int32_t code_point = 0;
    offset += std::max<utf8proc_ssize_t>(utf8proc_iterate(bytes + offset, std::ssize(text) - offset, &code_point), 1);
    code_points += code_point < 0 ? kReplacement : static_cast<char32_t>(code_point);
  }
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
