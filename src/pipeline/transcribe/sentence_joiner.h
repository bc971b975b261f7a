// Joins the segments that a model's timestamps, or the end of a clip, cut out of one sentence.
#pragma once

#include <deque>

#include "pipeline/transcribe/transcript.h"

namespace voxport {

class SentenceJoiner {
 public:
  // In the order of their starts.
  void add(Segment segment);
  // Those that nothing can join any more, if no segment that is still to come starts before `settled`.
  std::vector<Segment> take(double settled);

 private:
  std::deque<Segment> held_;
  // Until a model has shown that it writes sentences, its segments wait for no end of one.
  bool writes_sentences_ = false;
  std::vector<Segment> ready_;
};

}  // namespace voxport
