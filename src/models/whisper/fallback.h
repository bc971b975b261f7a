// Chooses the attempts at one window: each likely language, and then the paper's temperature fallback for a text that
// failed, unless the window holds no speech. It sees only each attempt's metrics.
#pragma once

#include <optional>

#include "models/whisper/languages.h"

namespace voxport::whisper {

class Fallback {
 public:
  // `languages` has at least one, and the higher bonus first.
  Fallback(std::vector<Candidate> languages, float first_temperature, bool raises_temperature = true);

  // Of the next attempt.
  const std::string& language() const { return languages_[next_].language; }
  float temperature() const;

  // That attempt's text looks like English, so English is tried next, unless it has been.
  void suspect_english();
  // Takes that attempt's metrics, whether its text came to an end, and whether it is English and much the same as the
  // best one's. True if it is the best so far.
  bool record(const Decoding& metrics, bool ended, bool same_english);

  bool done() const { return done_; }
  // Every language has had its first attempt, and none passed.
  bool failed() const { return !passed() && (done_ || temperature_steps_ > 0); }
  // No attempt is to be kept.
  bool silent() const { return silent_; }
  // Of the best attempt.
  bool passed() const { return best_ && best_->passed; }
  const std::string& best_language() const { return languages_[best_ ? best_->language : 0].language; }

 private:
  struct Attempt {
    size_t language;
    bool passed;
    bool loops;  // It repeats itself without end, and loses to all others.
    double score;
  };

  std::vector<Candidate> languages_;
  float first_temperature_;
  bool raises_temperature_;
  size_t next_ = 0;
  bool suspects_english_ = false;
  int temperature_steps_ = 0;
  std::optional<Attempt> best_;
  bool done_ = false;
  bool silent_ = false;
};

}  // namespace voxport::whisper
