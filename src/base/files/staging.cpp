#include "base/files/staging.h"

#include <chrono>
#include <random>
#include <tuple>

#include "base/error.h"
#include "base/hash.h"
#include "base/os/network.h"

namespace voxport {
namespace {

constexpr std::string_view kPrefix = ".voxport-";
constexpr std::string_view kSuffix = ".partial";
// A shared file system may not show another machine's locks, and release 0.1.0 took none.
constexpr std::chrono::hours kPatienceWithOthers(24);

std::string prefix_of_this_machine() { return fmt("{}{:.8}-", kPrefix, Hasher().add(machine_name()).finish()); }

bool is_staging_name(std::string_view name) {
  return name.starts_with(kPrefix) && name.ends_with(kSuffix) &&
         name.find_first_not_of("0123456789abcdef-", kPrefix.size()) == name.size() - kSuffix.size();
}

}  // namespace

Staging make_staging(const fs::path& folder, fs::file_type type, std::string_view doing) {
  const bool is_folder = type == fs::file_type::directory;
  while (true) {
    const fs::path path = folder / fmt("{}{:08x}{}", prefix_of_this_machine(), std::random_device()(), kSuffix);
    std::error_code error;
    if (is_folder && !fs::create_directory(path, error)) {
      require(!error, "{}: {}", doing, error.message());
      continue;
    }
    Descriptor descriptor = Descriptor::open(path, is_folder ? OpenMode::read : OpenMode::create_new, error);
    // Until it is locked, another process may take it for abandoned.
    if (is_folder && error == std::errc::no_such_file_or_directory) continue;
    require(!error, "{}: {}", doing, error.message());
    // Where there are no locks, nobody gets the one that removing takes.
    std::ignore = descriptor.lock(LockKind::exclusive);
    if (fs::exists(path)) return {path, std::move(descriptor)};
  }
}

void remove_abandoned_staging(const fs::path& folder) {
  const std::string own = prefix_of_this_machine();
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
    const std::string name = entry->path().filename().string();
    if (!is_staging_name(name)) continue;
    const bool is_recent = entry->last_write_time(ignored) > fs::file_time_type::clock::now() - kPatienceWithOthers;
    if (is_recent && !name.starts_with(own)) continue;
    const Descriptor descriptor = Descriptor::open(entry->path(), OpenMode::read_no_follow, ignored);
    if (descriptor && !descriptor.try_lock(LockKind::shared)) fs::remove_all(entry->path(), ignored);
  }
}

}  // namespace voxport
