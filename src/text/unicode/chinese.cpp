#include "text/unicode/chinese.h"

#include <unicode/translit.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/format.h"
#include "base/utf8.h"

namespace voxport {
namespace {

std::unique_ptr<icu::Transliterator> load_transliterator(const char* name) {
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::Transliterator> loaded(icu::Transliterator::createInstance(name, UTRANS_FORWARD, status));
  require(U_SUCCESS(status) != 0, "cannot load ICU's rules for {}: {}", name, u_errorName(status));
  return loaded;
}

const icu::Transliterator& transliterator_to(ChineseScript script) {
  if (script == ChineseScript::simplified) {
    static const auto kToSimplified = load_transliterator("Hant-Hans");
    return *kToSimplified;
  }
  static const auto kToTraditional = load_transliterator("Hans-Hant");
  return *kToTraditional;
}

int64_t changes_for(std::string_view text, ChineseScript script) {
  const std::u32string before = to_code_points(text);
  const std::u32string after = to_code_points(in_script(text, script));
  int64_t changes = 0;
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) changes += before[i] != after[i] ? 1 : 0;
  return changes;
}

}  // namespace

std::optional<ChineseScript> script_of_tag(std::string_view tag) {
  const std::string spelling = replace_all(ascii_lower(trim(tag)), "_", "-");
  const std::vector<std::string_view> parts = split(spelling, '-');
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find_first_of(parts, names) != parts.end();
  };
  if (!has({"zh", "cmn", "yue"})) return std::nullopt;
  if (has({"hans"})) return ChineseScript::simplified;
  if (has({"hant", "tw", "hk", "mo"})) return ChineseScript::traditional;
  if (has({"cn", "sg", "my"})) return ChineseScript::simplified;
  return std::nullopt;
}

std::optional<ChineseScript> script_of_text(std::string_view text) {
  const int64_t lead = changes_for(text, ChineseScript::traditional) - changes_for(text, ChineseScript::simplified);
  if (lead == 0) return std::nullopt;
  return lead > 0 ? ChineseScript::simplified : ChineseScript::traditional;
}

std::string in_script(std::string_view text, ChineseScript script) {
  // ICU's transliterators may not be used by two threads at once.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  icu::UnicodeString characters = icu::UnicodeString::fromUTF8(text);
  transliterator_to(script).transliterate(characters);
  std::string converted;
  return characters.toUTF8String(converted);
}

}  // namespace voxport
