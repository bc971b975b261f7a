#include "checkpoint/archive/failed_download.h"

#include "base/error.h"

namespace voxport {

void refuse_lfs_pointer(const Bytes& file) {
  require(!start_as_text(file).starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder");
}

void refuse_web_page(const Bytes& file) {
  const std::string start = ascii_lower(start_as_text(file));
  for (const std::string_view opening : {"<!doctype", "<html", "<head", "<?xml"}) {
    require(!start.starts_with(opening),
            "it is a web page (HTML), as a failed download leaves; check the address and your access, and download it "
            "again");
  }
}

Bytes map_model_file(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  with_context(file.string(), [&] { refuse_lfs_pointer(bytes); });
  return bytes;
}

std::string_view start_as_text(const Bytes& file) {
  const std::string_view start = file.view().substr(0, 200);
  return trim(start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

}  // namespace voxport
