// Removes the differences between two transcripts that are no errors of recognition.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// Words with single spaces between them: in NFKC, case-folded, without punctuation and without remarks in brackets.
// For the `language` "en", accents and fillers go too, contractions and titles are written out, British spellings
// become American, and numbers become digits.
std::string normalize_for_scoring(std::string_view text, std::string_view language);

}  // namespace voxport
