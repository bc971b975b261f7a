#include "fuzz/files.h"

#include <algorithm>
#include <fstream>

#include "base/bytes.h"

namespace voxport::fuzz {
namespace {

constexpr std::string_view kMark = "\n==file== ";
constexpr size_t kMaxFiles = 20;

bool is_plain(std::string_view name) {
  const auto is_step = [](std::string_view part) { return !part.empty() && part != "." && part != ".."; };
  return !name.empty() && name.size() < 200 && name.find('\0') == std::string_view::npos &&
         std::ranges::all_of(split(name, '/'), is_step);
}

}  // namespace

std::string pack(const Files& files) {
  std::string input;
  for (const auto& [name, content] : files) input.append(kMark).append(name).append("\n").append(content);
  return input;
}

Files unpack(std::string_view input) {
  Files files;
  for (size_t at = input.find(kMark); at != std::string_view::npos && files.size() < kMaxFiles;) {
    const size_t start = at + kMark.size();
    at = input.find(kMark, start);
    const std::string_view entry = input.substr(start, at - start);
    const size_t line = entry.find('\n');
    if (line != std::string_view::npos && is_plain(entry.substr(0, line))) {
      files.emplace(entry.substr(0, line), entry.substr(line + 1));
    }
  }
  return files;
}

Files read_folder(const fs::path& folder) {
  Files files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder).string()] = Bytes::map(entry).view();
  }
  return files;
}

void write_folder(const fs::path& folder, const Files& files) {
  std::error_code ignored;
  fs::create_directories(folder);
  for (const auto& [name, content] : files) {
    if (name.find('/') != std::string::npos) fs::create_directories((folder / name).parent_path(), ignored);
    std::ofstream(folder / name, std::ios::binary) << content;
  }
}

}  // namespace voxport::fuzz
