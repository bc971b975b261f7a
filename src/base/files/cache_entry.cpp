#include "base/files/cache_entry.h"

#include "base/bytes.h"
#include "base/files/output.h"

namespace voxport {
namespace {

// Other releases may share the cache, and each passes over the entries of a version that it does not know.
constexpr std::string_view kVersion = "1";

}  // namespace

std::vector<std::string> read_cache_entry(const fs::path& file, size_t count) {
  try {
    const Bytes content = Bytes::map(file);
    const std::vector<std::string_view> fields = split(content.view(), '\0');
    // The last text has its end too, so one that was cut short shows.
    if (fields.size() != count + 2 || fields.front() != kVersion) return {};
    return {fields.begin() + 1, fields.end() - 1};
  } catch (const Error&) {
    return {};
  }
}

void write_cache_entry(const fs::path& file, const std::vector<std::string>& texts) {
  std::string content = std::string(kVersion) + '\0';
  for (const std::string& text : texts) content += text + '\0';
  write_file(file, content);
}

}  // namespace voxport
