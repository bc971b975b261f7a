#include "checkpoint/fingerprint.h"

#include <xxhash.h>

#include <chrono>

#include "base/files/cache_entry.h"
#include "base/hash.h"
#include "base/os/file_status.h"
#include "base/os/system.h"
#include "base/profile.h"

namespace voxport {
namespace {

using Clock = std::chrono::system_clock;

// Hashing a smaller file takes no longer than looking its hash up.
constexpr int64_t kLeastRememberedBytes = 256 << 10;
constexpr int64_t kLeastShownBytes = 256 << 20;
constexpr size_t kBlockBytes = 256 << 10;

// What the file system says of a file without its being read.
struct Stamp {
  // Tools can restore the modification time (mtime), but not the change time (ctime).
  explicit Stamp(const FileStatus& status)
      : size(status.size),
        changed(status.changed),
        text(fmt("{} {} {}.{:09} {}.{:09}", status.inode, size, status.modified.seconds, status.modified.nanoseconds,
                 changed.seconds, changed.nanoseconds)) {}

  // Whether any later change must show in the stamp. A file system's clock ticks every few milliseconds, or, where it
  // has no fractions, every second or two.
  bool is_settled() const {
    using namespace std::chrono_literals;
    const auto time = std::chrono::seconds(changed.seconds) + std::chrono::nanoseconds(changed.nanoseconds);
    return Clock::now().time_since_epoch() - time > (changed.nanoseconds == 0 ? 2000ms : 20ms);
  }

  int64_t size;
  FileTime changed;
  std::string text;
};

// XXH3 keeps up with reading from memory, where SHA-256 would take seconds over a large model.
std::string read_hash(const Descriptor& descriptor, const fs::path& file, int64_t size, Monitor& monitor) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  std::vector<char> block(std::min<size_t>(kBlockBytes, size + 1));
  int64_t done = 0;
  const std::string doing = fmt("cannot read {}", file);
  while (const size_t count = descriptor.read(block, doing)) {
    monitor.throw_if_cancelled();
    XXH3_128bits_update(state.get(), block.data(), count);
    done += static_cast<int64_t>(count);
    if (size >= kLeastShownBytes)
      monitor.progress("fingerprinting", static_cast<double>(done), static_cast<double>(size), Monitor::Unit::bytes);
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return fmt("{:016x}{:016x}", hash.high64, hash.low64);
}

// A cache that is missing, full or read-only only costs reading the file again.
class RememberedHash {
 public:
  explicit RememberedHash(const fs::path& file) {
    try {
      file_ = fs::canonical(file);
      entry_ = voxport_cache_folder() / "hashes" / Hasher().add(file_.native()).finish().substr(0, 32);
    } catch (const std::runtime_error&) {
      entry_.clear();
    }
  }

  std::optional<std::string> find(const Stamp& stamp) const {
    const std::vector<std::string> texts = read_cache_entry(entry_, kTexts);
    return !texts.empty() && texts[1] == stamp.text ? std::optional(texts[2]) : std::nullopt;
  }

  void keep(const Stamp& stamp, const std::string& hash) const {
    if (entry_.empty()) return;
    try {
      write_cache_entry(entry_, {file_.native(), stamp.text, hash});
      forget_missing_files();
    } catch (const std::runtime_error&) {
      return;
    }
  }

 private:
  static constexpr size_t kTexts = 3;

  void forget_missing_files() const {
    for (const fs::path& entry : fs::directory_iterator(entry_.parent_path())) {
      const std::vector<std::string> texts = read_cache_entry(entry, kTexts);
      if (std::error_code error; !texts.empty() && !fs::exists(texts[0], error) && !error) fs::remove(entry, error);
    }
  }

  fs::path file_;
  fs::path entry_;
};

std::string hash_of(const fs::path& file, Monitor& monitor, Reread reread) {
  const Descriptor descriptor = Descriptor::open(file, OpenMode::read_nonblocking);
  const Stamp stamp(FileStatus::of(descriptor, fmt("cannot read {}", file)));
  if (stamp.size < kLeastRememberedBytes) return read_hash(descriptor, file, stamp.size, monitor);

  const RememberedHash remembered(file);
  const std::optional<std::string> known = remembered.find(stamp);
  if (known && reread == Reread::if_changed) return *known;
  const bool is_settled = stamp.is_settled();
  std::string hash = read_hash(descriptor, file, stamp.size, monitor);
  if (is_settled && hash != known) remembered.keep(stamp, hash);
  return hash;
}

}  // namespace

std::string fingerprint_of(const NamedFiles& files, Monitor& monitor, Reread reread) {
  const ProfiledStage stage("fingerprinting");
  Hasher hasher;
  for (const auto& [name, file] : files) hasher.add(fmt("{} {}\n", hash_of(file, monitor, reread), name));
  return hasher.finish();
}

}  // namespace voxport
