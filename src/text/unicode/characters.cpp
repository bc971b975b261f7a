#include "text/unicode/characters.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace voxport {
namespace {

std::string normal_form(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = form(status);
  std::string normal;
  if (normalizer != nullptr) normalizer->normalize(icu::UnicodeString::fromUTF8(text), status).toUTF8String(normal);
  require(U_SUCCESS(status) != 0, "cannot normalize the text: {}", u_errorName(status));
  return normal;
}

bool has_category(char32_t character, uint32_t mask) {
  return (U_GET_GC_MASK(static_cast<UChar32>(character)) & mask) != 0;
}

}  // namespace

std::string composed(std::string_view text) { return normal_form(text, icu::Normalizer2::getNFCInstance); }
std::string decomposed(std::string_view text) { return normal_form(text, icu::Normalizer2::getNFDInstance); }

std::string folded(std::string_view text, bool strip_accents) {
  std::string plain = normal_form(text, icu::Normalizer2::getNFKCCasefoldInstance);
  if (!strip_accents) return plain;
  std::u32string characters = to_code_points(decomposed(plain));
  std::erase_if(characters, is_combining_mark);
  return composed(to_utf8(characters));
}

char32_t to_lower(char32_t character) { return u_tolower(static_cast<UChar32>(character)); }
char32_t to_upper(char32_t character) { return u_toupper(static_cast<UChar32>(character)); }

bool is_word_character(char32_t character) { return has_category(character, U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK); }
bool is_combining_mark(char32_t character) { return has_category(character, U_GC_M_MASK); }
bool is_number(char32_t character) { return has_category(character, U_GC_N_MASK); }
bool is_currency_sign(char32_t character) { return has_category(character, U_GC_SC_MASK); }

bool is_wide(char32_t character) {
  const int32_t width = u_getIntPropertyValue(static_cast<UChar32>(character), UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH;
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

bool takes_no_space(char32_t character) {
  const UBlockCode block = ublock_getCode(static_cast<UChar32>(character));
  return block == UBLOCK_CJK_SYMBOLS_AND_PUNCTUATION || block == UBLOCK_HALFWIDTH_AND_FULLWIDTH_FORMS ||
         is_written_without_spaces(character);
}

}  // namespace voxport
