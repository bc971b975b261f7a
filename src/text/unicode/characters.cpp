#include "text/unicode/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/files/text_file.h"

namespace voxport {
namespace {

std::string normal_form(std::string_view text, unsigned form) {
  const std::string valid = repair_utf8(text);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(valid.data()), std::ssize(valid),
                                             &bytes, static_cast<utf8proc_option_t>(form));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) fail("cannot normalize the text: {}", utf8proc_errmsg(size));
  return {bytes, bytes + size};
}

}  // namespace

std::string composed(std::string_view text) { return normal_form(text, UTF8PROC_COMPOSE); }
std::string decomposed(std::string_view text) { return normal_form(text, UTF8PROC_DECOMPOSE); }

std::string folded(std::string_view text, bool strip_accents) {
  unsigned form = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  if (strip_accents) form |= UTF8PROC_STRIPMARK;
  return normal_form(text, form);
}

char32_t to_lower(char32_t character) {
  return static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
}

char32_t to_upper(char32_t character) {
  return static_cast<char32_t>(utf8proc_toupper(static_cast<utf8proc_int32_t>(character)));
}

bool is_word_character(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

bool is_combining_mark(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

bool is_opening_mark(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category == UTF8PROC_CATEGORY_PS || category == UTF8PROC_CATEGORY_PI;
}

bool is_written_without_spaces(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> kScripts = {{
      {0x0E00, 0x109F},    // Thai, Lao, Tibetan, Myanmar
      {0x1780, 0x17FF},    // Khmer
      {0x3005, 0x312F},    // Repeat marks, kana, Bopomofo
      {0x31F0, 0x31FF},    // More katakana
      {0x3400, 0x9FFF},    // Han
      {0xF900, 0xFAFF},    // Han variants
      {0x20000, 0x3FFFF},  // Rare Han
  }};
  return std::ranges::any_of(kScripts,
                             [&](auto range) { return character >= range.first && character <= range.second; });
}

std::string to_utf8(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) append_utf8(text, character);
  return text;
}

}  // namespace voxport
