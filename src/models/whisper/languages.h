// Which language a window is in, and where in it another one starts.
#pragma once

#include <functional>
#include <span>

#include "models/tasks/recognizer.h"
#include "models/whisper/vocabulary/tokens.h"

namespace voxport::whisper {

// What the decoder expects after the start token alone.
class LanguageProbabilities {
 public:
  struct Entry {
    std::string language;
    double probability;
  };
  explicit LanguageProbabilities(std::vector<Entry> entries);
  static LanguageProbabilities from_logits(const SpecialTokens& special, std::span<const float> logits);

  // From the likeliest down; at least one.
  const std::vector<Entry>& ranked() const { return ranked_; }
  const Entry& best() const { return ranked_.front(); }
  double of(std::string_view language) const;

 private:
  std::vector<Entry> ranked_;
};

// A language to decode in. Its bonus is added to the mean log-probability of its text, to compare it with another's.
struct Candidate {
  std::string language;
  double bonus = 0;
  // English that detection ruled out. Its attempt wins only if another language's gave the same English text.
  bool needs_same_text = false;
};

// One or two, the higher bonus first. `usual` is the recording's language so far, if it has one.
std::vector<Candidate> candidates_of(const LanguageProbabilities& window, std::string_view usual);

struct LanguageProbes {
  // From the window's own encoding, of which the decoder is shown a part. It costs one step, and is often unsure.
  std::function<LanguageProbabilities(TimeSpan)> within_window;
  // From an encoding of that part alone.
  std::function<LanguageProbabilities(TimeSpan)> alone;
};

// The middles of the pauses in which the language changes, in a window that is `seconds` long.
std::vector<double> find_language_changes(const LanguageProbabilities& window, std::span<const TimeSpan> utterances,
                                          double seconds, const LanguageProbes& probes);

}  // namespace voxport::whisper
