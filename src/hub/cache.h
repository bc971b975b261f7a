// Hugging Face's cache folder, which this program shares with huggingface_hub:
//   models--OWNER--NAME/blobs/HASH              the content
//                       snapshots/COMMIT/PATH   a link to it
//                       refs/REVISION           a commit
//                       trees/COMMIT.json       the files of that commit
//   .locks/models--OWNER--NAME/HASH.lock
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/format.h"
#include "hub/listing.h"
#include "hub/names.h"

namespace voxport {

class CachedRepository {
 public:
  CachedRepository(const fs::path& cache, const std::string& id);

  const fs::path& folder() const { return folder_; }
  fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  fs::path blob(const HubFile& file) const { return folder_ / "blobs" / file.etag(); }
  fs::path lock(const HubFile& file) const;

  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_revision(const std::string& revision, const std::string& commit) const;

  // What the hub has at that commit, if it was ever asked.
  std::optional<Listing> listing(const std::string& commit) const;
  void set_listing(const std::string& commit, const Listing& listing) const;
  // The paths that the snapshot has.
  Listing present_files(const std::string& commit) const;

  // True only if the size is right, where that is known.
  bool has(const std::string& commit, const HubFile& file) const;
  bool has_blob(const HubFile& file) const;
  // Puts the file, whose blob is there, into the snapshot.
  void link(const std::string& commit, const HubFile& file) const;

 private:
  fs::path folder_;
};

struct CachedModel {
  std::string id;
  std::string commit;
  std::vector<std::string> revisions;  // The branches and tags that lead to it.
  fs::path folder;
  uint64_t bytes = 0;
};

// Every snapshot, whichever program fetched it, in order of id.
std::vector<CachedModel> list_cached_models(const fs::path& cache);

// Removes the whole repository, unless `model` names a revision or a folder. Content that something else in the cache
// links to stays. Returns the bytes freed, and throws if nothing of that name is there.
uint64_t remove_cached_model(const fs::path& cache, const HubModel& model);

}  // namespace voxport
