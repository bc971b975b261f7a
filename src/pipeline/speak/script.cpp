#include "pipeline/speak/script.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/hash.h"
#include "text/spoken/english/english.h"
#include "text/spoken/spell.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// Voices leave about a tenth of a second themselves.
constexpr double kPauseInSentence = 0.05;
constexpr double kPauseBetweenSentences = 0.3;
constexpr double kPauseBetweenParagraphs = 0.75;

uint64_t line_seed(uint64_t seed, int repeat, std::string_view words) {
  return std::stoull(Hasher().add(fmt("{} {} {}", seed, repeat, words)).finish().substr(0, 16), nullptr, 16);
}

Document checked_document(const Manuscript& text, bool english) {
  size_t bytes = 0;
  for (const Manuscript::Part& part : text.parts) bytes += part.text.size();
  require(bytes <= kMaxSpokenTextBytes, "the text is over the limit of {}; cut it into several files",
          format_bytes(kMaxSpokenTextBytes));
  const auto any_part = [&](auto holds) { return std::ranges::any_of(text.parts, holds); };
  if (!any_part([](const auto& part) { return part.book || !trim(part.text).empty(); }))
    throw NothingToSay("the text is empty");
  Document document = text.document(english);
  if (std::ranges::none_of(document.passages, has_something_to_say, &Passage::text)) {
    const bool has_markup = any_part([](const auto& part) { return has_something_to_say(part.text); });
    throw NothingToSay(fmt("the text has nothing to say, only {} and space", has_markup ? "markup" : "punctuation"));
  }
  return document;
}

bool is_in_english(const Manuscript::Part& part) {
  return part.book ? is_english(part.book->book.language) : looks_like_english(part.text);
}

}  // namespace

void check_text(const Manuscript& text) { checked_document(text, /*english=*/false); }

Script make_script(const Manuscript& text, const SynthesizerLimits& limits, const Lexicon& lexicon, uint64_t seed) {
  const std::string language =
      limits.language.empty() && std::ranges::any_of(text.parts, is_in_english) ? "en" : limits.language;
  const Document document = checked_document(text, is_english(language));
  Script script{.book = document.book, .pause_after = document.pause_after, .ignored = document.ignored};
  std::unordered_map<std::string, int> repeats;
  std::optional<double> asked;
  std::string chapter;
  for (const Passage& passage : document.passages) {
    if (!passage.chapter.empty()) chapter = passage.chapter;
    if (passage.pause) asked = std::max(asked.value_or(0), *passage.pause);
    // A row of stars or of equals signs only divides.
    if (!has_something_to_say(passage.text)) continue;
    const double gap = passage.gap == Passage::Gap::paragraph ? kPauseBetweenParagraphs : kPauseBetweenSentences;
    double pause = std::exchange(asked, std::nullopt).value_or(script.lines.empty() ? 0 : gap);
    const std::string paragraph = spell_out(lexicon.apply(passage.text), language);
    std::string written = passage.text;
    for (const std::string_view sentence : split_sentences(paragraph)) {
      for (const std::string& piece : split_to_length(sentence, limits.utterance_characters)) {
        if (!has_something_to_say(piece)) continue;
        script.lines.push_back({{piece, line_seed(seed, repeats[piece]++, piece)},
                                std::exchange(pause, kPauseInSentence),
                                std::exchange(chapter, {}),
                                std::exchange(written, {})});
      }
      if (!script.lines.empty()) pause = std::max(pause, kPauseBetweenSentences);
    }
  }
  if (script.lines.empty()) throw NothingToSay("the text has nothing to say, only signs and space");
  return script;
}

}  // namespace voxport
