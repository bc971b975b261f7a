#include "base/os/installation.h"

#include <dlfcn.h>

namespace voxport {
namespace {

constexpr int kFoldersToSearch = 3;

fs::path find_own_binary() {
  static const char anchor = 0;
  Dl_info info{};
  const fs::path file = dladdr(&anchor, &info) != 0 ? info.dli_fname : "";
  // Linux names a program as it was typed, which may be no path at all.
  const bool is_program = file.extension() != ".so" && file.string().find(".so.") == std::string::npos;
  std::error_code unknown;
  return fs::canonical(is_program && fs::exists("/proc/self/exe", unknown) ? "/proc/self/exe" : file, unknown);
}

// Found on loading: the loader's name for a library may be relative, and its host may change folder.
const fs::path kOwnBinary = find_own_binary();

}  // namespace

std::optional<fs::path> installed_file(std::string_view name) {
  fs::path folder = kOwnBinary.parent_path();
  for (int i = 0; i < kFoldersToSearch && !folder.empty(); ++i, folder = folder.parent_path()) {
    std::error_code absent;
    if (!fs::is_directory(folder / "lib/voxport", absent)) continue;
    fs::path file = fs::canonical(folder / "lib/voxport" / name, absent);
    return absent ? std::nullopt : std::optional(std::move(file));
  }
  return std::nullopt;
}

}  // namespace voxport
