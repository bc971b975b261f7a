#include "models/whisper/languages.h"

#include <algorithm>
#include <cmath>

#include "decode/scores.h"

namespace voxport::whisper {
namespace {

// An accent can make another language this much likelier than the one that is spoken.
constexpr double kLeastPlausible = 0.002;
// A runner-up that is at least this share as likely as the best is a close call.
constexpr double kCloseCall = 0.1;
// Speech decodes far better in its own language than in another, so the text counts for more than the detection.
constexpr double kDetectionWeight = 0.05;
// Keeps a recording from switching between languages that sound alike.
constexpr double kRecordingLanguageBonus = 0.15;

// One foreign sentence among several takes a window's probability below this.
constexpr double kOneLanguage = 0.995;
constexpr double kConfidentProbability = 0.8;
// In seconds. The language of a shorter part cannot be detected, even when it is encoded alone.
constexpr double kShortestDoubtfulPart = 2;

struct Part {
  TimeSpan span;
  std::string language;  // Empty if it is not known.
};

// Each pause is divided between its neighbours, since the frames of pauses hold much of the evidence for a language.
std::vector<Part> parts_of(std::span<const TimeSpan> utterances, double seconds) {
  std::vector<Part> parts{{{0, seconds}}};
  for (size_t i = 1; i < utterances.size(); ++i) {
    parts.back().span.end = (utterances[i - 1].end + utterances[i].start) / 2;
    parts.push_back({{parts.back().span.end, seconds}});
  }
  return parts;
}

std::string language_if_confident(const LanguageProbabilities& probabilities) {
  return probabilities.best().probability >= kConfidentProbability ? probabilities.best().language : "";
}

}  // namespace

LanguageProbabilities::LanguageProbabilities(std::vector<Entry> entries) : ranked_(std::move(entries)) {
  require(!ranked_.empty(), "the model has no languages to detect");
  std::ranges::stable_sort(ranked_, std::greater(), &Entry::probability);
}

LanguageProbabilities LanguageProbabilities::from_logits(const SpecialTokens& special, std::span<const float> logits) {
  std::vector<float> scores;
  scores.reserve(special.languages.size());
  for (const auto& [language, token] : special.languages) scores.push_back(logits[token]);
  const float total = log_sum_exp(scores);
  std::vector<Entry> entries;
  entries.reserve(scores.size());
  for (const auto& [language, token] : special.languages) {
    const double probability = std::exp(logits[token] - total);
    entries.push_back({language, std::isfinite(probability) ? probability : 0});
  }
  return LanguageProbabilities(std::move(entries));
}

double LanguageProbabilities::of(std::string_view language) const {
  const auto found = std::ranges::find(ranked_, language, &Entry::language);
  return found == ranked_.end() ? 0 : found->probability;
}

std::vector<Candidate> candidates_of(const LanguageProbabilities& window, std::string_view usual) {
  const auto candidate = [&](std::string_view language) {
    return Candidate{std::string(language), (kDetectionWeight * std::log(window.of(language))) +
                                                (language == usual ? kRecordingLanguageBonus : 0)};
  };
  const auto& ranked = window.ranked();
  // English with an accent is the speech that is most often taken for another language.
  const std::string_view expected = usual.empty() ? "en" : usual;
  std::vector<Candidate> candidates{candidate(ranked[0].language)};
  if (ranked[0].language != expected && window.of(expected) >= kLeastPlausible) {
    candidates.push_back(candidate(expected));
  } else if (ranked.size() > 1 && ranked[1].probability > kCloseCall * ranked[0].probability) {
    candidates.push_back(candidate(ranked[1].language));
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::bonus);
  return candidates;
}

std::vector<double> find_language_changes(const LanguageProbabilities& window, std::span<const TimeSpan> utterances,
                                          double seconds, const LanguageProbes& probes) {
  if (utterances.size() < 2 || window.best().probability >= kOneLanguage) return {};

  // A part keeps the language before it if that has a probability of a half. Neighbours with no clear one are joined.
  std::vector<Part> parts;
  for (Part& part : parts_of(utterances, seconds)) {
    const LanguageProbabilities detected = probes.within_window(part.span);
    const std::string& before = parts.empty() ? window.best().language : parts.back().language;
    part.language = detected.of(before) >= 0.5 ? before : language_if_confident(detected);
    if (!parts.empty() && parts.back().language == part.language) {
      parts.back().span.end = part.span.end;
    } else {
      parts.push_back(std::move(part));
    }
  }
  if (parts.size() < 2) return {};

  std::vector<double> changes;
  std::string current;
  for (Part& part : parts) {
    if (part.language.empty() && part.span.length() >= kShortestDoubtfulPart)
      part.language = language_if_confident(probes.alone(part.span));
    if (part.language.empty()) continue;
    if (!current.empty() && part.language != current) changes.push_back(part.span.start);
    current = part.language;
  }
  return changes;
}

}  // namespace voxport::whisper
