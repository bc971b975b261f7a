#include "text/spoken/xhtml.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/utf8.h"
#include "text/spoken/document.h"
#include "text/spoken/markdown.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(split(words, ' '), word) > 0; }

// Without recursion, as a file may nest without end. `enter` says whether to visit the children.
template <class Enter, class Leave>
void walk_xml(pugi::xml_node root, const Enter& enter, const Leave& leave) {
  for (pugi::xml_node node = root.first_child(); !node.empty();) {
    if (enter(node) && !node.first_child().empty()) {
      node = node.first_child();
      continue;
    }
    for (leave(node); node.next_sibling().empty(); leave(node)) {
      node = node.parent();
      if (node == root) return;
    }
    node = node.next_sibling();
  }
}

bool is_unspoken(pugi::xml_node element) {
  const std::string roles =
      xml_attribute(element, "type") + " " + replace_all(xml_attribute(element, "role"), "doc-", "");
  return is_among(local_name(element.name()), "head script style rt rp svg template") ||
         !element.attribute("hidden").empty() || is_among("noteref", roles) || is_among("backlink", roles) ||
         is_among("pagebreak", roles) || is_among("pagenum", xml_attribute(element, "class"));
}

constexpr std::string_view kHeadingTags = "h1 h2 h3 h4 h5 h6";
constexpr std::string_view kBlockTags =
    "address article aside blockquote body caption dd div dt figcaption figure footer header hr li p pre section tr";

}  // namespace

pugi::xml_document parse_xml(std::string_view content) {
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(content.data(), content.size(), pugi::parse_cdata | pugi::parse_ws_pcdata);
  if (!result)
    throw BrokenMarkup(
        fmt("it is not well-formed XML: {}, at byte {}", ascii_lower(result.description()), result.offset));
  return document;
}

std::string xml_text(std::string_view raw) {
  static const Pattern reference(R"(&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});)");
  constexpr size_t kMostKnown = 10'000;
  thread_local std::map<std::string, std::string, std::less<>> known;
  return reference.replace(repair_utf8(raw), [](const Match& match) {
    if (const auto found = known.find(match[0]); found != known.end()) return found->second;
    if (known.size() == kMostKnown) known.clear();
    return known[std::string(match[0])] = html_character(match[0]);
  });
}

std::string_view local_name(const char* name) {
  const std::string_view whole = name;
  return whole.substr(whole.find(':') + 1);
}

std::string xml_attribute(pugi::xml_node element, std::string_view name) {
  for (const pugi::xml_attribute attribute : element.attributes()) {
    if (local_name(attribute.name()) == name) return xml_text(attribute.value());
  }
  return {};
}

std::vector<pugi::xml_node> elements_named(pugi::xml_node root, std::string_view name) {
  std::vector<pugi::xml_node> found;
  const auto enter = [&](pugi::xml_node node) {
    if (node.type() == pugi::node_element && local_name(node.name()) == name) found.push_back(node);
    return true;
  };
  walk_xml(root, enter, [](pugi::xml_node) {});
  return found;
}

std::vector<XhtmlBlock> xhtml_blocks(pugi::xml_node root) {
  static const Pattern space(R"([ \t\r\n]++)");
  std::vector<XhtmlBlock> blocks;
  XhtmlBlock open;
  const auto close = [&](std::string_view tag) {
    if (!is_among(tag, kBlockTags) && !is_among(tag, kHeadingTags)) return;
    if (tag == "tr" && trim(open.text).ends_with(',')) open.text.resize(open.text.rfind(','));
    if (!trim(open.text).empty()) blocks.push_back(std::exchange(open, {}));
    open.text.clear();
    open.is_heading = false;
  };
  const auto enter = [&](pugi::xml_node node) {
    if (node.type() == pugi::node_pcdata) open.text += xml_text(space.replace(repair_utf8(node.value()), " "));
    if (node.type() == pugi::node_cdata) open.text += repair_utf8(node.value());
    if (node.type() != pugi::node_element) return false;
    const std::string_view tag = local_name(node.name());
    close(tag);
    open.is_heading |= is_among(tag, kHeadingTags);
    if (std::string id = xml_attribute(node, "id"); !id.empty()) open.ids.push_back(std::move(id));
    if (tag == "br") open.text += '\n';
    return !is_unspoken(node);
  };
  const auto leave = [&](pugi::xml_node node) {
    const std::string_view tag = local_name(node.name());
    if (tag == "td" || tag == "th") {
      open.text.erase(open.text.find_last_not_of(" \n") + 1);
      if (!open.text.empty()) open.text += open.text.ends_with(',') ? " " : ", ";
    }
    close(tag);
  };
  walk_xml(root, enter, leave);
  close("p");
  return blocks;
}

}  // namespace voxport
