// The folders in which voxport's cache keeps tuned builds. Processes and releases may share them, so each release must
// keep to this: a build is a folder tuned-builds/*.tuned that has a record; whoever uses it holds a shared lock on the
// record; and it is removed only under an exclusive one, the record first.
#pragma once

#include <functional>
#include <optional>

#include "base/os/descriptor.h"
#include "checkpoint/fingerprint.h"

namespace voxport {

struct BuildLabel {
  // Differs between any two builds whose content may. Their folders' names start with it.
  std::string key;
  // The same for builds that succeed one another, as those of a checkpoint that is edited or of a later release.
  std::string slot;
  fs::path checkpoint;
  // The kind of CPU that it is fastest on. It runs on any, so one for another serves where none can be made.
  std::string cpu;
};

// A build whose files are as they were written. Nobody removes it while this lives.
class StoredBuild {
 public:
  // Works in a read-only cache. One that is damaged is discarded, with a note.
  static std::optional<StoredBuild> find(const BuildLabel& label, Monitor& monitor, Reread reread);
  // Has `write` fill a folder, unless another process, for which it waits, makes the build first.
  static StoredBuild make(const BuildLabel& label, const std::function<void(const fs::path& folder)>& write,
                          Monitor& monitor);

  const fs::path& folder() const { return folder_; }
  // It is never found again, and goes as soon as nobody uses it. False if the cache is read-only.
  bool discard() &&;

 private:
  StoredBuild(fs::path folder, Descriptor lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  fs::path folder_;
  Descriptor lock_;
};

// Removes the builds of the checkpoints that are gone from below `folder`, unless they are in use. Returns the bytes
// freed.
uint64_t remove_orphaned_builds(const fs::path& folder);

}  // namespace voxport
