#include "text/lists/typed_lines.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/error.h"
#include "base/utf8.h"
#include "text/unicode/graphemes.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

struct Quotes {
  std::string_view opening;
  std::string_view closing;
};

constexpr auto kDoubleQuotes = std::to_array<Quotes>({{"\"", "\""}, {"“", "”"}, {"„", "“"}, {"«", "»"}, {"「", "」"}});
// These are apostrophes too, so they hide no separator.
constexpr auto kSingleQuotes = std::to_array<Quotes>({{"'", "'"}, {"‘", "’"}});

// Of the quotation that `text` starts with, or 0. A doubled mark, as spreadsheets write it, does not close one.
size_t quoted_length(std::string_view text) {
  constexpr size_t kLongest = 4096;  // A path's. Without a limit, each stray mark would cost the rest of its line.
  text = text.substr(0, kLongest);
  for (const auto& [opening, closing] : kDoubleQuotes) {
    if (!text.starts_with(opening)) continue;
    for (size_t end = text.find(closing, opening.size()); end != text.npos;) {
      end += closing.size();
      if (!text.substr(end).starts_with(closing)) return end;
      end = text.find(closing, end + closing.size());
    }
  }
  return 0;
}

bool follows_space(std::string_view line, size_t at) { return at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t'; }

// The first place outside quotes that `matches`, or the end. The mark in 5" opens nothing.
size_t find_outside_quotes(std::string_view line, const std::function<bool(size_t)>& matches) {
  size_t at = 0;
  while (at < line.size() && !matches(at)) {
    const bool in_word = at > 0 && is_ascii_letter_or_digit(line[at - 1]);
    at += in_word ? 1 : std::max<size_t>(quoted_length(line.substr(at)), 1);
  }
  return at;
}

}  // namespace

void for_each_line(std::string_view text, const std::function<void(std::string_view)>& use) {
  int64_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!trim_spaces(line).empty()) with_context(fmt("line {}", number), [&] { use(line); });
  }
}

std::string as_seen(std::string_view text) {
  static const Pattern unseen(R"(\e\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x{AD}\x{200B}\x{200E}\x{200F}\x{2060}\x{FEFF}])");
  static const Pattern odd_space(R"((?! )\p{Zs})");
  return odd_space.replace(unseen.replace(repair_utf8(text), ""), " ");
}

std::string_view without_comment(std::string_view line) {
  line = trim_spaces(line);
  const auto starts_comment = [&](size_t at) {
    const bool numbers = at > 0 && at + 1 < line.size() && line[at + 1] >= '0' && line[at + 1] <= '9';
    return line[at] == '#' && follows_space(line, at) && !numbers;
  };
  return trim_spaces(line.substr(0, find_outside_quotes(line, starts_comment)));
}

std::vector<std::string_view> split_outside_quotes(std::string_view line,
                                                   std::initializer_list<std::string_view> separators) {
  std::vector<std::string_view> parts;
  for (;;) {
    const auto separator_at = [&](size_t at) {
      return std::ranges::find_if(separators, [&](std::string_view each) { return line.substr(at).starts_with(each); });
    };
    const size_t end = find_outside_quotes(line, [&](size_t at) { return separator_at(at) != separators.end(); });
    parts.push_back(line.substr(0, end));
    if (end == line.size()) return parts;
    line.remove_prefix(end + separator_at(end)->size());
  }
}

std::string unquoted(std::string_view text) {
  text = trim_spaces(text);
  const auto inside = [&](const Quotes& quotes) {
    return text.substr(quotes.opening.size(), text.size() - quotes.opening.size() - quotes.closing.size());
  };
  for (const Quotes& quotes : kDoubleQuotes) {
    if (text.starts_with(quotes.opening) && quoted_length(text) == text.size()) {
      return replace_all(trim_spaces(inside(quotes)), "\"\"", "\"");
    }
  }
  for (const Quotes& quotes : kSingleQuotes) {
    // One letter between them is a word, as in rock 'n' roll.
    const bool long_enough = text.size() > quotes.opening.size() + quotes.closing.size() + 1;
    if (long_enough && text.starts_with(quotes.opening) && text.ends_with(quotes.closing)) {
      return std::string(trim_spaces(inside(quotes)));
    }
  }
  return std::string(text);
}

}  // namespace voxport
