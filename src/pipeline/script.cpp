#include "pipeline/script.h"

#include <unordered_map>
#include <utility>

#include "base/hash.h"
#include "text/sentences.h"
#include "text/spell_english.h"

namespace voxport {
namespace {

// Voices leave about a tenth of a second themselves.
constexpr double kPauseInSentence = 0.05;
constexpr double kPauseBetweenSentences = 0.3;
constexpr double kPauseBetweenParagraphs = 0.75;

uint64_t line_seed(uint64_t seed, int repeat, std::string_view words) {
  return std::stoull(Hasher().add(fmt("{} {} {}", seed, repeat, words)).finish().substr(0, 16), nullptr, 16);
}

}  // namespace

void check_text(std::string_view text) {
  require(text.size() <= kMaxSpokenTextBytes, "the text is over the limit of {}; cut it into several files",
          format_bytes(kMaxSpokenTextBytes));
  if (trim(text).empty()) throw NothingToSay("the text is empty");
  if (!has_something_to_say(text)) throw NothingToSay("the text has nothing to say, only punctuation and space");
}

std::vector<ScriptLine> make_script(std::string_view text, const SynthesizerLimits& limits, const Lexicon& lexicon,
                                    uint64_t seed) {
  check_text(text);
  std::vector<ScriptLine> script;
  std::unordered_map<std::string, int> repeats;
  double pause = 0;
  for (const std::string& written : split_paragraphs(text)) {
    // A row of stars or of equals signs only divides.
    if (!has_something_to_say(written)) continue;
    std::string paragraph = lexicon.apply(written);
    if (limits.spell_numbers) paragraph = spell_english(paragraph);
    for (const std::string_view sentence : split_sentences(paragraph)) {
      for (const std::string& piece : split_to_length(sentence, limits.utterance_characters)) {
        if (!has_something_to_say(piece)) continue;
        script.push_back({{piece, line_seed(seed, repeats[piece]++, piece)}, std::exchange(pause, kPauseInSentence)});
      }
      pause = kPauseBetweenSentences;
    }
    pause = kPauseBetweenParagraphs;
  }
  return script;
}

}  // namespace voxport
