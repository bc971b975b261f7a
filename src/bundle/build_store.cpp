#include "bundle/build_store.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <set>

#include "base/files/cache_entry.h"
#include "base/files/output.h"
#include "base/os/file_status.h"
#include "base/os/system.h"

namespace voxport {
namespace {

using Duration = fs::file_time_type::duration;

constexpr std::string_view kBuild = ".tuned";
constexpr std::string_view kLock = ".making";
// Its time of writing is that of the build's last use.
constexpr std::string_view kRecordName = ".build";
constexpr std::string_view kDiscardedName = ".discarded";

constexpr Duration kLongestIdle = std::chrono::days(30);
// A checkpoint that seems to be gone may only be out of this process's sight, as in another container.
constexpr Duration kLongestOrphaned = std::chrono::days(1);
constexpr size_t kMostReleases = 3;

struct Record {
  static std::optional<Record> read(const fs::path& folder) {
    const std::vector<std::string> texts = read_cache_entry(folder / kRecordName, 4);
    if (texts.empty()) return std::nullopt;
    return Record{texts[0], texts[1], texts[2], texts[3]};
  }
  void write(const fs::path& folder) const {
    write_cache_entry(folder / kRecordName, {program, slot, checkpoint.native(), fingerprint});
  }

  std::string program;
  std::string slot;
  fs::path checkpoint;
  std::string fingerprint;  // Of the build's own files.
};

fs::path store_folder() { return voxport_cache_folder() / "tuned-builds"; }

// Without the hidden ones.
std::set<fs::path> entries_of(const fs::path& folder, std::error_code& error) {
  std::set<fs::path> entries;
  for (const fs::path& entry : fs::directory_iterator(folder, error)) {
    if (!entry.filename().native().starts_with('.')) entries.insert(entry);
  }
  return entries;
}

// Builds and their makers' locks. Whatever else somebody keeps there is left alone.
std::set<fs::path> store_entries() {
  std::error_code absent;
  std::set<fs::path> entries = entries_of(store_folder(), absent);
  std::erase_if(entries,
                [](const fs::path& entry) { return entry.extension() != kBuild && entry.extension() != kLock; });
  return entries;
}

std::string fingerprint_of_build(const fs::path& folder, Monitor& monitor, Reread reread) {
  NamedFiles files;
  std::error_code error;
  for (const fs::path& file : entries_of(folder, error)) files.emplace(file.filename().string(), file);
  require(!error, "cannot read {}: {}", folder, error.message());
  return fingerprint_of(files, monitor, reread);
}

// Not if that cannot be told.
bool is_gone(const fs::path& path) {
  std::error_code error;
  return !fs::exists(path, error) && !error;
}

bool is_discarded(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / kDiscardedName, error);
}

Duration age_of(const fs::path& file) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(file, error);
  return error ? Duration() : fs::file_time_type::clock::now() - written;
}

// None if the build is being removed, or if this user may not read it.
std::optional<Descriptor> lock_for_use(const fs::path& folder) {
  const fs::path record = folder / kRecordName;
  std::error_code error;
  Descriptor lock = Descriptor::open(record, OpenMode::read, error);
  using enum std::errc;
  if (error == no_such_file_or_directory || error == not_a_directory || error == permission_denied) return std::nullopt;
  require(!error, "cannot open {}: {}", record, error.message());
  // Where there are no locks, nobody gets one to remove it either.
  if (lock.try_lock(LockKind::shared) == operation_would_block) return std::nullopt;
  if (is_gone(record)) return std::nullopt;
  return lock;
}

// Returns the bytes freed.
uint64_t remove_unless_in_use(const fs::path& folder) {
  const fs::path record = folder / kRecordName;
  std::error_code error;
  if (!is_gone(record)) {
    const Descriptor lock = Descriptor::open(record, OpenMode::update, error);
    if (!lock || lock.try_lock(LockKind::exclusive) || !fs::remove(record, error)) return 0;
  }
  uint64_t bytes = 0;
  for (const fs::path& file : entries_of(folder, error)) {
    if (const uintmax_t size = fs::file_size(file, error); !error) bytes += size;
  }
  fs::remove_all(folder, error);
  return bytes;
}

// A slot keeps one build for each of the releases that used it last. `coming` counts as the latest.
void remove_spare_builds(const BuildLabel& coming) {
  std::vector<std::pair<Duration, fs::path>> builds;
  for (const fs::path& entry : store_entries()) {
    if (std::error_code error; entry.extension() == kBuild) {
      builds.emplace_back(age_of(entry / kRecordName), entry);
    } else if (age_of(entry) > kLongestOrphaned) {
      fs::remove(entry, error);
    }
  }
  std::ranges::sort(builds);

  std::map<std::string, std::set<std::string>> releases;
  releases[coming.slot].insert(program_identity());
  const auto is_spare = [&](const fs::path& folder, Duration idle) {
    if (idle > kLongestIdle || is_discarded(folder) || is_gone(folder / kRecordName)) return true;
    const std::optional<Record> record = Record::read(folder);
    if (!record) return false;
    if (idle > kLongestOrphaned && is_gone(record->checkpoint)) return true;
    std::set<std::string>& kept = releases[record->slot];
    return kept.size() == kMostReleases || !kept.insert(record->program).second;
  };
  for (const auto& [idle, folder] : builds) {
    if (is_spare(folder, idle)) remove_unless_in_use(folder);
  }
}

// It only saves work: two processes that did make the same build would each get a folder. So its file need not stay.
class MakerLock {
 public:
  MakerLock(const BuildLabel& label, const Monitor& monitor)
      : file_(store_folder() / fmt("{}{}", label.key, kLock)),
        lock_(with_context("cannot use the cache (VOXPORT_CACHE can name another folder)",
                           [&] { return FileLock(file_, monitor); })) {}
  MakerLock(const MakerLock&) = delete;
  MakerLock& operator=(const MakerLock&) = delete;
  ~MakerLock() {
    std::error_code ignored;
    fs::remove(file_, ignored);
  }

 private:
  fs::path file_;
  FileLock lock_;
};

}  // namespace

std::optional<StoredBuild> StoredBuild::find(const BuildLabel& label, Monitor& monitor, Reread reread) {
  std::vector<fs::path> folders;
  const auto add_those_named = [&](const std::string& start) {
    std::ranges::copy_if(store_entries(), std::back_inserter(folders),
                         [&](const fs::path& folder) { return folder.filename().native().starts_with(start); });
  };
  add_those_named(fmt("{}-{}-", label.key, label.cpu));
  if (folders.empty() && !may_write(store_folder())) add_those_named(label.key + "-");
  for (const fs::path& folder : folders) {
    if (is_discarded(folder)) continue;
    std::optional<Descriptor> lock = lock_for_use(folder);
    if (!lock) continue;
    StoredBuild build(folder, std::move(*lock));
    const std::optional<Record> record = Record::read(folder);
    if (record && record->fingerprint == fingerprint_of_build(folder, monitor, reread)) {
      touch(build.lock_);
      return build;
    }
    monitor.note("The tuned build in the cache is damaged: its files are not as they were written.");
    std::move(build).discard();
  }
  return std::nullopt;
}

StoredBuild StoredBuild::make(const BuildLabel& label, const std::function<void(const fs::path& folder)>& write,
                              Monitor& monitor) {
  const MakerLock turn(label, monitor);
  if (std::optional<StoredBuild> found = find(label, monitor, Reread::if_changed)) return std::move(*found);
  remove_spare_builds(label);

  // A damaged one may still be in use under its own name.
  const fs::path folder = store_folder() / fmt("{}-{}-{:08x}{}", label.key, label.cpu, std::random_device()(), kBuild);
  StagedFolder staged(folder);
  write(staged.path());
  const Record record{program_identity(), label.slot, label.checkpoint,
                      fingerprint_of_build(staged.path(), monitor, Reread::if_changed)};
  record.write(staged.path());
  std::optional<Descriptor> lock = lock_for_use(staged.path());
  if (!lock) fail("cannot lock the tuned build in {}", staged.path());
  staged.commit();
  // Hashes are remembered by path, and the next start should read nothing.
  fingerprint_of_build(folder, monitor, Reread::if_changed);
  return {folder, std::move(*lock)};
}

bool StoredBuild::discard() && {
  std::error_code unmarked;
  Descriptor::open(folder_ / kDiscardedName, OpenMode::append, unmarked);
  lock_ = Descriptor();
  remove_unless_in_use(folder_);
  return !unmarked;
}

uint64_t remove_orphaned_builds(const fs::path& folder) {
  std::set<fs::path> builds;
  try {
    builds = store_entries();
  } catch (const Error&) {
    // Without a cache, there are no builds.
    return 0;
  }
  const std::string start = (fs::absolute(folder) / "").lexically_normal();
  uint64_t freed = 0;
  for (const fs::path& build : builds) {
    const std::optional<Record> record = Record::read(build);
    if (record && record->checkpoint.lexically_normal().native().starts_with(start) && is_gone(record->checkpoint))
      freed += remove_unless_in_use(build);
  }
  return freed;
}

}  // namespace voxport
