#include "models/whisper/fallback.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace voxport::whisper {
namespace {

constexpr float kMaxTemperature = 1;
constexpr float kTemperatureStep = 0.2F;
// People do repeat themselves. Such a text loses to any that passes, but beats the gibberish of high temperatures.
constexpr double kRepetitionCost = 1.5;
// The mean log-probability of clear speech in its own language. A language that would lose even with it is skipped.
constexpr double kGoodLogProbability = -0.25;
constexpr double kLowestScore = std::numeric_limits<double>::lowest();

}  // namespace

Fallback::Fallback(std::vector<Candidate> languages, float first_temperature, bool raises_temperature)
    : languages_(std::move(languages)),
      first_temperature_(first_temperature),
      raises_temperature_(raises_temperature) {}

float Fallback::temperature() const {
  return first_temperature_ + (kTemperatureStep * static_cast<float>(temperature_steps_));
}

void Fallback::suspect_english() {
  const auto next = languages_.begin() + static_cast<ptrdiff_t>(next_) + 1;
  const auto english = std::ranges::find(languages_, "en", &Candidate::language);
  if (temperature_steps_ > 0 || english < next) return;
  suspects_english_ = true;
  if (english == languages_.end()) languages_.insert(next, {.language = "en", .needs_same_text = true});
}

bool Fallback::record(const Decoding& metrics, bool ended, bool same_english) {
  if (metrics.is_unlikely() && metrics.sounds_silent() && !passed()) {
    done_ = silent_ = true;
    return false;
  }
  const bool repetitive = metrics.is_repetitive();
  const Candidate& candidate = languages_[next_];
  const double score = metrics.mean_log_probability + candidate.bonus - (repetitive ? kRepetitionCost : 0);
  const Attempt attempt{.language = next_,
                        .passed = !metrics.is_unlikely() && !repetitive,
                        .loops = repetitive && !ended,
                        .score = candidate.needs_same_text ? kLowestScore : score};
  const auto rank = [](const Attempt& each) { return std::tuple(each.passed, !each.loops, each.score); };
  bool is_best = !best_ || (!candidate.needs_same_text && rank(attempt) > rank(*best_));
  // Prompted with the language of the speaker's accent, the model often still writes English, with as good a score.
  if (same_english && attempt.passed && passed() && (language() == "en" || best_language() == "en"))
    is_best = language() == "en";
  if (is_best) best_ = attempt;

  // A higher temperature does not fix the wrong language, so all the languages are tried first.
  const bool has_next_language = temperature_steps_ == 0 && next_ + 1 < languages_.size();
  if (has_next_language && (std::exchange(suspects_english_, false) || !passed() ||
                            best_->score < kGoodLogProbability + languages_[next_ + 1].bonus)) {
    ++next_;
    return is_best;
  }
  done_ =
      passed() || !raises_temperature_ || temperature() + kTemperatureStep > kMaxTemperature + (kTemperatureStep / 100);
  next_ = best_->language;
  ++temperature_steps_;
  return is_best;
}

}  // namespace voxport::whisper
