// Word and character error rates. Both texts should have been through normalize_for_scoring.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/monitor.h"

namespace voxport {

// The fewest edits that turn a reference into a hypothesis. Add them up over a corpus, then take the rate.
struct EditCounts {
  int64_t edits = 0;  // Substitutions, deletions and insertions.
  int64_t reference_length = 0;

  int64_t errors() const { return edits; }
  // A fraction, which insertions can take past 1. An empty reference counts as one unit long.
  double rate() const;
  EditCounts& operator+=(const EditCounts& other);
  bool operator==(const EditCounts&) const = default;
};

// In scripts that are written without spaces each character is a word.
EditCounts word_edits(std::string_view reference, std::string_view hypothesis, const Monitor& monitor = {});
// The space between two words is a character, except beside those scripts.
EditCounts character_edits(std::string_view reference, std::string_view hypothesis, const Monitor& monitor = {});

}  // namespace voxport
