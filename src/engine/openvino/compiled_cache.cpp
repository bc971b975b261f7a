#include "engine/openvino/compiled_cache.h"

#include "base/bytes.h"
#include "base/files/output.h"
#include "base/hash.h"
#include "base/os/system.h"

namespace voxport::openvino {
namespace {

// Written once the folder is complete: the graph's path, then the state of its files.
constexpr const char* kStampName = "source.txt";

std::string stamp_for(const fs::path& file) {
  std::string stamp = fmt("{}\n{}", file, program_identity());
  for (const fs::path& part : {file, fs::path(file).replace_extension(".bin"), fs::path(file.string() + ".data")}) {
    if (!fs::exists(part)) continue;
    stamp +=
        fmt(" {} {}", fs::file_size(part), static_cast<int64_t>(fs::last_write_time(part).time_since_epoch().count()));
  }
  return stamp;
}

// Empty if there is none, or if another process has just removed it.
std::string read_stamp(const fs::path& folder) {
  try {
    return std::string(Bytes::map(folder / kStampName).view());
  } catch (const Error&) {
    return {};
  }
}

bool is_orphan(const fs::path& folder) {
  const std::string stamp = read_stamp(folder);
  std::error_code ignored;
  return !stamp.empty() && !fs::exists(stamp.substr(0, stamp.rfind('\n')), ignored);
}

// An entry is as large as its model, so those of models that are gone do not stay. A model may come back under the same
// name at any moment, so an entry that is locked is left.
void remove_orphans(const fs::path& cache) {
  struct NoWaiting : Monitor {
    bool cancelled() const override { return true; }
  };
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache, ignored)) {
    if (!is_orphan(entry.path())) continue;
    const fs::path lock_file = entry.path().string() + ".lock";
    std::optional<FileLock> lock;
    try {
      lock.emplace(lock_file, NoWaiting());
    } catch (const Error&) {
      continue;
    }
    if (!is_orphan(entry.path())) continue;
    fs::remove_all(entry.path(), ignored);
    fs::remove(lock_file, ignored);
  }
}

}  // namespace

void with_compiled_cache(const fs::path& file, std::string_view settings,
                         const std::function<void(const fs::path& folder)>& compile) {
  const fs::path source = fs::absolute(file).lexically_normal();
  const std::string stamp = stamp_for(source);
  fs::path folder;
  std::optional<FileLock> lock;
  try {
    folder = voxport_cache_folder() / "compiled" / Hasher().add(source.string()).add(settings).finish().substr(0, 16);
    lock.emplace(folder.string() + ".lock", Monitor());
  } catch (const std::exception&) {
    return compile({});
  }
  if (read_stamp(folder) == stamp) return compile(folder);

  remove_orphans(folder.parent_path());
  fs::remove_all(folder);
  compile(folder);
  write_file(folder / kStampName, stamp);
}

}  // namespace voxport::openvino
