// The text that is to be aligned: prose, a script, subtitles, or a transcript in any of voxport's formats.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// A thousand hours of speech.
constexpr size_t kMostAlignedBytes = 60'000'000;

// A sentence, or a cue.
struct GivenPassage {
  std::string text;  // One line.
  std::string speaker;
  std::vector<std::string> cue_lines;
};

// The form is found from the content, which is valid UTF-8. Throws if it has no words.
std::vector<GivenPassage> parse_given_text(std::string_view content);

}  // namespace voxport
