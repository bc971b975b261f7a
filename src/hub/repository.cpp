#include "hub/repository.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/files/output.h"
#include "base/hash.h"
#include "hub/names.h"

namespace voxport {
namespace {

constexpr std::string_view kPins = ".voxport";
// Stands for a slash in a pin's revision. Git allows it in no name.
constexpr std::string_view kSlash = "~";

bool has_size(const fs::path& file, uint64_t size) { return fs::is_regular_file(file) && fs::file_size(file) == size; }

std::optional<std::string> commit_in(const fs::path& file) {
  if (!fs::is_regular_file(file)) return std::nullopt;
  std::string commit(trim(Bytes::map(file).view()));
  return is_commit(commit) ? std::optional(std::move(commit)) : std::nullopt;
}

}  // namespace

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  if (fs::is_directory(folder)) entries.assign(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::is_directory(folder)) return files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

CachedRepository::CachedRepository(const fs::path& cache, const std::string& id)
    : folder_(cache / (std::string(is_data_set(id) ? "" : kModelPrefix) + replace_all(id, "/", "--"))) {}

fs::path CachedRepository::lock(const HubFile& file) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (file.etag() + ".lock");
}

std::vector<std::string> CachedRepository::commits() const {
  std::vector<std::string> commits;
  for (const fs::path& snapshot : entries_of(folder_ / "snapshots")) {
    if (is_commit(snapshot.filename().string())) commits.push_back(snapshot.filename().string());
  }
  return commits;
}

std::vector<Ref> CachedRepository::refs() const {
  std::vector<Ref> refs;
  const fs::path top = folder_ / "refs";
  for (const fs::path& file : files_below(top)) {
    const fs::path name = file.lexically_relative(top);
    const std::optional<std::string> commit = commit_in(file);
    if (!commit) continue;
    Ref& ref = refs.emplace_back(Ref{.revision = name.string(), .commit = *commit, .file = file});
    if (*name.begin() != kPins) continue;
    ref.revision = replace_all(name.filename().string().substr(1), kSlash, "/");
    ref.pinned_folder = name.lexically_relative(kPins).parent_path().string();
  }
  return refs;
}

std::optional<std::string> CachedRepository::commit_of(const std::string& revision) const {
  return is_commit(revision) ? revision : commit_in(folder_ / "refs" / revision);
}

void CachedRepository::set_revision(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit && !is_commit(revision)) write_file(folder_ / "refs" / revision, commit);
}

fs::path CachedRepository::pin_file(const std::string& revision, const std::string& folder) const {
  return folder_ / "refs" / kPins / folder / ("@" + replace_all(revision, "/", kSlash));
}

std::optional<std::string> CachedRepository::pinned(const std::string& revision, const std::string& folder) const {
  const std::optional<std::string> commit = commit_in(pin_file(revision, folder));
  return commit && fs::is_directory(snapshot(*commit) / folder) ? commit : std::nullopt;
}

void CachedRepository::pin(const std::string& revision, const std::string& folder, const std::string& commit) const {
  if (pinned(revision, folder) != commit) write_file(pin_file(revision, folder), commit);
}

// huggingface_hub would mistake the listing of one folder for the whole, so it gets a name that only voxport reads.
fs::path CachedRepository::listing_file(const std::string& commit, const std::string& folder) const {
  return folder_ / "trees" / fmt("{}.{}.voxport", commit, Hasher().add(folder).finish().substr(0, 16));
}

std::optional<Listing> CachedRepository::listing(const std::string& commit, const std::string& folder) const {
  const fs::path trees = folder_ / "trees";
  for (const fs::path& file :
       {listing_file(commit, folder), trees / (commit + ".json"), trees / (commit + ".voxport")}) {
    // huggingface_hub lets only their owner read these.
    try {
      if (auto listing = parse_cached_listing(Bytes::map(file).view())) return listing;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

void CachedRepository::set_listing(const std::string& commit, const std::string& folder, const Listing& listing) const {
  write_file(listing_file(commit, folder), format_cached_listing(listing));
}

Listing CachedRepository::present_files(const std::string& commit) const {
  Listing listing;
  for (const fs::path& file : files_below(snapshot(commit))) {
    listing.push_back({.path = file.lexically_relative(snapshot(commit)).string()});
  }
  return listing;
}

bool CachedRepository::has(const std::string& commit, const HubFile& file) const {
  const fs::path path = snapshot(commit) / file.path;
  return file.etag().empty() ? fs::is_regular_file(path) : has_size(path, file.size);
}

bool CachedRepository::has_blob(const HubFile& file) const { return has_size(blob(file), file.size); }

void CachedRepository::link(const std::string& commit, const HubFile& file) const {
  const fs::path path = snapshot(commit) / file.path;
  if (fs::exists(path) && fs::equivalent(path, blob(file))) return;
  fs::create_directories(path.parent_path());
  fs::remove(path);
  std::error_code no_links_here;
  fs::create_symlink(blob(file).lexically_relative(path.parent_path()), path, no_links_here);
  if (no_links_here) fs::rename(blob(file), path);
}

}  // namespace voxport
