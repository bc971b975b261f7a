// The words of a text as they are written, with the times at which they are said.
#pragma once

#include "pipeline/speak/script.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {

class Captions {
 public:
  // The lines come in order. `start` is the place of the speech's first sample. Without the model's own times for its
  // words, a line's time is shared out by their lengths.
  void add(const ScriptLine& line, const Speech& speech, int64_t start, int rate);
  // A segment for each sentence.
  Transcript finish(double seconds);

 private:
  void end_paragraph();

  Transcript transcript_;
  std::string written_;
  std::vector<Word> spoken_;
};

}  // namespace voxport
