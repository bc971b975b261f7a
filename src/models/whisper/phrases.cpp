#include "models/whisper/phrases.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "models/common/words.h"
#include "models/whisper/graphs/config.h"

namespace voxport::whisper {
namespace {

// Attention shows only where a token starts. It lasts this long at most, and the sound's level may then extend it.
constexpr int64_t kOnsetSteps = 10;

void spread(std::span<TimedPiece> pieces, const Phrase& phrase, const Pauses& pauses) {
  double total = 0;
  for (const TimedPiece& piece : pieces) total += static_cast<double>(piece.bytes.size());
  double done = 0;
  for (TimedPiece& piece : pieces) {
    piece.start = pauses.time_at(done / total, phrase.start, phrase.end);
    done += static_cast<double>(piece.bytes.size());
    piece.end = pauses.time_at(done / total, phrase.start, phrase.end);
  }
}

}  // namespace

int64_t WindowAudio::steps() const { return (std::ssize(samples()) + kPositionSamples - 1) / kPositionSamples; }

double WindowAudio::seconds(int64_t step) const {
  const int64_t sample = std::min<int64_t>(first_sample + (step * kPositionSamples), std::ssize(clip));
  return static_cast<double>(sample) / kRecognizerSampleRate;
}

double compression_ratio(const std::string& text) {
  std::vector<Bytef> packed(compressBound(text.size()));
  uLongf size = packed.size();
  require(compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) == Z_OK,
          "zlib failed");
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

std::vector<Phrase> phrases_of(const Hypothesis& hypothesis, std::span<const Hypothesis::Span> spans,
                               const ByteBpe& text, const WindowAudio& audio, const Decoding& metrics) {
  const std::vector<int64_t>& tokens = hypothesis.tokens();
  std::vector<Phrase> phrases;
  for (const Hypothesis::Span& span : spans) {
    phrases.push_back({.start = audio.seconds(span.start),
                       .end = audio.seconds(span.end),
                       .text = std::string(trim(text.decode(span.text))),
                       .decoding = metrics});
    const int64_t last = std::min<int64_t>(span.first + std::ssize(span.text) + 1, std::ssize(tokens));
    phrases.back().decoding->tokens.assign(tokens.begin() + span.first - 1, tokens.begin() + last);
  }
  return phrases;
}

void add_words(std::span<Phrase> phrases, const Hypothesis& hypothesis, std::span<const Hypothesis::Span> spans,
               const ByteBpe& text, const WindowAudio& audio, std::span<const int64_t> starts) {
  const Pauses pauses(audio.clip);
  std::vector<Word> words;
  for (size_t i = 0; i < spans.size(); ++i) {
    std::vector<TimedPiece> pieces;
    for (int64_t index = spans[i].first; const int64_t token : spans[i].text) {
      pieces.push_back({text.tokens().at(token), starts.empty() ? 0 : audio.seconds(starts[index]),
                        starts.empty() ? 0 : audio.seconds(std::min(starts[index + 1], starts[index] + kOnsetSteps)),
                        std::exp(hypothesis.log_probabilities()[index])});
      ++index;
    }
    if (starts.empty()) spread(pieces, phrases[i], pauses);
    phrases[i].words = words_of(pieces);
    for (Word& word : phrases[i].words) word.estimated = starts.empty();
    words.insert(words.end(), phrases[i].words.begin(), phrases[i].words.end());
  }
  pauses.trim_words(words);
  pauses.extend_words(words, starts.empty() ? phrases.back().end : audio.seconds(starts.back()));
  auto next = words.begin();
  for (Phrase& phrase : phrases) {
    if (phrase.words.empty()) continue;
    for (Word& word : phrase.words) word = std::move(*next++);
    phrase.start = phrase.words.front().start;
    phrase.end = phrase.words.back().end;
  }
}

}  // namespace voxport::whisper
