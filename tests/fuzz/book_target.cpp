// An EPUB, from its files, so that changes reach what is inside the archive.
#include "checkpoint/archive/zip.h"
#include "fuzz/targets.h"
#include "text/spoken/epub.h"

namespace voxport::fuzz {
namespace {

std::map<std::string, Files> book_seeds() {
  const Files shared = {
      {"META-INF/container.xml", R"(<container><rootfiles><rootfile full-path="a/p.opf"/></rootfiles></container>)"},
      {"META-INF/encryption.xml", R"(<encryption><CipherReference URI="a/font.otf"/></encryption>)"},
      {"a/p.opf",
       R"(<package><metadata><dc:title>T &amp; U</dc:title><meta name="cover" content="c"/></metadata><manifest>)"
       R"(<item id="n" href="n.xhtml" properties="nav"/><item id="x" href="x" media-type="application/x-dtbncx+xml"/>)"
       R"(<item id="c" href="c.png"/><item id="t" href="../t%20t" media-type="application/xhtml+xml"/></manifest>)"
       R"(<spine><itemref idref="t"/></spine></package>)"},
      {"a/c.png", "picture"},
      {"t t",
       R"(<html><head><title>x</title></head><body><h1 id="one">One<br/>Two</h1><p>A&nbsp;b&#x2014;<![CDATA[c]]>)"
       R"(<a epub:type="noteref">1</a></p><table><tr><td>d</td><td>e</td></tr></table></body></html>)"}};
  std::map<std::string, Files> seeds = {{"epub3", shared}, {"epub2", shared}, {"plain", shared}};
  seeds["epub3"]["a/n.xhtml"] = R"(<nav epub:type="toc"><ol><li><a href="../t%20t#one">One</a><ol/></li></ol></nav>)";
  seeds["epub2"]["a/x"] =
      R"(<ncx><navMap><navPoint><navLabel><text>One</text></navLabel><content src="../t%20t"/></navPoint></navMap></ncx>)";
  return seeds;
}

void try_book(const fs::path& folder, const fs::path& /*scratch*/) {
  std::map<std::string, Bytes> entries;
  for (const auto& [name, content] : read_folder(folder)) entries.emplace(name, Bytes(content));
  read_epub(Bytes(zip_bytes(entries)), 1'000'000, Monitor());
}

}  // namespace

Target book_target() { return {"book", book_seeds, try_book}; }

}  // namespace voxport::fuzz
