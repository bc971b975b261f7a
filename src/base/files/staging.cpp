#include "base/files/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <random>

#include "base/error.h"
#include "base/hash.h"

namespace voxport {
namespace {

constexpr std::string_view kPrefix = ".voxport-";
constexpr std::string_view kSuffix = ".partial";
// A shared file system may not show another machine's locks, and release 0.1.0 took none.
constexpr std::chrono::hours kPatienceWithOthers(24);

std::string prefix_of_this_machine() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt("{}{:.8}-", kPrefix, Hasher().add(host.data()).finish());
}

bool is_staging_name(std::string_view name) {
  return name.starts_with(kPrefix) && name.ends_with(kSuffix) &&
         name.find_first_not_of("0123456789abcdef-", kPrefix.size()) == name.size() - kSuffix.size();
}

}  // namespace

Staging make_staging(const fs::path& folder, fs::file_type type, std::string_view doing) {
  const bool is_folder = type == fs::file_type::directory;
  while (true) {
    const fs::path path = folder / fmt("{}{:08x}{}", prefix_of_this_machine(), std::random_device()(), kSuffix);
    if (is_folder && mkdir(path.c_str(), 0777) != 0) fail_with_errno(doing);
    Descriptor descriptor(open(path.c_str(), O_CLOEXEC | (is_folder ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL), 0666));
    // Until it is locked, another process may take it for abandoned.
    if (descriptor.get() < 0 && is_folder && errno == ENOENT) continue;
    if (descriptor.get() < 0) fail_with_errno(doing);
    // Where there are no locks, nobody gets the one that removing takes.
    while (flock(descriptor.get(), LOCK_EX) != 0 && errno == EINTR) continue;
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
    const Descriptor descriptor(open(entry->path().c_str(), O_CLOEXEC | O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    if (flock(descriptor.get(), LOCK_SH | LOCK_NB) == 0) fs::remove_all(entry->path(), ignored);
  }
}

}  // namespace voxport
