#include "base/options/option.h"

#include <cmath>

namespace voxport {
namespace {

std::string range_in_words(const Option& option) {
  if (std::isinf(option.least)) return {};
  if (std::isinf(option.most)) return fmt("{:.10g} or more", option.least);
  return fmt("from {:.10g} to {:.10g}", option.least, option.most);
}

// Empty unless it is one. A seed may be too large for a signed integer.
std::string whole_number(std::string_view text) {
  if (const std::optional<int64_t> number = parse_integer(text)) return fmt("{}", *number);
  const bool is_digits = text.find_first_not_of("0123456789") == std::string_view::npos;
  return is_digits ? std::string(text) : std::string();
}

}  // namespace

std::string Option::normalized(std::string_view value) const {
  if (type == OptionType::text) return std::string(value);
  if (type == OptionType::flag) {
    const std::string word = ascii_lower(value);
    if (word == "true" || word == "1") return "true";
    if (word == "false" || word == "0") return "false";
    fail_option(name, "`{}` must be true or false, not '{:.40}'", name, value);
  }
  const std::optional<double> number = parse_number(value);
  if (!number || std::isnan(*number) || (type == OptionType::integer && whole_number(value).empty())) {
    fail_option(name, "`{}` must be a {}number, not '{:.40}'", name, type == OptionType::integer ? "whole " : "",
                value);
  }
  if (*number < least || *number > most) {
    fail_option(name, "`{}` must be {}, not {:.40}", name, range_in_words(*this), value);
  }
  return type == OptionType::integer ? whole_number(value) : fmt("{}", *number);
}

std::string Option::description() const {
  std::vector<std::string> remarks;
  if (!offered_by.empty() && offered_by != heading) remarks.push_back("for " + offered_by);
  if (!std::isinf(most)) remarks.push_back(range_in_words(*this));
  std::string text = remarks.empty() ? help : fmt("{} ({})", help, join(remarks, "; "));
  const std::string usual = default_in_words.empty() && type != OptionType::flag ? join(defaults) : default_in_words;
  return usual.empty() ? text : fmt("{} [{}]", text, usual);
}

void OptionField<std::map<std::string, std::string>>::set(std::map<std::string, std::string>& field,
                                                          std::string_view value) {
  const size_t sign = value.find('=');
  if (sign == 0 || sign == std::string_view::npos) fail_usage("expected KEY=VALUE, not '{}'", value);
  field[std::string(value.substr(0, sign))] = value.substr(sign + 1);
}

OptionValues OptionField<std::map<std::string, std::string>>::get(const std::map<std::string, std::string>& field) {
  OptionValues values;
  for (const auto& [key, value] : field) values.push_back(fmt("{}={}", key, value));
  return values;
}

}  // namespace voxport
