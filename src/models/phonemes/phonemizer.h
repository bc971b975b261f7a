// The phonemes that voices are trained on. Their makers ask espeak-ng's library, whose answers differ from the
// program's in languages with tones: the program applies intonation first.
#pragma once

#include "models/phonemes/espeak.h"

namespace voxport {

// How a model writes espeak-ng's phonemes, if it has a way of its own.
struct Notation {
  bool ties = false;  // See Espeak.
  std::string (*respell)(std::string_view phonemes) = nullptr;
};

class Phonemizer {
 public:
  // `voice` is espeak-ng's, and `language` the code of what it speaks.
  Phonemizer(const std::string& voice, std::string language, Notation notation = {});

  const std::string& language() const { return language_; }
  bool is_mandarin() const { return is_mandarin_; }
  // As Espeak::phonemes.
  std::vector<std::string> phonemes(std::span<const std::string> texts, const Monitor& monitor) const;

 private:
  std::vector<std::string> mandarin(std::span<const std::string> texts, const Monitor& monitor) const;

  std::string language_;
  bool is_mandarin_;
  std::string (*respell_)(std::string_view phonemes);
  Espeak espeak_;
};

}  // namespace voxport
