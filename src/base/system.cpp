#include "base/system.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/version.h"

namespace voxport {
namespace {

// Empty if the file cannot be read.
std::string first_line(const fs::path& file) {
  std::string line;
  std::ifstream stream(file);
  std::getline(stream, line);
  return line;
}

int cores_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &mask)) continue;
      const std::string siblings = first_line(fmt("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
      cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
    }
    // A small virtual machine's two threads of one core are still worth using.
    return std::max(static_cast<int>(cores.size()), std::min(CPU_COUNT(&mask), 2));
  }
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

std::optional<int> cores_in_cgroup_quota() {
  std::string limit = first_line("/sys/fs/cgroup/cpu.max");
  if (limit.empty()) {
    limit =
        first_line("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") + " " + first_line("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  }
  const std::vector<std::string_view> fields = split(limit, ' ');
  if (fields.size() != 2) return std::nullopt;
  const double quota = parse_number(fields[0]).value_or(0);
  const double period = parse_number(fields[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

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

int usable_cores() {
  const int cores = cores_in_affinity_mask();
  return std::max(1, std::min(cores, cores_in_cgroup_quota().value_or(cores)));
}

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
