#include "models/common/words.h"

#include <algorithm>
#include <cmath>

#include "text/unicode/breaks.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

// The bytes of all the pieces, and which piece each came from.
class PieceText {
 public:
  explicit PieceText(std::span<const TimedPiece> pieces) : pieces_(pieces) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      bytes_ += pieces[i].bytes;
      owners_.resize(bytes_.size(), i);
    }
  }

  std::string_view bytes() const { return bytes_; }

  // `part` and `position` point into bytes().
  Word word_at(std::string_view part) const {
    const bool has_letters = std::ranges::any_of(to_code_points(part), is_word_character);
    Word word{.text = repair_utf8(part), .start = -1, .confidence = 1};
    while (!part.empty()) {
      size_t offset = part.data() - bytes_.data();
      if (!is_word_character(pop_first_code_point(part)) && has_letters) continue;
      for (; bytes_.data() + offset < part.data(); ++offset) {
        const TimedPiece& piece = pieces_[owners_[offset]];
        if (word.start < 0) word.start = piece.start;
        word.end = piece.end;
        word.confidence = std::min(word.confidence, piece.probability);
      }
    }
    return word;
  }

  // If a piece goes on across `position`, the time there, with its duration divided evenly among its bytes.
  std::optional<double> time_inside_piece(const char* position) const {
    const size_t offset = position - bytes_.data();
    const size_t first = std::ranges::lower_bound(owners_, owners_[offset]) - owners_.begin();
    if (first == offset) return std::nullopt;
    const TimedPiece& piece = pieces_[owners_[offset]];
    return std::lerp(piece.start, piece.end,
                     static_cast<double>(offset - first) / static_cast<double>(piece.bytes.size()));
  }

 private:
  std::span<const TimedPiece> pieces_;
  std::string bytes_;
  std::vector<size_t> owners_;
};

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
  const PieceText text(pieces);
  std::vector<Word> words;
  const char* reached = nullptr;
  for (const std::string_view part : split_words(text.bytes())) {
    Word word = text.word_at(part);
    // In a script without spaces one piece may end a word and start the next.
    if (const auto time = part.data() == reached ? text.time_inside_piece(reached) : std::nullopt) {
      words.back().end = std::min(words.back().end, *time);
      word.start = std::max(word.start, *time);
    }
    words.push_back(std::move(word));
    reached = part.data() + part.size();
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

void Pauses::trim_words(std::span<Word> words) const {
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

double Pauses::fade_time(const Word& word) const {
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

void Pauses::extend_words(std::span<Word> words, double limit) const {
  for (size_t i = words.size(); i-- > 0;) {
    Word& word = words[i];
    const auto pause = std::ranges::lower_bound(pauses_, word.end, {}, &Pause::end);
    const double stop = std::min(fade_time(word), pause != pauses_.end() ? pause->start : limit);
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
