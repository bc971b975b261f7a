// The words of an XHTML file, as in an EPUB.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <vector>

namespace voxport {

// Its references, such as "&nbsp;", are left for xml_text. Throws BrokenMarkup if it is not well formed.
pugi::xml_document parse_xml(std::string_view content);
// Valid UTF-8, with XML's references and HTML's replaced.
std::string xml_text(std::string_view raw);

// Without the prefix of a namespace.
std::string_view local_name(const char* name);
std::string xml_attribute(pugi::xml_node element, std::string_view name);
// The elements of that local name below `root`, in order.
std::vector<pugi::xml_node> elements_named(pugi::xml_node root, std::string_view name);

// A heading, a paragraph, an item, a row of a table or the like.
struct XhtmlBlock {
  std::string text;
  std::vector<std::string> ids;  // Of the elements that start in it, or just before it.
  bool is_heading = false;
};

// Leaves out what is not read aloud: the head, scripts, page numbers, marks of notes and ruby.
std::vector<XhtmlBlock> xhtml_blocks(pugi::xml_node root);

}  // namespace voxport
