// Phonemes from the espeak-ng program, which is under the GPL and so is run, never linked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"

namespace voxport {

class Espeak {
 public:
  // Finds VOXPORT_ESPEAK, else the program on the PATH. Throws, saying how to get it.
  // With `ties`, the letters of one phoneme are joined by '^', as in "t^ʃ".
  explicit Espeak(std::string voice, bool ties = false);

  // IPA for each text, in NFD and without punctuation, from one run of the program. The texts go to its standard
  // input, with whatever it would take for a command made harmless.
  std::vector<std::string> phonemes(std::span<const std::string> texts, const Monitor& monitor) const;

 private:
  std::string run(std::string_view input, const Monitor& monitor) const;

  fs::path program_;
  std::string voice_;
  bool ties_;
};

}  // namespace voxport
