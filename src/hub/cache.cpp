#include "hub/cache.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/output.h"

namespace voxport {
namespace {

constexpr std::string_view kModelPrefix = "models--";

// These two give nothing for a folder that is not there, and neither enters a link.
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

bool has_size(const fs::path& file, uint64_t size) { return fs::is_regular_file(file) && fs::file_size(file) == size; }

// huggingface_hub would take a listing with gaps for the whole truth, so such a one gets a name that it does not read.
fs::path listing_file(const fs::path& repository, const std::string& commit, bool whole) {
  return repository / "trees" / (commit + (whole ? ".json" : ".voxport"));
}

std::vector<std::string> revisions_of(const CachedRepository& repository, const std::string& commit) {
  std::vector<std::string> revisions;
  const fs::path refs = repository.folder() / "refs";
  for (const fs::path& file : files_below(refs)) {
    const std::string revision = file.lexically_relative(refs).string();
    if (repository.commit_of(revision) == commit) revisions.push_back(revision);
  }
  return revisions;
}

// The files that hold the content of those below `folder`.
std::set<fs::path> content_below(const fs::path& folder) {
  std::set<fs::path> content;
  for (const fs::path& file : files_below(folder)) content.insert(fs::canonical(file));
  return content;
}

uint64_t remove_tree(const fs::path& path) {
  uint64_t bytes = 0;
  if (!fs::is_symlink(path)) {
    for (const fs::path& file : fs::is_regular_file(path) ? std::vector{path} : files_below(path)) {
      if (!fs::is_symlink(file)) bytes += fs::file_size(file);
    }
  }
  std::error_code error;
  fs::remove_all(path, error);
  require(!error, "cannot remove {}: {}", path, error.message());
  return bytes;
}

// Removes one revision, or one folder of it, with the blobs that no other snapshot needs.
uint64_t remove_part(const CachedRepository& repository, const HubModel& model) {
  const std::string revision = model.revision.empty() ? "main" : model.revision;
  const std::optional<std::string> commit = repository.commit_of(revision);
  require(commit && fs::exists(repository.snapshot(*commit) / model.folder), "that part of {} is not in the cache",
          model.id);
  uint64_t bytes = 0;
  if (model.folder.empty()) {
    for (const std::string& name : revisions_of(repository, *commit)) {
      if (name == revision || revision == commit) bytes += remove_tree(repository.folder() / "refs" / name);
    }
    if (!revisions_of(repository, *commit).empty()) return bytes;
    for (const bool whole : {true, false}) bytes += remove_tree(listing_file(repository.folder(), *commit, whole));
  }
  const fs::path part = repository.snapshot(*commit) / model.folder;
  const std::set<fs::path> dropped = content_below(part);
  bytes += remove_tree(part);
  const std::set<fs::path> kept = content_below(repository.folder() / "snapshots");
  for (const fs::path& blob : files_below(repository.folder() / "blobs")) {
    const fs::path content = fs::canonical(blob);
    if (dropped.contains(content) && !kept.contains(content)) bytes += remove_tree(blob);
  }
  return bytes;
}

// Newer versions of huggingface_hub keep large files once for all repositories, in the cache's own blobs/.
uint64_t remove_unshared(const fs::path& cache, std::set<fs::path> content) {
  const fs::path store = fs::canonical(cache) / "blobs";
  std::erase_if(content, [&](const fs::path& file) { return file.parent_path().parent_path() != store; });
  if (content.empty()) return 0;
  for (const fs::path& repository : entries_of(cache)) {
    for (const fs::path& used : content_below(repository / "blobs")) content.erase(used);
  }
  uint64_t bytes = 0;
  for (const fs::path& file : content) bytes += remove_tree(file) + remove_tree(file.string() + ".refs");
  return bytes;
}

}  // namespace

CachedRepository::CachedRepository(const fs::path& cache, const std::string& id)
    : folder_(cache / (std::string(is_data_set(id) ? "" : kModelPrefix) + replace_all(id, "/", "--"))) {}

fs::path CachedRepository::lock(const HubFile& file) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (file.etag() + ".lock");
}

std::optional<std::string> CachedRepository::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path file = folder_ / "refs" / revision;
  if (!fs::is_regular_file(file)) return std::nullopt;
  std::string commit(trim(Bytes::map(file).view()));
  return is_commit(commit) ? std::optional(std::move(commit)) : std::nullopt;
}

void CachedRepository::set_revision(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit && !is_commit(revision)) write_file(folder_ / "refs" / revision, commit);
}

std::optional<Listing> CachedRepository::listing(const std::string& commit) const {
  for (const bool whole : {true, false}) {
    const fs::path file = listing_file(folder_, commit, whole);
    // huggingface_hub lets only their owner read these.
    try {
      if (auto listing = parse_cached_listing(Bytes::map(file).view())) return listing;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

void CachedRepository::set_listing(const std::string& commit, const Listing& listing) const {
  const bool whole = std::ranges::all_of(listing, is_commit, &HubFile::git_id);
  write_file(listing_file(folder_, commit, whole), format_cached_listing(listing));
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

std::vector<CachedModel> list_cached_models(const fs::path& cache) {
  std::vector<CachedModel> models;
  for (const fs::path& folder : entries_of(cache)) {
    const std::string name = folder.filename().string();
    if (!name.starts_with(kModelPrefix)) continue;
    const std::string id = replace_all(name.substr(kModelPrefix.size()), "--", "/");
    for (const fs::path& snapshot : entries_of(folder / "snapshots")) {
      const std::string commit = snapshot.filename().string();
      if (!is_commit(commit)) continue;
      CachedModel& model = models.emplace_back(
          CachedModel{.id = id, .commit = commit, .revisions = revisions_of({cache, id}, commit), .folder = snapshot});
      for (const fs::path& file : content_below(snapshot)) model.bytes += fs::file_size(file);
    }
  }
  return models;
}

uint64_t remove_cached_model(const fs::path& cache, const HubModel& model) {
  const CachedRepository repository(cache, model.id);
  require(fs::is_directory(repository.folder()), "{} is not in the cache {}", model.id, cache);
  const std::set<fs::path> content = content_below(repository.folder() / "blobs");
  const bool whole = model.revision.empty() && model.folder.empty();
  uint64_t bytes = whole ? 0 : remove_part(repository, model);
  if (whole || files_below(repository.folder() / "snapshots").empty()) bytes += remove_tree(repository.folder());
  return bytes + remove_unshared(cache, content);
}

}  // namespace voxport
