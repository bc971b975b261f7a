// The one formatting function, and small string helpers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

namespace fs = std::filesystem;

// std::vformat, compiled once: instantiating it costs seconds in every file that does.
std::string format_arguments(std::string_view pattern, std::format_args arguments);

template <class... Args>
std::string fmt(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += fmt("{}{}", before, item);
    before = separator;
  }
  return text;
}

// Keeps empty fields, except that empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
// Without ASCII white space at either end.
std::string_view trim(std::string_view text);
std::string ascii_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// These accept only text that is wholly one number, whatever the locale.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// As in "936 MB".
std::string format_bytes(uint64_t count);

}  // namespace voxport

template <>
struct std::formatter<std::filesystem::path> {
  static constexpr auto parse(std::format_parse_context& context) { return context.begin(); }
  static std::format_context::iterator format(const std::filesystem::path& path, std::format_context& context);
};
