#include "models/common/words.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

struct Character {
  char32_t code;
  std::span<const TimedPiece> pieces;  // That its bytes are in.
  bool starts_piece;
};

// An invalid byte becomes U+FFFD, as it does in the text.
std::vector<Character> characters_of(std::span<const TimedPiece> pieces) {
  std::string bytes;
  std::vector<size_t> owners;
  for (size_t i = 0; i < pieces.size(); ++i) {
    bytes += pieces[i].bytes;
    owners.resize(bytes.size(), i);
  }
  std::vector<Character> characters;
  size_t at = 0;
  for (const char32_t code : to_code_points(bytes)) {
    const std::string spelled = to_utf8({&code, 1});
    const size_t size = std::string_view(bytes).substr(at).starts_with(spelled) ? spelled.size() : 1;
    characters.push_back({code, pieces.subspan(owners[at], owners[at + size - 1] - owners[at] + 1),
                          at == 0 || owners[at - 1] != owners[at]});
    at += size;
  }
  return characters;
}

bool is_space(char32_t code) { return code == ' ' || (code >= '\t' && code <= '\r'); }

// Whether `next` starts a word though no space stands before it. `letter` is the last of the word so far.
bool breaks(char32_t letter, const Character& next) {
  if (letter == 0 || !next.starts_piece || is_combining_mark(next.code)) return false;
  if (is_opening_mark(next.code)) return is_written_without_spaces(letter);
  return is_word_character(next.code) && (is_written_without_spaces(letter) || is_written_without_spaces(next.code));
}

Word word_from(std::span<const Character> characters) {
  const bool has_letters = std::ranges::any_of(characters, is_word_character, &Character::code);
  Word word{.start = -1, .confidence = 1};
  for (const Character& character : characters) {
    append_utf8(word.text, character.code);
    if (has_letters && !is_word_character(character.code)) continue;
    if (word.start < 0) word.start = character.pieces.front().start;
    word.end = character.pieces.back().end;
    for (const TimedPiece& piece : character.pieces) {
      if (!piece.bytes.empty()) word.confidence = std::min(word.confidence, piece.probability);
    }
  }
  return word;
}

constexpr size_t kLevelSamples = kRecognizerSampleRate / 100;
constexpr double kLevelSeconds = static_cast<double>(kLevelSamples) / kRecognizerSampleRate;
// The silence inside a stop such as "p" is shorter.
constexpr size_t kShortestPauseLevels = 12;
constexpr double kShortestWord = 0.04;
// How long a word may sound after its last piece, which a model marks with a frame or two.
constexpr double kLongestTail = 0.5;

// The variance of each 10 ms.
std::vector<double> levels_of(std::span<const float> samples) {
  std::vector<double> levels;
  for (; samples.size() >= kLevelSamples; samples = samples.subspan(kLevelSamples)) {
    double sum = 0;
    double squares = 0;
    for (const double sample : samples.first(kLevelSamples)) {
      sum += sample;
      squares += sample * sample;
    }
    levels.push_back(std::max(0.0, squares - (sum * sum / kLevelSamples)));
  }
  return levels;
}

// 35 dB below the clip's loudest sounds, or 6 dB above its noise if that is more, but at least 15 dB below them.
double quiet_level(std::vector<double> levels) {
  std::ranges::sort(levels);
  const double noise = levels[levels.size() / 10];
  const double loud = levels[levels.size() * 99 / 100];
  return std::clamp(4 * noise, loud / 3000, loud / 30);
}

}  // namespace

std::vector<Word> words_of(std::span<const TimedPiece> pieces) {
  const std::vector<Character> characters = characters_of(pieces);
  std::vector<Word> words;
  size_t first = 0;
  char32_t letter = 0;
  for (size_t i = 0; i <= characters.size(); ++i) {
    const bool space = i == characters.size() || is_space(characters[i].code);
    if (space || breaks(letter, characters[i])) {
      if (i > first) words.push_back(word_from(std::span(characters).subspan(first, i - first)));
      first = space ? i + 1 : i;
      letter = 0;
    }
    if (!space && is_word_character(characters[i].code)) letter = characters[i].code;
  }
  return words;
}

Pauses::Pauses(std::span<const float> samples) : levels_(levels_of(samples)) {
  if (levels_.empty()) return;
  const double quiet = quiet_level(levels_);
  size_t first = 0;
  for (size_t i = 0; i <= levels_.size(); ++i) {
    if (i < levels_.size() && levels_[i] < quiet) continue;
    if (i - first >= kShortestPauseLevels)
      pauses_.push_back({static_cast<double>(first) * kLevelSeconds, static_cast<double>(i) * kLevelSeconds});
    first = i + 1;
  }
}

void Pauses::take_out_of(std::span<Word> words) const {
  double earliest = 0;
  for (Word& word : words) {
    word.start = std::max(word.start, earliest);
    word.end = std::max(word.end, word.start);
    for (const Pause& pause : pauses_) {
      if (pause.end <= word.start || pause.start > word.end) continue;
      // The word is on the side that has more of it, or that it is nearer to.
      if (word.end - pause.end > pause.start - word.start) {
        word.start = pause.end;
        word.end = std::max(word.end, word.start);
      } else {
        word.end = std::max(pause.start, word.start);
      }
    }
    earliest = word.start;
  }
}

double Pauses::fading_of(const Word& word) const {
  constexpr double kFaded = 1.0 / 300;  // 25 dB
  const auto last = std::min(levels_.size(), static_cast<size_t>((word.end + kLongestTail) / kLevelSeconds));
  double peak = 0;
  for (auto i = static_cast<size_t>(word.start / kLevelSeconds), first = i; i < last; ++i) {
    peak = std::max(peak, levels_[i]);
    if (levels_[i] >= kFaded * peak) first = i + 1;
    if (i + 1 - first >= kShortestPauseLevels && static_cast<double>(i + 1) * kLevelSeconds >= word.end)
      return static_cast<double>(first) * kLevelSeconds;
  }
  return word.end + kLongestTail;
}

void Pauses::close(std::span<Word> words, double limit) const {
  for (size_t i = words.size(); i-- > 0;) {
    Word& word = words[i];
    const auto pause = std::ranges::lower_bound(pauses_, word.end, {}, &Pause::end);
    const double stop = std::min(fading_of(word), pause != pauses_.end() ? pause->start : limit);
    word.end = std::min(std::max(stop, word.start + kShortestWord), limit);
    limit = word.start = std::min(word.start, limit);
  }
}

double Pauses::time_at(double fraction, double start, double end) const {
  const auto overlap = [&](const Pause& pause) {
    return std::max(0.0, std::min(pause.end, end) - std::max(pause.start, start));
  };
  double sound = end - start;
  for (const Pause& pause : pauses_) sound -= overlap(pause);
  double time = start + (fraction * sound);
  for (const Pause& pause : pauses_) {
    if (pause.start <= time) time += overlap(pause);
  }
  return time;
}

}  // namespace voxport
