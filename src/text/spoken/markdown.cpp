#include "text/spoken/markdown.h"

#include <cmark-gfm-extension_api.h>
#include <cmark-gfm.h>

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/ascii.h"
#include "base/error.h"
#include "text/unicode/pattern.h"

// The header that declares it includes another that is not installed.
extern "C" void cmark_gfm_core_extensions_ensure_registered();

namespace voxport {
namespace {

using Tree = std::unique_ptr<cmark_node, void (*)(cmark_node*)>;

Tree parse(std::string_view text) {
  // Extensions change the library's global tables while they parse.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, void (*)(cmark_parser*)> parser(
      cmark_parser_new(CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE), cmark_parser_free);
  for (const char* name : {"table", "strikethrough"}) {
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(name));
  }
  cmark_parser_feed(parser.get(), text.data(), text.size());
  return {cmark_parser_finish(parser.get()), cmark_node_free};
}

std::string_view view_of(const char* text) { return text == nullptr ? "" : text; }

bool is_address(std::string_view text) {
  static const Pattern address(R"([/#:]|\.\w|\A[A-Z_-]{4,}\z)");
  return text.empty() || address.occurs_in(text);
}

std::string without_front_matter(std::string_view text, MarkdownText& facts) {
  static const Pattern line_end(R"(\r\n?)");
  static const Pattern front_matter(R"(\A\x{FEFF}?---\h*\n(?=[a-z_-]+:)(?:(?:[\w-]+:|[ #-]).*\n|\n){1,200}?---\h*\n)");
  static const Pattern field(R"re((?m)^(title|author):\h*+(?|"(.*)"|'(.*)'|(.*?))\h*$)re");
  return front_matter.replace(line_end.replace(text, "\n"), [&](const Match& block) {
    field.for_each(block[0],
                   [&](const Match& match) { (match[1] == "title" ? facts.title : facts.author) = match[2]; });
    return std::string();
  });
}

// Removes the markup that the parser does not know, and escapes the words that it would drop.
std::string prepared(std::string_view text) {
  static const Pattern footnote(R"((?m)^\[\^[\w-]{1,40}\]:|\[\^[\w-]{1,40}\]|(?<=^> )\[!(?=[A-Z]+\])([A-Z]+)\])");
  static const Pattern definition(R"((?m)^([ >]{0,9})(\[[^\]\n]{1,999}\]:\s{0,9}(\S*)))");
  // The parser's own extension misses those in quotes.
  static const Pattern tick_box(R"((?m)^[ >]*+[-*+] \K\[[ xX]\] )");
  static const Pattern ornament(R"((?m)^ {0,3}~{3,}+(.*~)?\h*$)");
  std::string result = footnote.replace(text, [](const Match& match) { return std::string(match[1]); });
  result = tick_box.replace(result, "");
  result = ornament.replace(result, [](const Match& match) {
    return match[1].empty() ? std::string(match[0]) : fmt("\n{}\n", replace_all(match[1], "~", ""));
  });
  return definition.replace(result, [](const Match& match) {
    static const Pattern address(R"([/#]|\.\w|mailto:)");
    return address.occurs_in(match[3]) ? std::string(match[0]) : fmt("{}\\{}", match[1], match[2]);
  });
}

// Other things in angle brackets, such as "<your name>", are words.
std::string without_tags(std::string_view html) {
  static const Pattern tag(
      R"((?is)<!--.*?(?:-->|\z)|<!doctype[^>]*+>|<(script|style)\b.*?(?:</\1>|\z)|</?(?:)"
      R"((blockquote|body|br|break|center|d[dlt]|details|div|figcaption|figure|h[1-6r]|head|html|li|[ou]l|p|pre|section|)"
      R"(summary|table|tbody|thead|title|tr)|(t[dh])|a|abbr|b|cite|code|del|em|emphasis|font|i|img|ins|kbd|link|mark|meta|)"
      R"(picture|prosody|s|say-as|small|source|span|speak|strong|su[bp]|tt|u|video))"
      R"((?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)|open|controls)){0,30}\s*+/?>)");
  return tag.replace(html, [](const Match& match) {
    // A comment or a script that never ends hides nothing.
    if (!match[0].ends_with('>')) return std::string(match[0].substr(match[1].empty() ? 4 : 0));
    if (!match[2].empty()) return std::string("\n\n");
    return std::string(!match[3].empty() && match[0].starts_with("</") ? "\t" : "");
  });
}

class Writer {
 public:
  explicit Writer(std::string_view source) : lines_(split(source, '\n')) {}

  std::vector<MarkdownSection> write(cmark_node* root) {
    const std::unique_ptr<cmark_iter, void (*)(cmark_iter*)> walk(cmark_iter_new(root), cmark_iter_free);
    for (auto event = cmark_iter_next(walk.get()); event != CMARK_EVENT_DONE; event = cmark_iter_next(walk.get())) {
      cmark_node* node = cmark_iter_get_node(walk.get());
      event == CMARK_EVENT_ENTER ? enter(node) : leave(node);
    }
    sections_.back().text = std::move(text_);
    return std::move(sections_);
  }

 private:
  std::string_view source_of(cmark_node* node) const {
    const auto line = static_cast<size_t>(cmark_node_get_start_line(node) - 1);
    return line < lines_.size() ? lines_[line] : "";
  }

  void enter(cmark_node* node) {
    const std::string_view literal = view_of(cmark_node_get_literal(node));
    switch (cmark_node_get_type(node)) {
      case CMARK_NODE_TEXT:
      case CMARK_NODE_CODE:
        text_ += literal;
        break;
      case CMARK_NODE_SOFTBREAK:
      case CMARK_NODE_LINEBREAK:
        text_ += '\n';
        break;
      case CMARK_NODE_HTML_INLINE:
        text_ += without_tags(literal);
        break;
      case CMARK_NODE_HTML_BLOCK:
        add_block(without_tags(literal));
        break;
      // Indented prose is a block of code too.
      case CMARK_NODE_CODE_BLOCK:
        add_block(words_after_fence(node));
        add_block(literal);
        break;
      case CMARK_NODE_HEADING:
        if (cmark_node_get_type(cmark_node_parent(node)) != CMARK_NODE_DOCUMENT) break;
        sections_.back().text = std::exchange(text_, {});
        sections_.push_back({.level = cmark_node_get_heading_level(node)});
        break;
      case CMARK_NODE_ITEM:
        add_number(node);
        break;
      case CMARK_NODE_EMPH:
      case CMARK_NODE_STRONG:
        if (is_product(node)) text_ += stars_of(node);
        break;
      default:
        break;
    }
  }

  void leave(cmark_node* node) {
    const std::string_view kind = view_of(cmark_node_get_type_string(node));
    if (kind == "emph" || kind == "strong") {
      if (is_product(node)) text_ += stars_of(node);
    } else if (kind == "link") {
      const std::string_view target = view_of(cmark_node_get_url(node));
      if (!is_address(target)) text_ += fmt(" ({})", target);
    } else if (kind == "table_cell") {
      if (!text_.ends_with(", ") && !text_.ends_with('\n') && !text_.empty()) text_ += ", ";
    } else if (kind == "table_row" || kind == "table_header") {
      add_spare_cells(node);
      if (text_.ends_with(", ")) text_.resize(text_.size() - 2);
      text_ += "\n\n";
    } else if (kind == "paragraph" || kind == "heading" || kind == "item") {
      if (kind == "heading" && sections_.back().level > 0 && sections_.back().heading.empty())
        sections_.back().heading = text_;
      text_ += "\n\n";
    }
  }

  void add_block(std::string_view literal) { text_.append(literal).append("\n\n"); }

  // One word there names a language, and "title=" or braces are options.
  static std::string_view words_after_fence(cmark_node* block) {
    const std::string_view info = view_of(cmark_node_get_fence_info(block));
    const bool is_all = view_of(cmark_node_get_literal(block)).empty();
    return is_all || (info.find(' ') != info.npos && info.find_first_of("={") == info.npos) ? info : "";
  }

  // As it is written, since a text may skip some; but a list that repeats "1." counts.
  void add_number(cmark_node* item) {
    static const Pattern marker(R"(\A[^0-9]*+([0-9]{1,9})[.)])");
    if (cmark_node_get_list_type(cmark_node_parent(item)) != CMARK_ORDERED_LIST) return;
    int64_t number = 0;
    marker.for_each(source_of(item), [&](const Match& match) { number = parse_integer(match[1]).value_or(0); });
    int64_t& last = last_numbers_[cmark_node_parent(item)];
    last = number == 1 && cmark_node_previous(item) != nullptr && last_was_one_ ? last + 1 : number;
    last_was_one_ = number == 1;
    text_ += fmt("{}. ", last);
  }

  // The parser drops those that the header has no column for.
  void add_spare_cells(cmark_node* row) {
    static const Pattern cell(R"((?:\A\s*+\|)?((?:[^|\\]++|\\.?)*+)(?:\||\z))");
    cmark_node* column = cmark_node_first_child(row);
    if (cmark_node_previous(row) == nullptr ||
        cmark_node_get_type(cmark_node_parent(cmark_node_parent(row))) != CMARK_NODE_DOCUMENT)
      return;
    cell.for_each(source_of(row), [&](const Match& match) {
      if (column != nullptr) {
        column = cmark_node_next(column);
      } else if (!trim(match[1]).empty()) {
        text_ += fmt("{}, ", trim(match[1]));
      }
    });
  }

  // An asterisk between two letters or digits is a multiplication sign.
  static bool is_product(cmark_node* node) {
    const auto is_operand = [&](char edge) {
      return is_ascii_letter(edge) ? cmark_node_get_type(node) == CMARK_NODE_EMPH : is_ascii_letter_or_digit(edge);
    };
    const std::string_view before = view_of(cmark_node_get_literal(cmark_node_previous(node)));
    const std::string_view after = view_of(cmark_node_get_literal(cmark_node_next(node)));
    return !before.empty() && !after.empty() && is_operand(before.back()) && is_operand(after.front());
  }

  static std::string_view stars_of(cmark_node* node) {
    return cmark_node_get_type(node) == CMARK_NODE_EMPH ? "*" : "**";
  }

  std::vector<std::string_view> lines_;
  std::map<cmark_node*, int64_t> last_numbers_;
  bool last_was_one_ = false;
  std::vector<MarkdownSection> sections_{1};
  std::string text_;  // Of the last of those.
};

}  // namespace

MarkdownText read_markdown(std::string_view text) {
  // What a piece of a longer text leaves open, as in "**Note: one".
  static const Pattern unpaired(R"((?<![\w*])\*{1,3}(?=\p{L})|(?<=[\p{L}.,:!?])\*{1,3}(?![\w*(]))");
  MarkdownText result;
  const std::string source = prepared(without_front_matter(text, result));
  result.sections = Writer(source).write(parse(source).get());
  for (MarkdownSection& section : result.sections) section.text = unpaired.replace(section.text, "");
  return result;
}

std::string without_markdown(std::string_view text) {
  std::string plain;
  for (const MarkdownSection& section : read_markdown(text).sections) plain += section.text;
  return plain;
}

std::string html_character(std::string_view reference) {
  // Between letters, since a paragraph loses the space at its ends.
  const std::string source = fmt("a{}a", reference);
  const std::string text = Writer(source).write(parse(source).get()).at(0).text;
  return text.substr(1, text.rfind('a') - 1);
}

}  // namespace voxport
