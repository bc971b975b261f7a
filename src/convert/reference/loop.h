// A family's own loop, whether it listens or speaks, as a function from a sample to what came of it.
#pragma once

#include "convert/reference/samples.h"
#include "models/family.h"
#include "text/scoring/error_rate.h"

namespace voxport {

struct Outcome {
  // The rows of a batch follow each other.
  std::string text;
  std::vector<float> audio;
  int sample_rate = 0;
  double compute_seconds = 0;
};

class Loop {
 public:
  // False for a layout that is only part of a model, and for a family that neither listens nor speaks.
  static bool exists(const Family& family, const Layout& layout);

  // Files are made in `scratch`.
  Loop(const Family& family, const GraphSource& graphs, const fs::path& scratch);

  Outcome run(const Sample& sample, const Monitor& monitor) const;

 private:
  std::string listen(const Sample& sample, const Monitor& monitor) const;
  std::vector<float> speak(const Sample& sample, const Monitor& monitor) const;

  std::unique_ptr<Recognizer> recognizer_;
  std::unique_ptr<Synthesizer> synthesizer_;
  SynthesisOptions voice_;
};

// Without regard to case and punctuation.
EditCounts word_differences(std::string_view reference, std::string_view text);

}  // namespace voxport
