#include "text/spoken/ssml.h"

#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "base/format.h"
#include "base/utf8.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/markdown.h"
#include "text/spoken/rule.h"
#include "text/unicode/characters.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// Also the limit of the services that most SSML is written for.
constexpr double kLongestPause = 10;
constexpr int kDeepestElement = 100;

double pause_of(const pugi::xml_node& element) {
  static const spoken::Table strengths("none=0,x-weak=0.1,weak=0.2,medium=0.4,strong=0.75,x-strong=1.2");
  const std::string_view time = trim(element.attribute("time").value());
  if (time.empty()) {
    const std::string_view strength = element.attribute("strength").value();
    return parse_number(strengths.said(strengths.has(strength) ? strength : "medium")).value_or(0);
  }
  const double seconds =
      parse_number(trim(time.substr(0, time.find_first_of("ms")))).value_or(-1) / (time.ends_with("ms") ? 1000 : 1);
  if (seconds >= 0 && seconds <= kLongestPause) return seconds;
  throw BrokenMarkup(fmt("the SSML has a break of '{}'; give a time such as 500ms or 2s, of {} s at most",
                         time.substr(0, 20), kLongestPause));
}

// A date in figures, in the order that no region mistakes.
std::string iso_date(std::string_view text, std::string_view format) {
  static const Pattern date(R"(\A([0-9]{1,4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,4})\z)");
  if (format != "dmy" && format != "mdy" && format != "ymd") return std::string(text);
  return date.replace(text, [&](const Match& match) {
    const auto part = [&](char letter) { return match[1 + format.find(letter)]; };
    return part('y').size() == 4 ? fmt("{}-{:0>2}-{:0>2}", part('y'), part('m'), part('d')) : spoken::unchanged(match);
  });
}

// Hyphens make "A" a letter, not an article.
std::string spelled(std::string_view text) {
  static const Pattern character(R"((\p{L})(?=(\p{L})?)|([\p{N}+@])|(?s:.))");
  return character.replace(composed(text), [](const Match& match) {
    if (!match[3].empty()) return fmt("{} ", match[3]);
    if (match[1].empty()) return std::string(", ");
    return to_utf8(std::u32string(1, to_upper(to_code_points(match[1]).front()))) + (match[2].empty() ? " " : "-");
  });
}

std::string said_as(const pugi::xml_node& element, bool english) {
  static const Pattern whole_number(R"([0-9]++\z)");
  const std::string_view kind = element.attribute("interpret-as").value();
  const std::string_view text = trim(element.child_value());
  if (kind == "characters" || kind == "spell-out" || kind == "verbatim" || kind == "digits" || kind == "telephone") {
    static const Pattern spare(R"(\A[, ]++|[, ]++\z| (?=,)|(?<=, )[, ]++)");
    return spare.replace(spelled(text), "");
  }
  if (!english) return std::string(text);
  const std::string_view format = element.attribute("format").value();
  if (!whole_number.starts(text)) return kind == "date" ? iso_date(text, format) : std::string(text);
  if (kind == "ordinal") return ordinal_words(text);
  if (kind == "date" && text.size() == 4) return year_words(text);
  return kind == "cardinal" || kind == "number" ? cardinal_words(text) : std::string(text);
}

class Reader {
 public:
  // A fragment is text with some elements in it, whose lines and Markdown still count.
  Reader(bool is_fragment, bool english) : is_fragment_(is_fragment), english_(english) {}

  Document read(const pugi::xml_node& root) {
    read_children(root, 0);
    end_passage(Passage::Gap::paragraph);
    document_.pause_after = next_.pause.value_or(0);
    return std::move(document_);
  }

 private:
  void read_children(const pugi::xml_node& parent, int depth) {
    if (depth > kDeepestElement) throw BrokenMarkup(fmt("the SSML is nested more than {} deep", kDeepestElement));
    for (const pugi::xml_node& node : parent.children()) {
      if (node.type() == pugi::node_element) {
        read_element(node, depth);
      } else {
        next_.text += node.value();
      }
    }
  }

  void read_element(const pugi::xml_node& element, int depth) {
    const std::string name = element.name();
    if (name == "break") {
      end_passage(Passage::Gap::sentence);
      next_.pause = std::min(next_.pause.value_or(0) + pause_of(element), kLongestPause);
      read_children(element, depth + 1);
    } else if (name == "p" || name == "s") {
      const Passage::Gap gap = name == "p" ? Passage::Gap::paragraph : Passage::Gap::sentence;
      end_passage(gap);
      read_children(element, depth + 1);
      end_passage(gap);
    } else if (name == "sub" && !element.attribute("alias").empty()) {
      next_.text += element.attribute("alias").value();
    } else if (name == "say-as" && element.first_child() == element.last_child() && !element.text().empty()) {
      next_.text += said_as(element, english_);
    } else if (name != "desc" && name != "meta" && name != "metadata") {
      constexpr size_t kMostNamed = 10;
      std::vector<std::string>& ignored = document_.ignored;
      const bool is_plain = name == "speak" || name == "mark" || name == "w" || name == "token";
      if (!is_plain && ignored.size() < kMostNamed && std::ranges::count(ignored, name) == 0) ignored.push_back(name);
      read_children(element, depth + 1);
    }
  }

  void end_passage(Passage::Gap gap) {
    static const Pattern line_end(R"(\h*+\n(\h*+\n)?\s*+|\s++)");
    std::string text = std::exchange(next_.text, {});
    text = is_fragment_ ? without_markdown(text)
                        : line_end.replace(text, [](const Match& match) { return match[1].empty() ? " " : "\n\n"; });
    bool is_empty = true;
    for (std::string& paragraph : split_paragraphs(text)) {
      next_.text = std::move(paragraph);
      document_.passages.push_back(std::exchange(next_, {}));
      is_empty = false;
    }
    if (!is_empty || gap == Passage::Gap::paragraph) next_.gap = gap;
  }

  bool is_fragment_;
  bool english_;
  Document document_;
  Passage next_;
};

}  // namespace

std::optional<Document> read_ssml(std::string_view text, bool english) {
  static const Pattern root(R"([\s\x{FEFF}]*+(?:<[?!][^>]*+>\s*+){0,20}<speak[\s>/])");
  // Not one that Markdown quotes as code.
  static const Pattern element(
      R"(`[^`]++`(*SKIP)(*FAIL)|<(?:speak>|break[^<>]{0,80}/>|emphasis[ >]|(?:say-as|prosody|phoneme|sub|voice) [\w:-]+=))");
  const bool is_fragment = !root.starts(text);
  if (is_fragment && !element.occurs_in(text)) return std::nullopt;
  pugi::xml_document xml;
  const pugi::xml_parse_result result =
      xml.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata | pugi::parse_fragment,
                      pugi::encoding_utf8);
  if (result) return Reader(is_fragment, english).read(xml);
  if (is_fragment) return std::nullopt;
  throw BrokenMarkup(fmt("the SSML is not well formed at line {}: {}; close every element, and write < as &lt;",
                         1 + std::ranges::count(text.substr(0, result.offset), '\n'),
                         ascii_lower(result.description())));
}

}  // namespace voxport
