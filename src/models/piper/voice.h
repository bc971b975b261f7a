// What a Piper voice's JSON file says.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/config/config.h"

namespace voxport::piper {

struct Voice {
  static Voice parse(const Config& config);

  // By its name or its number; the usual one for an empty name.
  int64_t speaker(const std::string& name) const;
  // What the graph reads for `phonemes`. Adds those that it lacks to `unknown`.
  std::vector<int64_t> ids(std::u32string_view phonemes, std::u32string& unknown) const;

  int sample_rate = 0;
  std::string language;      // A code from language_code, where there is one.
  std::string locale;        // As the file has it, such as "en_GB".
  std::string espeak_voice;  // Empty for a voice that reads letters.
  float noise_scale = 0;
  float length_scale = 0;
  float duration_noise_scale = 0;
  int64_t speaker_count = 1;
  int64_t usual_speaker = 0;
  std::map<std::string, int64_t> speakers;
  // Each is one character, or vowels that the voice takes together.
  std::map<std::u32string, std::vector<int64_t>, std::less<>> symbols;
  size_t longest_symbol = 1;
};

}  // namespace voxport::piper
