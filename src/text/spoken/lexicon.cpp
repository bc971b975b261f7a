#include "text/spoken/lexicon.h"

#include <algorithm>

#include "base/error.h"
#include "base/files/text_file.h"
#include "text/lists/typed_lines.h"
#include "text/unicode/characters.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

bool splits_a_word(std::u32string_view text, size_t at) {
  const auto joins = [](char32_t c) { return is_word_character(c) && !is_written_without_spaces(c); };
  return at > 0 && at < text.size() && joins(text[at - 1]) && joins(text[at]);
}

// A typeset apostrophe matches a plain one.
std::u32string comparable(std::string_view text) {
  std::u32string characters = to_code_points(text);
  std::ranges::replace(characters, U'’', U'\'');
  return characters;
}

// Both are cleaned as the text will be.
std::pair<std::string, std::string> parse_entry(std::string_view entry) {
  std::vector<std::string_view> parts = split_outside_quotes(entry, {"=>", "="});
  if (parts.size() > 1) {
    parts = {parts[0], entry.substr(parts[1].data() - entry.data())};
  } else {
    parts = split_outside_quotes(entry, {"\t"});
    std::erase_if(parts, [](std::string_view part) { return trim(part).empty(); });
  }
  const auto cleaned = [&](size_t part) {
    return parts.size() == 2 ? join(split_paragraphs(unquoted(parts[part])), " ") : "";
  };
  std::pair sides(cleaned(0), cleaned(1));
  require(!sides.first.empty() && !sides.second.empty(),
          R"(expected "word = respelling", or those two with a tab between them)");
  return sides;
}

}  // namespace

Lexicon Lexicon::parse(std::string_view text) {
  Lexicon lexicon;
  for_each_line(as_seen(text), [&](std::string_view line) {
    const std::string_view entry = without_comment(line);
    if (entry.empty()) return;
    const auto [written, said] = parse_entry(entry);
    const std::u32string key = comparable(written);
    lexicon.respellings_[key] = said;
    lexicon.lengths_.insert(key.size());
  });
  return lexicon;
}

Lexicon Lexicon::read(const fs::path& file) {
  const std::string text = read_text(file);
  return with_context(fmt("cannot read the lexicon {}", file), [&] { return parse(text); });
}

std::string Lexicon::apply(std::string_view text) const {
  if (respellings_.empty()) return std::string(text);
  const std::u32string original = to_code_points(text);
  const std::u32string exact = comparable(text);
  std::u32string lower = exact;
  std::ranges::transform(lower, lower.begin(), to_lower);

  const auto entry_at = [&](size_t at) {
    if (splits_a_word(exact, at)) return respellings_.end();
    for (const size_t length : lengths_) {
      if (at + length > exact.size() || splits_a_word(exact, at + length)) continue;
      for (const std::u32string_view form : {std::u32string_view(exact), std::u32string_view(lower)}) {
        if (const auto found = respellings_.find(form.substr(at, length)); found != respellings_.end()) return found;
      }
    }
    return respellings_.end();
  };
  std::string result;
  for (size_t at = 0; at < original.size();) {
    if (const auto entry = entry_at(at); entry != respellings_.end()) {
      result += entry->second;
      at += entry->first.size();
    } else {
      append_utf8(result, original[at++]);
    }
  }
  return result;
}

}  // namespace voxport
