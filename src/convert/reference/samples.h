// What a model is given while it is verified or calibrated: built-in speech and text, or the user's own.
#pragma once

#include <string>
#include <vector>

#include "base/monitor.h"

namespace voxport {

// One batch: clips at 16 kHz for a model that listens, or texts for one that speaks.
struct Sample {
  std::string name;
  std::vector<std::vector<float>> clips;
  std::vector<std::string> texts;

  size_t rows() const { return clips.size() + texts.size(); }
};

// What is said in the built-in recording.
constexpr std::string_view kBuiltInWords = "Hello, this is a short test and the sky is blue.";

// Writes that recording into `folder`, and returns its path.
fs::path write_built_in_recording(const fs::path& folder);

// The first is the plainest: the recording as it is, or one short sentence. The last is a padded batch.
std::vector<Sample> built_in_speech(const fs::path& scratch);
std::vector<Sample> built_in_texts();

// Recordings, and those in folders, in clips that are cut at pauses. A note says so if there was more than `seconds`.
std::vector<Sample> read_speech(const std::vector<fs::path>& paths, double seconds, Monitor& monitor);
// Each line of these text files, and of the .txt files in folders, up to `most`.
std::vector<Sample> read_texts(const std::vector<fs::path>& paths, size_t most, Monitor& monitor);
Sample sample_of_text(std::string_view text);

}  // namespace voxport
