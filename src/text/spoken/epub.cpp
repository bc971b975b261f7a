#include "text/spoken/epub.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "checkpoint/archive/zip.h"
#include "text/spoken/xhtml.h"
#include "text/unicode/pattern.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

constexpr uint64_t kMostCoverBytes = 30'000'000;

// A file of the archive, and the id of an element in it if there is one.
using BookPlace = std::pair<std::string, std::string>;

BookPlace resolve_link(const std::string& from, std::string_view link) {
  static const Pattern escape("%([0-9a-fA-F]{2})");
  const auto decoded = [](std::string_view text) {
    return escape.replace(text, [](const Match& match) {
      uint8_t byte = 0;
      std::from_chars(match[1].begin(), match[1].end(), byte, 16);
      return std::string(1, static_cast<char>(byte));
    });
  };
  const size_t mark = std::min(link.find('#'), link.size());
  const fs::path file = mark == 0 ? fs::path(from) : fs::path(from).parent_path() / decoded(link.substr(0, mark));
  return {file.lexically_normal().relative_path().string(), decoded(link.substr(std::min(mark + 1, link.size())))};
}

std::string words_in(pugi::xml_node element) {
  std::string text;
  for (const XhtmlBlock& block : xhtml_blocks(element)) text += block.text + " ";
  return as_title(text);
}

std::vector<pugi::xml_node> children_named(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    if (local_name(child.name()) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node child_named(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node child) { return local_name(child.name()) == name; });
}

class EpubReader {
 public:
  EpubReader(const Bytes& file, uint64_t max_bytes, const Monitor& monitor)
      : entries_(index_zip(file)), max_bytes_(max_bytes), monitor_(monitor) {}

  Document read() {
    require(entries_.contains(kContainer), "it is a zip archive, but no EPUB: it has no {}", kContainer);
    if (entries_.contains(kEncryption)) {
      const pugi::xml_document listed = xml(kEncryption);
      for (const pugi::xml_node each : elements_named(listed, "CipherReference"))
        encrypted_.insert(resolve_link("", xml_attribute(each, "URI")).first);
    }
    const pugi::xml_document container = xml(kContainer);
    const std::vector<pugi::xml_node> roots = elements_named(container, "rootfile");
    require(!roots.empty(), "{} names no package", kContainer);
    const std::string path = resolve_link("", xml_attribute(roots[0], "full-path")).first;
    const pugi::xml_document package = xml(path);
    read_manifest(package, path);
    read_facts(package);
    read_contents();
    for (const pugi::xml_node entry : elements_named(package, "itemref")) {
      const auto item = items_.find(xml_attribute(entry, "idref"));
      require(item != items_.end(), "its reading order has '{}', which its manifest lacks",
              xml_attribute(entry, "idref"));
      if (xml_attribute(entry, "linear") != "no" && !item->second.is("nav") &&
          item->second.type.find("html") != std::string::npos)
        add_file(item->second.file);
    }
    require(!document_.passages.empty(), "the book has no text; if its pages are pictures, they need OCR first");
    return std::move(document_);
  }

 private:
  static constexpr const char* kContainer = "META-INF/container.xml";
  static constexpr const char* kEncryption = "META-INF/encryption.xml";

  struct Item {
    bool is(std::string_view property) const { return std::ranges::count(split(properties, ' '), property) > 0; }

    std::string file;
    std::string type;
    std::string properties;
  };

  pugi::xml_document xml(const std::string& name) {
    monitor_.throw_if_cancelled();
    // Fonts may be encrypted in a book that is not.
    require(!encrypted_.contains(name), "the book is encrypted (DRM), so only its seller's apps can read it");
    const auto entry = entries_.find(name);
    require(entry != entries_.end(), "the book lacks its file {}", as_title(name));
    require(entry->second.size <= max_bytes_ - bytes_read_, "the book's text unpacks to more than the limit of {}",
            format_bytes(max_bytes_));
    bytes_read_ += entry->second.size;
    return with_context(as_title(name), [&] { return parse_xml(entry->second.read().view()); });
  }

  void read_manifest(pugi::xml_node package, const std::string& path) {
    for (const pugi::xml_node item : elements_named(package, "item")) {
      items_[xml_attribute(item, "id")] = {resolve_link(path, xml_attribute(item, "href")).first,
                                           xml_attribute(item, "media-type"), xml_attribute(item, "properties")};
    }
  }

  void read_facts(pugi::xml_node package) {
    const auto first = [&](std::string_view name) {
      const std::vector<pugi::xml_node> found = elements_named(package, name);
      return found.empty() ? std::string() : words_in(found[0]);
    };
    document_.book = {.title = first("title"), .author = first("creator"), .language = first("language")};
    std::string cover_id;
    for (const pugi::xml_node meta : elements_named(package, "meta")) {
      if (xml_attribute(meta, "name") == "cover") cover_id = xml_attribute(meta, "content");
    }
    for (const auto& [id, item] : items_) {
      const auto entry = entries_.find(item.file);
      if ((!item.is("cover-image") && id != cover_id) || entry == entries_.end() ||
          entry->second.size > kMostCoverBytes)
        continue;
      document_.book.cover = entry->second.read().view();
      break;
    }
  }

  // From EPUB 3's navigation document, or else from EPUB 2's NCX.
  void read_contents() {
    for (const auto& [id, item] : items_) {
      if (!item.is("nav") || !titles_.empty() || !entries_.contains(item.file)) continue;
      const pugi::xml_document page = xml(item.file);
      for (const pugi::xml_node nav : elements_named(page, "nav")) {
        if (xml_attribute(nav, "type") == "toc") add_links(item.file, nav, /*levels=*/2);
      }
    }
    for (const auto& [id, item] : items_) {
      if (item.type != "application/x-dtbncx+xml" || !titles_.empty() || !entries_.contains(item.file)) continue;
      const pugi::xml_document ncx = xml(item.file);
      add_points(item.file, child_named(ncx.document_element(), "navMap"), /*levels=*/2);
    }
  }

  // A part and its first chapter may start at one place, which then has the chapter's title.
  void add_title(const std::string& from, std::string_view link, std::string title) {
    if (!link.empty() && !title.empty()) titles_[resolve_link(from, link)] = std::move(title);
  }

  void add_links(const std::string& from, pugi::xml_node parent, int levels) {
    for (const pugi::xml_node entry : children_named(child_named(parent, "ol"), "li")) {
      const pugi::xml_node link = child_named(entry, "a");
      add_title(from, xml_attribute(link, "href"), words_in(link));
      if (levels > 1) add_links(from, entry, levels - 1);
    }
  }

  void add_points(const std::string& from, pugi::xml_node parent, int levels) {
    for (const pugi::xml_node point : children_named(parent, "navPoint")) {
      add_title(from, xml_attribute(child_named(point, "content"), "src"), words_in(child_named(point, "navLabel")));
      if (levels > 1) add_points(from, point, levels - 1);
    }
  }

  void add_file(const std::string& name) {
    const std::vector<XhtmlBlock> blocks = xhtml_blocks(xml(name));
    const auto start_at = [&](const std::string& id) {
      if (const auto found = titles_.find({name, id}); found != titles_.end()) next_chapter_ = found->second;
    };
    start_at("");
    if (titles_.empty() && !blocks.empty())
      next_chapter_ = blocks[0].is_heading ? as_title(blocks[0].text) : fmt("{}", chapters_ + 1);
    for (const XhtmlBlock& block : blocks) {
      std::ranges::for_each(block.ids, start_at);
      for (std::string& paragraph : split_paragraphs(block.text)) {
        Passage passage{.text = std::move(paragraph), .chapter = std::exchange(next_chapter_, {})};
        if (!passage.chapter.empty()) ++chapters_;
        if (!passage.chapter.empty() && !document_.passages.empty()) passage.pause = kPauseBeforeChapter;
        document_.passages.push_back(std::move(passage));
      }
    }
  }

  ZipEntries entries_;
  uint64_t max_bytes_;
  const Monitor& monitor_;
  uint64_t bytes_read_ = 0;
  std::set<std::string> encrypted_;
  std::map<std::string, Item> items_;
  std::map<BookPlace, std::string> titles_;
  std::string next_chapter_;
  int chapters_ = 0;
  Document document_;
};

}  // namespace

Document read_epub(const Bytes& file, uint64_t max_bytes, const Monitor& monitor) {
  require(is_zip(file), "it is no EPUB, which is a zip archive");
  return EpubReader(file, max_bytes, monitor).read();
}

}  // namespace voxport
