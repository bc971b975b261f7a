// Tells the line ends that only wrap a paragraph from those that end one.
#include <algorithm>
#include <span>

#include "base/format.h"
#include "base/utf8.h"
#include "text/unicode/characters.h"
#include "text/unicode/pattern.h"
#include "text/unicode/punctuation.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// In characters. A line of prose may have been wrapped at any width, but from kUsualWidth on it most likely was.
constexpr size_t kNarrowestWidth = 20;
constexpr size_t kUsualWidth = 40;
constexpr size_t kWidestWidth = 200;
// In lines. More without a blank one are a text that marks its paragraphs by short lines alone.
constexpr size_t kLongestParagraph = 20;

std::string cleaned(std::string_view text) {
  static const Pattern line_end(R"(\r\n|[\r\x0B\x85\x{2028}])");
  static const Pattern page_end(R"([\f\x{2029}])");
  // The two joiners spell words in Persian and in Indic scripts.
  static const Pattern invisible(R"((?![\x{200C}\x{200D}])[\p{Cf}\x{FE00}-\x{FE0F}])");
  static const Pattern column(R"((?<=[0-9%])(?: {2,}+|\h{0,9}\t\h*+)(?=[-+−–$£€]?[0-9])|(?<=\p{L})\t++(?=\w))");
  static const Pattern space(R"((?:(?!\n)[\p{Z}\p{Cc}]){1,1000})");
  const std::string visible = invisible.replace(page_end.replace(line_end.replace(composed(text), "\n"), "\n\n"), "");
  return space.replace(column.replace(visible, ", "), " ");
}

struct Line {
  explicit Line(std::string_view line) : text(line), length(to_code_points(line).size()) {
    static const Pattern lower(R"(["“‘(]?\p{Ll})");
    static const Pattern abbreviation(fmt(R"(\b(?:{}|\p{{Lu}})\.\z)", kTitlesPattern));
    static const Pattern open_end(
        fmt(R"((?:-|\b(?:{})\.?|\b(?:a|about|an|and|are|as|at|because|but|by|for|from|had|has|her|)"
            R"(his|if|in|into|is|my|of|on|or|our|said|than|that|the|their|to|was|were|when|which|with|your))\z)",
            kTitlesPattern));
    static const Pattern plain_word(R"((?<!\S)(?!(?:from|into|over|with)\b)\p{Ll}{4}|\p{Lo}{20})");
    static const Pattern any_lower(R"(\p{Ll})");
    static const Pattern inner_end(R"(\p{Ll}{3}\p{STerm}["”]? ["“]?\p{Lu}|(?![[:ascii:]])\p{STerm})");
    const std::string_view bare = without_closing_marks(text);
    const bool ends_in_colon = bare.ends_with(':') || bare.ends_with("：");
    starts_in_lower_case = lower.starts(text);
    ends_sentence = (is_sentence_mark(last_code_point(bare)) || ends_in_colon) && !abbreviation.occurs_in(bare);
    is_open = (is_clause_mark(last_code_point(text)) && !ends_in_colon) || open_end.occurs_in(text);
    is_title = !plain_word.occurs_in(text) && !is_open && !ends_sentence;
    is_in_capitals = !any_lower.occurs_in(text);
    holds_sentence_end = inner_end.occurs_in(text);
  }

  std::string_view text;
  size_t length;
  bool starts_in_lower_case;
  bool ends_sentence;
  bool is_open;  // It ends in a way that no heading or sentence does.
  bool is_title;
  bool is_in_capitals;
  bool holds_sentence_end;
};

// Lines with no blank one among them.
class Block {
 public:
  explicit Block(std::span<const Line> lines) : lines_(lines) {
    bool is_prose = false;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (lines[i].length <= kWidestWidth) width_ = std::max(width_, lines[i].length);
      const bool goes_on = i > 0 && lines[i].starts_in_lower_case && lines[i - 1].length >= kUsualWidth;
      // A list may have a line that introduces it.
      const bool has_sentence = lines[i].ends_sentence && !is_clause_mark(last_code_point(lines[i].text));
      is_prose |= goes_on || lines[i].is_open || has_sentence || lines[i].holds_sentence_end;
    }
    is_list_ = lines.size() > 2 && !is_prose;
    for (size_t i = 0; i + 1 < lines.size(); ++i)
      is_wrapped_ |= !lines[i].ends_sentence && !lines[i].is_title && is_full(i);
  }

  void add_to(std::vector<std::string>& paragraphs) const {
    bool in_sentence = false;
    paragraphs.emplace_back(lines_[0].text);
    for (size_t i = 0; i + 1 < lines_.size(); ++i) {
      const bool joined = goes_on(i, in_sentence);
      in_sentence = joined && !lines_[i].ends_sentence;
      (joined ? paragraphs.back().append(" ") : paragraphs.emplace_back()).append(lines_[i + 1].text);
    }
  }

 private:
  // The next line's first word would not have fitted, or hardly.
  bool is_full(size_t index) const {
    const std::string_view next = lines_[index + 1].text;
    const size_t wanted = lines_[index].length + 1 + to_code_points(next.substr(0, next.find(' '))).size();
    const size_t narrowest = lines_.size() > 2 ? kNarrowestWidth : kUsualWidth;
    return width_ >= narrowest && lines_[index].length <= kWidestWidth && wanted > width_ - (width_ / 8);
  }

  // `in_sentence` says that the line began in the middle of one.
  bool goes_on(size_t index, bool in_sentence) const {
    static const Pattern new_speaker(R"(["“‘«—–•]|\p{Lu}\w*+:|\[)");
    static const Pattern amount(R"(\p{N})");
    const Line& line = lines_[index];
    const Line& next = lines_[index + 1];
    if (is_list_ || next.text.starts_with("•")) return false;
    if (next.starts_in_lower_case || line.is_open) return true;
    if (line.length > kWidestWidth || (amount.starts(line.text) && amount.starts(next.text))) return false;
    if (!line.ends_sentence) {
      if (in_sentence || line.holds_sentence_end) return true;
      if (line.is_in_capitals && next.is_in_capitals) return is_full(index);
      return !line.is_title && (line.length >= kUsualWidth || is_full(index));
    }
    if (is_full(index) && (is_wrapped_ || line.length >= kUsualWidth)) return true;
    return is_wrapped_ && lines_.size() <= kLongestParagraph && !new_speaker.starts(next.text) && !next.is_title;
  }

  std::span<const Line> lines_;
  size_t width_ = 0;
  bool is_list_ = false;
  bool is_wrapped_ = false;
};

}  // namespace

std::vector<std::string> split_paragraphs(std::string_view text) {
  const std::string clean = cleaned(text) + '\n';
  std::vector<std::string> paragraphs;
  std::vector<Line> block;
  for (const std::string_view line : split(clean, '\n')) {
    if (!trim(line).empty()) {
      block.emplace_back(trim(line));
    } else if (!block.empty()) {
      Block(block).add_to(paragraphs);
      block.clear();
    }
  }
  return paragraphs;
}

}  // namespace voxport
