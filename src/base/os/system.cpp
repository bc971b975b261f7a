#include "base/os/system.h"

#include <dlfcn.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <cstdlib>

#include "base/error.h"
#include "base/os/cores.h"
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

bool request_amx() {
#if defined(__linux__) && defined(__x86_64__)
  // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which headers before Linux 5.16 lack.
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

extern const char kSourceDigest[];  // From cmake/SourceDigest.cmake.

std::string program_identity() { return fmt("{} {}", version(), static_cast<const char*>(kSourceDigest)); }

void* load_symbol(const std::string& library, const char* symbol) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = handle == nullptr ? nullptr : dlsym(handle, symbol);
  if (address == nullptr) fail("{}", dlerror());
  return address;
}

}  // namespace voxport
