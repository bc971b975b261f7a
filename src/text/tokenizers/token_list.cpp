#include "text/tokenizers/token_list.h"

#include <algorithm>

#include "base/error.h"
#include "base/files/text_file.h"

namespace voxport {

std::vector<std::string> parse_token_list(std::string_view bytes) {
  struct Entry {
    int64_t id;
    std::string_view token;
  };
  const std::string text = decode_text(bytes);
  std::vector<Entry> entries;
  int64_t line_number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++line_number;
    line = trim(line);
    if (line.empty()) continue;
    const size_t id_start = line.find_last_of(" \t") + 1;
    const int64_t id = parse_integer(line.substr(id_start)).value_or(-1);
    require(id >= 0, "line {} of the token list should be a token and its id", line_number);
    entries.push_back({.id = id, .token = id_start == 0 ? " " : trim(line.substr(0, id_start))});
  }
  require(!entries.empty(), "the token list is empty");

  if (!std::ranges::is_sorted(entries, {}, &Entry::id)) std::ranges::sort(entries, {}, &Entry::id);
  std::vector<std::string> tokens;
  tokens.reserve(entries.size());
  for (const Entry& entry : entries) {
    require(entry.id >= std::ssize(tokens), "the token list has the id {} twice", entry.id);
    require(entry.id == std::ssize(tokens), "the token list lacks the id {}", tokens.size());
    tokens.emplace_back(entry.token);
  }
  return tokens;
}

std::string format_token_list(std::span<const std::string> tokens) {
  std::string text;
  for (size_t id = 0; id < tokens.size(); ++id) text += fmt("{} {}\n", tokens[id], id);
  return text;
}

}  // namespace voxport
