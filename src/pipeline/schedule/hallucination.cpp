#include "pipeline/schedule/hallucination.h"

#include <algorithm>

namespace voxport {
namespace {

const std::optional<Decoding>& metrics_of(const Recognition& part) { return part.phrases.front().decoding; }

// Speech that really repeats itself takes time, so its words are not crowded.
bool is_repetition_loop(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span) {
  const auto is_repetitive = [](const Recognition& part) {
    const std::optional<Decoding>& metrics = metrics_of(part);
    return metrics && metrics->is_repetitive();
  };
  return std::ranges::any_of(parts, is_repetitive) &&
         std::ranges::count(find_mismatches(speech, parts, span), Mismatch::Kind::crowded, &Mismatch::kind) > 0;
}

// Whisper gives "Thank you." for a click, with a score that just passes the paper's rule.
bool is_text_for_noise(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span) {
  constexpr double kLongestNoiseSeconds = 1;
  // That of a word said alone stays under 0.55.
  constexpr double kNoSpeechProbability = 0.75;
  constexpr double kDoubtfulLogProbability = -0.7;
  const auto is_doubtful = [](const Recognition& part) {
    const std::optional<Decoding>& metrics = metrics_of(part);
    return metrics && metrics->no_speech_probability > kNoSpeechProbability &&
           metrics->mean_log_probability < kDoubtfulLogProbability;
  };
  return speech.seconds_in(span) < kLongestNoiseSeconds && std::ranges::all_of(parts, is_doubtful);
}

}  // namespace

bool is_hallucination(const SpeechMap& speech, std::span<const Recognition> parts, TimeSpan span) {
  return is_repetition_loop(speech, parts, span) || is_text_for_noise(speech, parts, span);
}

bool is_confident(std::span<const Recognition> parts) {
  constexpr double kMinMeanConfidence = 0.4;
  double confidence = 0;
  double words = 0;
  for (const Recognition& part : parts) {
    const Phrase& phrase = part.phrases.front();
    if (phrase.decoding && (phrase.decoding->is_unlikely() || phrase.decoding->sounds_silent())) return false;
    for (const Word& word : phrase.words) confidence += word.confidence;
    words += static_cast<double>(phrase.words.size());
  }
  // Some graphs give no scores.
  return confidence == 0 || confidence >= kMinMeanConfidence * words;
}

void drop_half_word(Phrase& phrase) {
  // A word is dropped if it starts this early in the clip and its confidence is below the other.
  constexpr double kHalfWordSeconds = 0.3;
  constexpr double kMinWordConfidence = 0.8;
  const auto is_doubtful = [](const Word& word) { return word.confidence > 0 && word.confidence < kMinWordConfidence; };
  while (phrase.words.size() > 1 && phrase.words[0].start < kHalfWordSeconds && is_doubtful(phrase.words[0])) {
    const size_t offset = phrase.text.find(phrase.words[1].text, phrase.words[0].text.size());
    if (offset == std::string::npos) return;
    phrase.text.erase(0, offset);
    phrase.words.erase(phrase.words.begin());
    phrase.start = phrase.words[0].start;
  }
}

}  // namespace voxport
