// What a Piper voice's JSON file says.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/config/config.h"
#include "models/phonemes/pronounce.h"

namespace voxport::piper {

struct PhonemeIds {
  std::vector<int64_t> ids;
  std::vector<size_t> firsts;  // For each phoneme, and for the end: its place in `ids`.
  std::u32string unknown;      // The phonemes that were left out.
};

struct Voice {
  static Voice parse(const Config& config);

  // By its name or its number; the usual one for an empty name.
  int64_t speaker(const std::string& name) const;
  // What the graph reads for `phonemes`.
  PhonemeIds ids(std::u32string_view phonemes) const;
  // For a voice that reads letters.
  Pronunciation spell(std::string_view text) const;
  bool knows(char32_t symbol) const { return symbols.contains(std::u32string(1, symbol)); }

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
