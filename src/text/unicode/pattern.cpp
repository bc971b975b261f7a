#include "text/unicode/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

namespace voxport {

Pattern::Pattern(std::string_view expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(), PCRE2_UTF | PCRE2_UCP,
                            &error, &offset, nullptr),
              pcre2_code_free);
  require(code_ != nullptr, "the pattern {} is wrong at byte {}", expression, offset);
}

bool Pattern::find(std::string_view text, size_t from, unsigned options, Match& match) const {
  if (text.empty()) return false;
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  // Checking the encoding at each match would take quadratic time.
  const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                 options | PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, data.get(), nullptr);
  if (status == PCRE2_ERROR_NOMATCH) return false;
  require(status > 0, "cannot search the text (PCRE2 error {})", status);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  match.groups.assign(pcre2_get_ovector_count(data.get()), {});
  for (size_t i = 0; i < static_cast<size_t>(status); ++i) {
    if (bounds[2 * i] != PCRE2_UNSET) match.groups[i] = text.substr(bounds[2 * i], bounds[(2 * i) + 1] - bounds[2 * i]);
  }
  match.before = text.substr(0, bounds[0]);
  match.after = text.substr(bounds[1]);
  return true;
}

bool Pattern::starts(std::string_view text) const {
  Match match;
  return find(text, 0, PCRE2_ANCHORED, match);
}

bool Pattern::occurs_in(std::string_view text) const {
  Match match;
  return find(text, 0, 0, match);
}

void Pattern::for_each(std::string_view text, const std::function<void(const Match&)>& found) const {
  Match match;
  for (size_t from = 0; find(text, from, 0, match); from = text.size() - match.after.size()) found(match);
}

std::string Pattern::replace(std::string_view text, const std::function<std::string(const Match&)>& replacement) const {
  std::string result;
  size_t copied = 0;
  for_each(text, [&](const Match& match) {
    result.append(match.before.substr(copied)).append(replacement(match));
    copied = text.size() - match.after.size();
  });
  return result.append(text.substr(copied));
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
  return replace(text, [&](const Match&) { return std::string(replacement); });
}

}  // namespace voxport
