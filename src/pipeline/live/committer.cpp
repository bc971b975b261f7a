#include "pipeline/live/committer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/utf8.h"
#include "pipeline/transcribe/transcript.h"
#include "text/unicode/characters.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// In seconds of audio after a word's end. Two hypotheses in a row must agree on it, unless it has the second.
constexpr double kLeastLookahead = 0.6;
constexpr double kAmpleLookahead = 2;
// Between these confidences, the lookahead that a word needs falls from the one to the other.
constexpr double kDoubtful = 0.4;
constexpr double kConfident = 0.85;
// A run is also trimmed when its committed text is this long, as some scripts have a token for each byte.
constexpr size_t kLongContextBytes = 200;
// It then keeps committed speech for between these shares of its longest length.
constexpr double kLeastContextShare = 0.35;
constexpr double kMostContextShare = 0.7;

double lookahead_for(const Word& word) {
  if (word.confidence == 0) return (kLeastLookahead + kAmpleLookahead) / 3;  // The graphs give no scores.
  const double trust = std::clamp((word.confidence - kDoubtful) / (kConfident - kDoubtful), 0.0, 1.0);
  return std::lerp(kAmpleLookahead, kLeastLookahead, trust);
}

std::u32string letters_of(const Word& word) {
  std::u32string letters = to_code_points(folded(word.text, /*strip_accents=*/true));
  std::erase_if(letters, [](char32_t character) { return !is_word_character(character); });
  return letters;
}

}  // namespace

LiveWords live_words_of(const SpeechClip& clip, std::span<const Recognition> parts) {
  LiveWords words;
  for (const Recognition& part : parts) {
    for (const Phrase& unplaced : part.phrases) {
      Phrase phrase = clip.place(unplaced);
      const std::vector<size_t> offsets = word_offsets(phrase);
      if (offsets.empty()) phrase.words = {{phrase.text, phrase.start, phrase.end, 0, /*estimated=*/true}};
      for (size_t i = 0; i < phrase.words.size(); ++i) {
        const bool follows_space = i > 0 ? offsets[i] > offsets[i - 1] + phrase.words[i - 1].text.size()
                                         : words.empty() || needs_space(words.back().text, phrase.text);
        words.push_back({phrase.words[i], follows_space});
      }
    }
  }
  return words;
}

std::string text_of(std::span<const LiveWord> words) {
  std::string text;
  for (const LiveWord& word : words) text += (word.follows_space ? " " : "") + word.text;
  return text;
}

size_t repeated_words(std::span<const LiveWord> known, std::span<const LiveWord> heard) {
  // Where the letters differ, the times have a say: a second counts as this many edits.
  constexpr double kEditsOfSecond = 4;
  if (known.empty()) return 0;
  std::u32string wanted;
  for (const LiveWord& word : known) wanted += letters_of(word);
  // The edit distances from what has been heard so far to each start of `wanted`.
  std::vector<size_t> edits(wanted.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  std::pair<double, size_t> best{static_cast<double>(wanted.size()) + kEditsOfSecond, 0};
  for (size_t count = 1; count <= heard.size(); ++count) {
    for (const char32_t letter : letters_of(heard[count - 1])) {
      for (size_t i = 1, diagonal = edits[0]++; i < edits.size(); ++i) {
        const size_t replaced = diagonal + (wanted[i - 1] == letter ? 0 : 1);
        diagonal = std::exchange(edits[i], std::min({replaced, edits[i] + 1, edits[i - 1] + 1}));
      }
    }
    const double apart = std::min(std::fabs(heard[count - 1].end - known.back().end), 1.0);
    const double cost = edits.back() == 0 ? apart - 1 : static_cast<double>(edits.back()) + (kEditsOfSecond * apart);
    best = std::min(best, {cost, count});
  }
  return best.second;
}

LiveWords Committer::update(LiveWords heard, double end, bool may_commit) {
  heard.erase(heard.begin(), heard.begin() + static_cast<ptrdiff_t>(repeated_words(context_, heard)));
  const auto agreed =
      static_cast<size_t>(std::ranges::mismatch(heard, tail_, {}, &Word::text, &Word::text).in1 - heard.begin());
  tail_ = std::move(heard);
  size_t count = 0;
  for (; may_commit && count < tail_.size(); ++count) {
    // The last word may be cut off, and its punctuation depends on the next.
    const bool is_sure = count < agreed && count + 1 < tail_.size();
    if (end - tail_[count].end < (is_sure ? lookahead_for(tail_[count]) : kAmpleLookahead)) break;
  }
  return commit(count);
}

LiveWords Committer::commit(size_t count) {
  const auto end = tail_.begin() + static_cast<ptrdiff_t>(count);
  LiveWords words(tail_.begin(), end);
  tail_.erase(tail_.begin(), end);
  context_.insert(context_.end(), words.begin(), words.end());
  return words;
}

double Committer::trim(double start, double end, double longest) {
  const bool is_wordy = text_of(context_).size() > kLongContextBytes;
  if (context_.size() < 2 || (end - start <= longest && !is_wordy)) return start;
  // The first word to keep: after a sentence or a pause, if there is one.
  std::pair<double, size_t> best{-1, 0};
  for (size_t first = 1; first < context_.size(); ++first) {
    const double kept = context_.back().end - context_[first].start;
    if (kept < kLeastContextShare * longest && best.second > 0) break;
    if (kept > kMostContextShare * longest ||
        text_of(std::span(context_).subspan(first)).size() > kLongContextBytes * 3 / 4)
      continue;
    const Word& before = context_[first - 1];
    const double marks = ends_sentence(before.text) ? 0.5 : (ends_clause(before.text) ? 0.2 : 0);
    best = std::max(best, {std::max(context_[first].start - before.end, 0.0) + marks, first});
  }
  if (best.second == 0) return start;
  const double cut = (context_[best.second - 1].end + context_[best.second].start) / 2;
  context_.erase(context_.begin(), context_.begin() + static_cast<ptrdiff_t>(best.second));
  return cut;
}

}  // namespace voxport
