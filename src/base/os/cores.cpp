#include "base/os/cores.h"

#include <sched.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <thread>

namespace voxport {
namespace {

// Empty if the file cannot be read.
std::string first_line(const fs::path& file) {
  std::string line;
  std::ifstream stream(file);
  std::getline(stream, line);
  return line;
}

// Of one group, in version 2 or 1.
std::optional<int> cores_in_quota(const fs::path& group) {
  std::string limit = first_line(group / "cpu.max");
  if (limit.empty()) limit = first_line(group / "cpu.cfs_quota_us") + " " + first_line(group / "cpu.cfs_period_us");
  const std::vector<std::string_view> fields = split(limit, ' ');
  if (fields.size() != 2) return std::nullopt;
  const double quota = parse_number(fields[0]).value_or(0);
  const double period = parse_number(fields[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

}  // namespace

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
#elif defined(__APPLE__)
  int cores = 0;
  size_t size = sizeof cores;
  if (sysctlbyname("hw.physicalcpu", &cores, &size, nullptr, 0) == 0) return cores;
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int cores_within_quota(int cores, const fs::path& root) {
  // Lines such as "0::/system.slice/voxport.service" and, in version 1, "4:cpu,cpuacct:/docker/1f".
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    // Every group on the way down limits us. In a container only the first exists, and it is our own.
    fs::path group = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (const fs::path& part : fs::path(line.substr(fields[2].data() - line.data()))) {
      group /= part.relative_path();
      cores = std::min(cores, cores_in_quota(group).value_or(cores));
    }
  }
  return std::max(1, cores);
}

}  // namespace voxport
