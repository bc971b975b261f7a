// The languages of Kokoro's voices, and how it writes espeak-ng's phonemes in each.
#pragma once

#include <span>

#include "models/phonemes/phonemizer.h"

namespace voxport::kokoro {

struct Language {
  char letter;  // The first of its voices' names.
  std::string_view tag;
  std::string_view espeak_voice;  // Empty where the makers use a front end of another kind.
  std::string_view voices;        // Those that were released, with spaces between them. The usual one comes first.

  std::string usual_voice() const { return std::string(split(voices, ' ').at(0)); }
  std::string code() const { return std::string(tag.substr(0, 2)); }
  // It is a usage error if it has no espeak_voice.
  Phonemizer phonemizer() const;
};

// American English comes first.
std::span<const Language> languages();
// By a name such as "bf_emma". Null for one of another form.
const Language* language_of_voice(std::string_view name);

}  // namespace voxport::kokoro
