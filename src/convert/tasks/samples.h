// What a model is given while it is verified or calibrated: built-in speech and text, or the user's own.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"

namespace voxport {

// One batch: clips at 16 kHz, or texts.
struct Sample {
  std::string name;
  std::vector<std::vector<float>> clips;
  std::vector<std::string> texts;

  size_t rows() const { return clips.size() + texts.size(); }
};

// What is said in the built-in recording.
constexpr std::string_view kBuiltInWords = "Hello, this is a short test and the sky is blue.";

// Where the samples of one kind come from.
struct SampleKind {
  // The first is the plainest: the recording as it is, or one short sentence. The last is a padded batch.
  std::vector<Sample> (*built_in)(const fs::path& scratch);
  // From VerifyOptions' recordings and texts; none if there are none. Those of another kind are a usage error.
  std::vector<Sample> (*for_verifying)(std::string_view family, const std::vector<fs::path>& audio,
                                       const std::vector<std::string>& texts, Monitor& monitor);
  // From files, and those in folders. The first is the one on which each layer is measured.
  std::vector<Sample> (*for_calibrating)(const std::vector<fs::path>& paths, Monitor& monitor);
};

// Recordings are cut into clips at pauses. A text file gives a sample for each line.
extern const SampleKind kSpeechSamples;
extern const SampleKind kTextSamples;

// Gives `function` the rows, `size` at a time.
template <class Row, class Function>
void for_each_batch(std::span<const Row> rows, size_t size, const Function& function) {
  for (size_t start = 0; start < rows.size(); start += size)
    function(rows.subspan(start, std::min(size, rows.size() - start)));
}

}  // namespace voxport
