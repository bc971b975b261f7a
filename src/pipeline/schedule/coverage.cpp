#include "pipeline/schedule/coverage.h"

#include <algorithm>
#include <cmath>

#include "pipeline/audio/speech_clip.h"
#include "pipeline/audio/speech_detector.h"
#include "text/scoring/normalize.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// Single frames dip inside words.
constexpr int64_t kFewestPauseFrames = 2;
constexpr double kUtterancePause = 0.2;

// How far a word's times may be off, and the detector's.
constexpr double kSlack = 0.15;
// The speech of the shortest utterance, such as "yes", less that slack.
constexpr double kShortestGap = 0.4;
// Speech gives 10 to 30 bytes of UTF-8 a second, in any script.
constexpr double kFewestBytesPerSecond = 7;
// Where word times are estimated nothing else shows a loss, so slow speech is worth a retry too.
constexpr double kUsualBytesPerSecond = 12;
constexpr double kBytesPerDigit = 6;
// No four words are said this fast.
constexpr size_t kCrowdWords = 4;
constexpr double kCrowdSeconds = 0.24;
constexpr double kUsualWordSeconds = 0.25;
// Alignment often puts a phrase's first or last words on the far side of speech that the model skipped.
constexpr size_t kMostStrayWords = 2;
constexpr double kStraySeconds = 1.5;
constexpr double kStrayPause = 1;
// A word whose tokens lie far apart covers no more than its letters need, plus this.
constexpr double kMaxExtraWordSeconds = 1;
// Words that are really said twice take at least this share as long each time.
constexpr double kLeastRepeatShare = 0.7;

double seconds_of(int64_t frames) { return static_cast<double>(frames) * kSpeechFrameSeconds; }

// A frame belongs to the span that holds its middle.
std::pair<int64_t, int64_t> frames_of(TimeSpan span, size_t count) {
  const auto frame_at = [&](double time) {
    return std::clamp<int64_t>(std::llround(time / kSpeechFrameSeconds), 0, static_cast<int64_t>(count));
  };
  return {frame_at(span.start), std::max(frame_at(span.start), frame_at(span.end))};
}

double middle_of(TimeSpan span) { return (span.start + span.end) / 2; }

double bytes_of(std::string_view text) {
  double bytes = 0;
  for (const char byte : text) bytes += byte >= '0' && byte <= '9' ? kBytesPerDigit : 1;
  return bytes;
}

TimeSpan covered_by(const Word& word) {
  return {word.start,
          std::min(word.end, word.start + kMaxExtraWordSeconds + (bytes_of(word.text) / kFewestBytesPerSecond))};
}

double speech_under(const SpeechMap& speech, std::span<const Word> words) {
  double seconds = 0;
  for (const Word& word : words) seconds += speech.seconds_in(covered_by(word));
  return seconds;
}

void add_gap(const SpeechMap& speech, TimeSpan between, std::vector<Mismatch>& mismatches) {
  const double seconds = speech.seconds_in(between);
  if (seconds >= kShortestGap) mismatches.push_back({Mismatch::Kind::gap, speech.narrowed(between), seconds});
}

void add_if_stray(const SpeechMap& speech, std::span<const Word> words, std::vector<Mismatch>& mismatches) {
  for (size_t i = 1; i < words.size(); ++i) {
    const TimeSpan between{words[i - 1].end, words[i].start};
    if (std::min(i, words.size() - i) <= kMostStrayWords && speech.seconds_in(between) > kStraySeconds)
      mismatches.push_back({Mismatch::Kind::stray, between, kStraySeconds});
    // The first word of a sentence, lying on the skipped end of the one before.
    if (i < 2 || !ends_sentence(words[i - 2].text) || ends_sentence(words[i - 1].text) ||
        between.length() < kStrayPause)
      continue;
    const TimeSpan doubtful{words[i - 1].start, between.end - kSlack};
    const double seconds = speech.seconds_in(doubtful);
    if (seconds >= kShortestGap) mismatches.push_back({Mismatch::Kind::stray, doubtful, seconds});
  }
}

void add_if_sparse(const SpeechMap& speech, const Phrase& phrase, std::vector<Mismatch>& mismatches) {
  const bool estimated = std::ranges::any_of(phrase.words, &Word::estimated);
  const double rate = estimated ? kUsualBytesPerSecond : kFewestBytesPerSecond;
  const double seconds = speech_under(speech, phrase.words) - (bytes_of(phrase.text) / rate);
  if (seconds >= kShortestGap) mismatches.push_back({Mismatch::Kind::sparse, extent_of(phrase), seconds});
}

void add_if_crowded(std::span<const Word> words, std::vector<Mismatch>& mismatches) {
  size_t counted = 0;
  for (size_t end = kCrowdWords; end <= words.size(); ++end) {
    const TimeSpan span{words[end - kCrowdWords].start, words[end - 1].end};
    if (span.length() >= kCrowdSeconds) continue;
    const size_t more = std::min(kCrowdWords, end - std::exchange(counted, end));
    mismatches.push_back({Mismatch::Kind::crowded, span, static_cast<double>(more) * kUsualWordSeconds});
  }
}

}  // namespace

SpeechMap::SpeechMap(std::span<const float> probabilities) : probabilities_(probabilities) {
  for (int64_t begin = 0, end = 0; begin < std::ssize(probabilities); begin = end + 1) {
    for (end = begin; end < std::ssize(probabilities) && probabilities[end] < kPauseThreshold;) ++end;
    if (end - begin >= kFewestPauseFrames) pauses_.push_back({seconds_of(begin), seconds_of(end)});
  }
}

double SpeechMap::seconds_in(TimeSpan span) const {
  const auto [first, end] = frames_of(span, probabilities_.size());
  return seconds_of(std::ranges::count_if(probabilities_.subspan(first, end - first),
                                          [](float probability) { return probability >= kSpeechThreshold; }));
}

TimeSpan SpeechMap::narrowed(TimeSpan span) const {
  auto [first, end] = frames_of(span, probabilities_.size());
  while (first < end && probabilities_[first] < kSpeechThreshold) ++first;
  while (first < end && probabilities_[end - 1] < kSpeechThreshold) --end;
  return {seconds_of(first), seconds_of(end)};
}

std::vector<TimeSpan> SpeechMap::utterances_in(TimeSpan span) const {
  std::vector<TimeSpan> utterances;
  const auto add = [&](TimeSpan part) {
    if (part.length() > 0) utterances.push_back({part.start - span.start, part.end - span.start});
  };
  double start = span.start;
  for (const TimeSpan& pause : pauses_) {
    if (pause.length() < kUtterancePause || pause.end <= span.start || pause.start >= span.end) continue;
    add({std::exchange(start, pause.end), pause.start});
  }
  add({start, span.end});
  return utterances;
}

std::optional<double> SpeechMap::cut_after(double end) const {
  const auto pause = std::ranges::lower_bound(pauses_, end, {}, &TimeSpan::end);
  if (pause == pauses_.end() || pause->start > end + (3 * kSlack)) return std::nullopt;
  return std::max({end, middle_of(*pause), pause->end - kSpeechPadSeconds});
}

std::optional<double> SpeechMap::cut_before(double start) const {
  const auto later = std::ranges::upper_bound(pauses_, start, {}, &TimeSpan::start);
  if (later == pauses_.begin()) return std::nullopt;
  const auto pause = std::prev(later);
  if (pause->end < start - (2 * kSlack)) return std::nullopt;
  return std::min({start, middle_of(*pause), pause->start + kSpeechPadSeconds});
}

std::optional<double> SpeechMap::cut_inside(TimeSpan span, TimeSpan mismatch) const {
  // What a second of distance costs, in seconds of pause.
  constexpr double kDistanceCost = 0.1;
  std::optional<double> best;
  double best_score = -INFINITY;
  for (const TimeSpan& pause : pauses_) {
    const double cut = middle_of(pause);
    if (std::min(seconds_in({span.start, cut}), seconds_in({cut, span.end})) < kShortestGap) continue;
    const double distance = std::min(std::fabs(cut - mismatch.start), std::fabs(cut - mismatch.end));
    const double score = std::min(pause.length(), kSpeechPadSeconds) - (kDistanceCost * distance);
    if (score <= best_score) continue;
    best = cut;
    best_score = score;
  }
  return best;
}

std::vector<TimeSpan> SpeechMap::pieces_around(TimeSpan span, TimeSpan gap) const {
  std::vector<TimeSpan> pieces{span};
  for (const double cut : {gap.start - kSlack, gap.end + kSlack}) {
    if (std::min(seconds_in({pieces.back().start, cut}), seconds_in({cut, span.end})) < kShortestGap) continue;
    pieces.back().end = cut;
    pieces.push_back({cut, span.end});
  }
  return pieces;
}

TimeSpan extent_of(const Phrase& phrase) {
  if (phrase.words.empty()) return {phrase.start, phrase.end};
  return {phrase.words.front().start, phrase.words.back().end};
}

std::vector<Mismatch> find_mismatches(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span) {
  std::vector<Mismatch> mismatches;
  double reached = span.start;
  const auto cover = [&](TimeSpan said) {
    add_gap(speech, {reached, said.start - kSlack}, mismatches);
    reached = std::max(reached, said.end + kSlack);
  };
  for (const Recognition& part : parts) {
    for (const Phrase& phrase : part.phrases) {
      if (phrase.words.empty()) cover(extent_of(phrase));
      for (const Word& word : phrase.words) cover(covered_by(word));
      add_if_stray(speech, phrase.words, mismatches);
      add_if_sparse(speech, phrase, mismatches);
      add_if_crowded(phrase.words, mismatches);
    }
  }
  add_gap(speech, {reached, span.end}, mismatches);
  return mismatches;
}

bool duplicates_words(const SpeechMap& speech, const Phrase& earlier, const Phrase& later) {
  const auto plain = [](const Word& word) { return normalize_for_scoring(word.text, ""); };
  for (size_t count = std::min(earlier.words.size(), later.words.size()); count > 0; --count) {
    const auto ending = std::span(earlier.words).last(count);
    const auto opening = std::span(later.words).first(count);
    if (!std::ranges::equal(ending, opening, {}, plain, plain)) continue;
    const auto [less, more] = std::minmax({speech_under(speech, ending), speech_under(speech, opening)});
    return less < kLeastRepeatShare * more;
  }
  return false;
}

}  // namespace voxport
