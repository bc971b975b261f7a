#include "pipeline/transcribe/paragraphs.h"

#include <algorithm>

#include "text/unicode/pattern.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// In seconds. The first pause ends any paragraph. The longer that a paragraph gets, the shorter is the pause that ends
// it after a sentence, and none is needed at its full length. Text without punctuation may get twice as long.
constexpr double kParagraphPause = 2.5;
constexpr double kFullParagraph = 60;

std::string as_markdown(std::string_view text) {
  static const Pattern markup(R"([\\`*_\[\]<>~|$#]|&(?=#?\w+;))");
  return markup.replace(one_line(text), [](const Match& mark) { return fmt("\\{}", mark[0]); });
}

bool starts_paragraph(const Segment& before, const Segment& next, double paragraph_start) {
  const double fullness = (before.end - paragraph_start) / kFullParagraph;
  const double needed = ends_sentence(before.text) ? 1 - fullness : std::min(2 - fullness, 1.0);
  return label_prefix(before) != label_prefix(next) || next.start - before.end >= kParagraphPause * needed;
}

}  // namespace

std::string markdown_title(const Transcript& transcript) {
  const std::string name = fs::path(transcript.file).filename().string();
  return fmt("# {}\n", name.empty() || name == "-" ? "Transcript" : as_markdown(name));
}

std::string markdown_paragraphs(const Transcript& transcript) {
  const std::vector<Segment>& segments = transcript.segments;
  std::string markdown;
  for (size_t first = 0, end = 0; first < segments.size(); first = end) {
    std::string text = segments[first].text;
    for (++end; end < segments.size() && !starts_paragraph(segments[end - 1], segments[end], segments[first].start);
         ++end)
      append_text(text, segments[end].text);
    const std::string label =
        fmt("[{}] {}", format_duration(segments[first].start), as_markdown(label_prefix(segments[first])));
    markdown += fmt("\n**{}** {}\n", trim(label), as_markdown(text));
  }
  return markdown;
}

}  // namespace voxport
