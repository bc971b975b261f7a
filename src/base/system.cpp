#include "base/system.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/cores.h"
#include "base/error.h"
#include "base/version.h"

namespace voxport {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_environment_default(const char* name, const char* value) { setenv(name, value, /*replace=*/0); }

fs::path user_cache_folder() {
  if (const auto folder = environment("XDG_CACHE_HOME")) return *folder;
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache";
  fail("cannot find a cache folder: set HOME or XDG_CACHE_HOME");
}

fs::path voxport_cache_folder() {
  if (const auto folder = environment("VOXPORT_CACHE")) return *folder;
  return user_cache_folder() / "voxport";
}

int usable_cores() { return cores_within_quota(cores_in_affinity_mask(), "/"); }

std::string program_identity() {
  static const char anchor = 0;
  Dl_info info{};
  const fs::path file = dladdr(&anchor, &info) != 0 ? info.dli_fname : "";
  // Linux names a program as it was typed, which may be no path at all.
  const bool is_program = file.extension() != ".so" && file.string().find(".so.") == std::string::npos;
  const fs::path found = is_program && fs::exists("/proc/self/exe") ? "/proc/self/exe" : file;
  std::error_code ignored;
  return fmt("{} {} {}", version(), fs::file_size(found, ignored),
             static_cast<int64_t>(fs::last_write_time(found, ignored).time_since_epoch().count()));
}

void* load_symbol(const std::string& library, const char* symbol) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = handle == nullptr ? nullptr : dlsym(handle, symbol);
  if (address == nullptr) fail("{}", dlerror());
  return address;
}

}  // namespace voxport
