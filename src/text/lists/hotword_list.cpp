#include "text/lists/hotword_list.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files/text_file.h"
#include "base/os/descriptor.h"
#include "text/lists/typed_lines.h"

namespace voxport {
namespace {

// True also for a mistyped path, which must not be taken for a hotword.
bool names_a_file(const std::string& argument) {
  std::error_code unreadable;
  if (fs::exists(argument, unreadable)) return !fs::is_directory(argument, unreadable);
  const std::string extension = ascii_lower(fs::path(argument).extension().string());
  return argument.starts_with('/') || argument.starts_with("./") || argument.starts_with("../") ||
         extension == ".txt" || extension == ".lst" || extension == ".csv" || extension == ".tsv";
}

std::string_view without_bullet(std::string_view line) {
  for (const std::string_view bullet : {"- ", "* ", "• "}) {
    if (line.starts_with(bullet)) return line.substr(bullet.size());
  }
  return line;
}

// As at the comma of "20,000 Leagues".
bool splits_a_number(std::string_view before, std::string_view after) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string_view last_word = before.substr(before.rfind(' ') + 1);
  return !last_word.empty() && last_word.find_first_not_of(kDigits) == last_word.npos &&
         std::min(after.find_first_not_of(kDigits), after.size()) == 3;
}

void add_terms(std::string_view text, std::vector<std::string>& terms) {
  std::string_view before;
  for (const std::string_view part : split_outside_quotes(text, {","})) {
    std::string term = unquoted(part);
    if (splits_a_number(std::exchange(before, part), part)) {
      terms.back() += "," + term;
    } else if (!term.empty()) {
      terms.push_back(std::move(term));
    }
  }
}

}  // namespace

std::vector<std::string> parse_hotwords(std::string_view typed) {
  const std::string text = as_seen(typed);
  const nlohmann::json array = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (array.is_array() && std::ranges::all_of(array, &nlohmann::json::is_string)) return array;
  std::vector<std::string> terms;
  for_each_line(text, [&](std::string_view line) {
    // What tells Excel the delimiter, and Markdown where a block starts and ends.
    if (line.starts_with("sep=") || line.starts_with("```")) return;
    for (const auto part :
         split_outside_quotes(without_bullet(without_comment(line)), {";", "\t", "，", "、", "；", "،"})) {
      add_terms(part, terms);
    }
  });
  return terms;
}

std::vector<std::string> read_hotwords(const std::string& file_or_words) {
  if (!names_a_file(file_or_words)) return parse_hotwords(file_or_words);
  // Five times what a model's 10,000 hotwords may have.
  constexpr size_t kMostBytes = 10'000'000;
  return with_context("`hotwords` " + file_or_words, [&] {
    return parse_hotwords(decode_text(Descriptor::open(file_or_words).read_all(kMostBytes)));
  });
}

}  // namespace voxport
