#include "base/files/output.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/files/staging.h"
#include "base/os/file_status.h"
#include "base/os/polling.h"

namespace voxport {
namespace {

// Looking through a large folder for each file that is written there would take quadratic time.
void remove_abandoned_staging_once(const fs::path& folder) {
  constexpr size_t kMostRemembered = 10'000;
  thread_local std::set<fs::path> seen;
  if (seen.size() > kMostRemembered) seen.clear();
  if (seen.insert(folder).second) remove_abandoned_staging(folder);
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  require(!error, "cannot make the folder {}: {}", folder, error.message());
}

void move(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  require(!error, "cannot write {}: {}", to, error.message());
}

// The shell may have opened it to append, and goes on using it.
bool names_open_file(const fs::path& file) {
  return file == "/dev/stdout" || file == "/dev/stderr" || file.parent_path() == "/dev/fd" ||
         file.parent_path() == "/proc/self/fd";
}

}  // namespace

OutputFile::OutputFile(const fs::path& file, Descriptor descriptor)
    : doing_(fmt("cannot write {}", file)), descriptor_(std::move(descriptor)) {}

OutputFile::OutputFile(const fs::path& file, Mode mode)
    : OutputFile(file, Descriptor::open(file, mode == Mode::append ? OpenMode::append : OpenMode::replace)) {
  if (mode == Mode::append) size_ = flushed_ = FileStatus::of(descriptor_, doing_).size;
}

void OutputFile::write(std::string_view bytes) {
  finished_ = false;
  descriptor_.write(bytes, doing_);
  size_ += bytes.size();
  // Lets the disk work while the next bytes are made, which leaves `finish` little to wait for.
  if (size_ - flushed_ >= (32U << 20U)) descriptor_.start_writeback(std::exchange(flushed_, size_));
}

void OutputFile::overwrite(uint64_t offset, std::string_view bytes) {
  finished_ = false;
  descriptor_.write_at(offset, bytes, doing_);
}

void OutputFile::align(uint64_t alignment) { write(std::string((alignment - (size_ % alignment)) % alignment, '\0')); }

void OutputFile::finish() {
  // Even with nothing to write, a disk takes as long again.
  if (finished_) return;
  descriptor_.sync(doing_);
  finished_ = true;
}

StagedFile::StagedFile(const fs::path& destination) : destination_(fs::weakly_canonical(fs::absolute(destination))) {
  require(!fs::is_directory(destination_), "cannot write {}: it is a folder", destination);
  const fs::path folder = destination_.parent_path();
  make_folders(folder);
  remove_abandoned_staging_once(folder);
  Staging staging = make_staging(folder, fs::file_type::regular, fmt("cannot write {}", destination));
  staging_ = staging.path;
  output_.emplace(destination, std::move(staging.descriptor));
  // A private file stays private. Not every file system has permissions.
  std::error_code ignored;
  if (const fs::file_status old = fs::status(destination_, ignored); fs::exists(old)) {
    fs::permissions(staging_, old.permissions() & fs::perms::all, ignored);
  }
}

StagedFile::~StagedFile() {
  std::error_code ignored;
  fs::remove(staging_, ignored);
}

void StagedFile::commit() {
  output_->finish();
  move(staging_, destination_);
  output_.reset();
}

void write_file(const fs::path& file, std::string_view content) {
  if (fs::is_other(file)) return OutputFile(file).write(content);
  if (names_open_file(file)) return OutputFile(file, OutputFile::Mode::append).write(content);
  StagedFile staged(file);
  staged.output().write(content);
  staged.commit();
}

StagedFolder::StagedFolder(const fs::path& destination)
    : destination_(fs::weakly_canonical(fs::absolute(destination))) {
  if (!destination_.has_filename()) destination_ = destination_.parent_path();
  // The nearest folder that exists is on the destination's file system, so that committing only renames.
  fs::path nearest = destination_;
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  require(fs::is_directory(nearest), "cannot write into {}: {} is a file, not a folder", destination, nearest);
  remove_abandoned_staging(nearest);
  // That is where it was staged before it existed.
  if (nearest == destination_) remove_abandoned_staging_once(nearest.parent_path());
  Staging staging = make_staging(nearest, fs::file_type::directory, fmt("cannot write into {}", destination));
  staging_ = staging.path;
  in_use_ = std::move(staging.descriptor);
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void StagedFolder::commit(std::string_view last) {
  if (!fs::exists(destination_)) {
    make_folders(destination_.parent_path());
    move(staging_, destination_);
    in_use_ = Descriptor();
    return;
  }
  std::vector<fs::path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(staging_)) {
    const fs::path target = destination_ / entry.path().filename();
    require(entry.is_directory() || !fs::is_directory(target), "cannot write {}: it is a folder", target);
    names.push_back(entry.path().filename());
  }
  std::ranges::stable_partition(names, [&](const fs::path& name) { return name != last; });
  for (const fs::path& name : names) {
    // A folder cannot be renamed over another: the old one moves to where it will be removed.
    if (fs::is_directory(staging_ / name) && fs::exists(destination_ / name)) {
      move(destination_ / name, staging_ / (name.string() + ".replaced"));
    }
    move(staging_ / name, destination_ / name);
  }
}

FileLock::FileLock(const fs::path& file, const Monitor& monitor) {
  make_folders(file.parent_path());
  std::error_code error;
  descriptor_ = Descriptor::open(file, OpenMode::update_or_create, error);
  // Another user's file can be locked all the same, except on NFS.
  if (std::error_code ignored; error == std::errc::permission_denied && fs::exists(file, ignored)) {
    descriptor_ = Descriptor::open(file);
  }
  if (!descriptor_) fail("cannot write {}: {}", file, error.message());
  while ((error = descriptor_.try_lock(LockKind::exclusive)) == std::errc::operation_would_block) {
    monitor.throw_if_cancelled();
    std::this_thread::sleep_for(kCancelCheckInterval);
  }
  // Clusters' file systems often have no locks, and work is better done twice than never.
  require(!error || means_no_locks(error), "cannot lock {}: {}", file, error.message());
}

}  // namespace voxport
