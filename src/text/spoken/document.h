// A text without its markup, and with its chapters. Markdown and SSML are told from the text itself, since most texts
// come without a name.
#pragma once

#include <concepts>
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

// In seconds, where a chapter starts with a file of its own or an entry in a table of contents.
constexpr double kPauseBeforeChapter = 1.5;

struct Passage {
  // What comes between it and the one before.
  enum class Gap : uint8_t { paragraph, sentence };

  std::string text;  // As from split_paragraphs.
  Gap gap = Gap::paragraph;
  std::optional<double> pause;  // In seconds, where the text asks for one in place of the gap's.
  std::string chapter;          // The title of one that starts here.
};

struct BookFacts {
  std::string title;
  std::string author;
  std::string language;  // A tag.
  std::string cover;     // The content of an image file.
};

struct Document {
  BookFacts book;
  std::vector<Passage> passages;
  double pause_after = 0;
  std::vector<std::string> ignored;  // The names of the SSML elements that had no effect, each once.
};

// `english` says whether hints on how to say a number can be followed. Throws for SSML that is not well formed.
Document read_document(std::string_view text, bool english);

// One line of a bounded length, for a chapter or a book.
std::string as_title(std::string_view text);

// What is to be read aloud: a text, a book, or several of those that make one book.
struct Manuscript {
  struct Part {
    std::string name;  // Its title, if it gives none.
    std::string text;
    std::optional<Document> book;  // In place of the text.
  };

  Manuscript() = default;
  template <std::convertible_to<std::string_view> Text>
  Manuscript(const Text& text) : parts{{.text = std::string(std::string_view(text))}} {}

  // Of several parts, each starts a chapter, and the first one's facts are the book's, but for its `name`.
  Document document(bool english) const;

  std::string name;
  std::vector<Part> parts;
};

}  // namespace voxport
