// Decides which words are final, from the hypotheses that a model gives for a run as it grows.
#pragma once

#include "pipeline/audio/speech_clip.h"

namespace voxport {

struct LiveWord : Word {
  bool follows_space = true;
};
using LiveWords = std::vector<LiveWord>;

// On the session's clock. A phrase whose words are not known counts as one word.
LiveWords live_words_of(const SpeechClip& clip, std::span<const Recognition> parts);
// Each after its space.
std::string text_of(std::span<const LiveWord> words);

// How many of `heard` are the `known` words again. A model that cannot be told them may spell them anew.
size_t repeated_words(std::span<const LiveWord> known, std::span<const LiveWord> heard);

class Committer {
 public:
  // Takes a hypothesis for the run's audio up to `end`, and returns the words that this commits.
  LiveWords update(LiveWords heard, double end, bool may_commit);
  LiveWords commit_tail() { return commit(tail_.size()); }

  // Forgets the oldest committed words, if the audio from `start` to `end` is more than `longest`. Returns where it
  // should start.
  double trim(double start, double end, double longest);

  // The committed words that are still in the run's audio, and those that seem to follow.
  const LiveWords& context() const { return context_; }
  const LiveWords& tail() const { return tail_; }

 private:
  LiveWords commit(size_t count);

  LiveWords context_;
  LiveWords tail_;
};

}  // namespace voxport
