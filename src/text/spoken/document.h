// A text without its markup. Markdown and SSML are told from the text itself, since most texts come without a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace voxport {

// An error in the text, as opposed to one of the model.
class BrokenMarkup : public Error {
 public:
  explicit BrokenMarkup(const std::string& message) : Error(ErrorKind::failed, message) {}
};

struct Passage {
  // What comes between it and the one before.
  enum class Gap : uint8_t { paragraph, sentence };

  std::string text;  // As from split_paragraphs.
  Gap gap = Gap::paragraph;
  std::optional<double> pause;  // In seconds, where the text asks for one in place of the gap's.
};

struct Document {
  std::vector<Passage> passages;
  double pause_after = 0;
  std::vector<std::string> ignored;  // The names of the SSML elements that had no effect, each once.
};

// `english` says whether hints on how to say a number can be followed. Throws for SSML that is not well formed.
Document read_document(std::string_view text, bool english);

}  // namespace voxport
