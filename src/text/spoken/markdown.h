// The words of a text in GitHub's Markdown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// Plain text, with a blank line after each heading, paragraph, item and row of a table. `text` is valid UTF-8, and need
// not be Markdown: what only looks like markup, as in "2*3*4", "x<y and z>0" or "[Ann]: Hello", keeps its words.
std::string without_markdown(std::string_view text);

struct MarkdownSection {
  int level = 0;  // Of its heading; 0 for what comes before the first.
  std::string heading;
  std::string text;  // With the heading.
};

struct MarkdownText {
  // From the front matter.
  std::string title;
  std::string author;
  std::vector<MarkdownSection> sections;
};

// The same, cut before each heading.
MarkdownText read_markdown(std::string_view text);

// What a reference such as "&mdash;" or "&#8212;" stands for; itself, if HTML has no such name.
std::string html_character(std::string_view reference);

}  // namespace voxport
