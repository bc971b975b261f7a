#include "hub/hub.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/files/foreign_weights.h"
#include "base/files/output.h"
#include "base/os/file_status.h"
#include "base/spelling.h"
#include "hub/client.h"
#include "hub/repository.h"
#include "hub/settings.h"

namespace voxport {
namespace {

// The subfolders that are part of a model: a codec, those of a pipeline, which has no weights at its top, and those
// that listing.h knows. Others hold examples, other formats, or earlier steps of its training.
constexpr std::string_view kCodecFolder = "speech_tokenizer";
constexpr auto kPipelineFolders = std::to_array<std::string_view>({"segmentation", "embedding", "plda"});
constexpr std::array kPartFolders = {kCodecFolder,        kPipelineFolders[0], kPipelineFolders[1],
                                     kPipelineFolders[2], kHubVoicesFolder,    kHubGraphFolder};

// If weights are cached, they are used when the hub asks for a longer wait than this.
constexpr double kBriefPauseSeconds = 5;

// Names the folders of the repository that do have some, and first those whose paths start like the model's.
[[noreturn]] void fail_without_weights(const HubModel& model, const Listing& repository) {
  constexpr size_t kMostShown = 5;
  std::set<std::string> found;
  std::string foreign;
  for (const HubFile& file : repository) {
    const fs::path path = file.path;
    if (is_weights_name(path.filename().string())) found.insert(path.parent_path().string());
    if (foreign.empty() && path.parent_path() == model.folder) foreign = foreign_weights_problem(file.path);
  }
  found.erase("");
  found.erase(model.folder);
  std::vector<std::string> folders(found.begin(), found.end());
  const std::string nearest = model.folder.empty() ? "" : nearest_name(model.folder, folders);
  std::ranges::stable_sort(folders, std::greater(), [&](const std::string& folder) {
    return std::ranges::mismatch(folder, model.folder).in1 - folder.begin();
  });
  folders.resize(std::min(folders.size(), kMostShown));
  for (std::string& folder : folders) folder = folder_name(model.id, folder);

  std::string advice = folders.empty() ? "" : "; name one of its folders, such as " + join(folders);
  if (!nearest.empty()) advice = fmt("; did you mean {}?", folder_name(model.id, nearest));
  if (advice.empty() && !foreign.empty()) advice = ": " + foreign;
  fail("found no weights (safetensors, PyTorch, .nemo or ONNX) {}{}",
       model.folder.empty() ? "at its top" : "in " + model.folder, advice);
}

// Bringing one revision of one model into the cache.
class Fetch {
 public:
  // A `file` takes the place of the weights.
  Fetch(const HubModel& model, Wanted wanted, const HubOptions& options, Monitor& monitor, ConfigCheck check,
        std::string_view file = {})
      : model_(model),
        file_(file),
        revision_(model.revision.empty() ? "main" : model.revision),
        wanted_(wanted),
        options_(options),
        monitor_(monitor),
        check_(std::move(check)),
        repository_(hub_cache_folder(options), model.id) {}

  Snapshot run() {
    const std::optional<std::string> cached = cached_commit();
    if (cached && !is_update() && is_complete(*cached)) return keep_using(*cached);
    const bool usable = cached && is_usable(*cached);
    if (is_offline(options_)) {
      require(!options_.force_download, "`force_download` cannot work offline");
      require(usable, "it is not in the cache {}, and `offline` or HF_HUB_OFFLINE forbids downloading",
              hub_cache_folder(options_));
      with_context("`offline` or HF_HUB_OFFLINE allows only the files that another program cached",
                   [&] { check_unlisted(*cached); });
      return keep_using(*cached);
    }
    const bool may_fall_back = usable && !is_update();
    try {
      HubClient client(hub_endpoint(), hub_token(options_), model_.id, monitor_);
      if (may_fall_back) client.set_longest_pause(kBriefPauseSeconds);
      return snapshot(download(client));
    } catch (const std::runtime_error& error) {
      monitor_.throw_if_cancelled();
      if (!may_fall_back) throw;
      with_context(fmt("{}; and of the files that another program cached", error.what()),
                   [&] { check_unlisted(*cached); });
      monitor_.note(fmt("Using what the cache has of {}, which cannot be checked: {}.", model_.id, error.what()));
      return keep_using(*cached);
    }
  }

 private:
  bool is_update() const { return options_.refresh || options_.force_download; }

  std::optional<std::string> cached_commit() const {
    if (is_commit(revision_)) return revision_;
    if (auto pinned = repository_.pinned(revision_, model_.folder)) return pinned;
    std::optional<std::string> latest = repository_.commit_of(revision_);
    if (!latest || is_usable(*latest)) return latest;
    return left_behind().value_or(*latest);
  }

  // The newest snapshot with a whole model that has no pin, and that its branch has moved on from. Nothing says which
  // branch that was, so there may be no other.
  std::optional<std::string> left_behind() const {
    const auto is_ours = [&](const Ref& ref) { return ref.revision == revision_; };
    if (!std::ranges::all_of(repository_.refs(), is_ours)) return std::nullopt;
    std::vector<std::string> commits = repository_.commits();
    std::erase_if(commits, [&](const std::string& commit) { return !is_complete(commit); });
    if (commits.empty()) return std::nullopt;
    return std::ranges::max(commits, {},
                            [&](const std::string& commit) { return fs::last_write_time(snapshot(commit).folder); });
  }

  Snapshot keep_using(const std::string& commit) const {
    try {
      repository_.pin(revision_, model_.folder, commit);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a cache may be read-only.
    }
    return snapshot(commit);
  }

  void check_config(const std::string& commit, const Listing& listing) const {
    if (check_ && wanted_ == Wanted::model && needs_config(listing, model_.folder)) check_(snapshot(commit).folder);
  }

  // Without a listing, nothing says that the repository has no weights that are better than those at hand.
  void check_unlisted(const std::string& commit) const {
    if (!repository_.listing(commit, model_.folder)) check_config(commit, repository_.present_files(commit));
  }

  Snapshot snapshot(const std::string& commit) const {
    const fs::path top = repository_.snapshot(commit);
    return {.folder = model_.folder.empty() ? top : top / model_.folder, .commit = commit};
  }

  bool has_all(const std::string& commit, const Listing& files) const {
    return std::ranges::all_of(files, [&](const HubFile& file) { return repository_.has(commit, file); });
  }

  // A .nemo archive is wanted even for the small files, which are inside it.
  Listing needed_weights(const std::string& commit, const Listing& listing) const {
    if (!file_.empty()) {
      const auto found = std::ranges::find(listing, file_, &HubFile::path);
      return found == listing.end() ? Listing() : Listing{*found};
    }
    const std::vector<Listing> choices = weights_choices(listing, model_.folder);
    if (choices.empty()) return needed_pipeline(commit, listing);
    // A fine-tune may lack its codec, so that too is wanted with the small files.
    Listing files = needed_part(commit, listing, kCodecFolder);
    if (wanted_ == Wanted::model || choices[0][0].path.ends_with(".nemo")) add_one_of(choices, commit, files);
    return files;
  }

  // None unless it has all its parts.
  Listing needed_pipeline(const std::string& commit, const Listing& listing) const {
    Listing files;
    for (const std::string_view name : kPipelineFolders) {
      const Listing part = needed_part(commit, listing, name);
      if (part.empty()) return {};
      files.insert(files.end(), part.begin(), part.end());
    }
    return files;
  }

  Listing needed_part(const std::string& commit, const Listing& listing, std::string_view name) const {
    const std::string folder = (fs::path(model_.folder) / name).string();
    Listing files = small_files(listing, folder);
    add_one_of(weights_choices(listing, folder), commit, files);
    return files;
  }

  // Any copy that is cached already will do.
  void add_one_of(const std::vector<Listing>& choices, const std::string& commit, Listing& files) const {
    if (choices.empty()) return;
    const auto cached = std::ranges::find_if(choices, [&](const Listing& each) { return has_all(commit, each); });
    const Listing& chosen = cached == choices.end() ? choices[0] : *cached;
    files.insert(files.end(), chosen.begin(), chosen.end());
  }

  bool is_usable(const std::string& commit) const {
    const Listing listing = repository_.listing(commit, model_.folder).value_or(repository_.present_files(commit));
    const Listing weights = needed_weights(commit, listing);
    return fs::is_directory(snapshot(commit).folder) && (wanted_ == Wanted::small_files || !weights.empty()) &&
           has_all(commit, weights);
  }

  bool is_complete(const std::string& commit) const {
    const std::optional<Listing> listing = repository_.listing(commit, model_.folder);
    return listing && is_usable(commit) && has_all(commit, small_files(*listing, model_.folder));
  }

  // A model that lacks a file gets it from its own commit, unless the repository's history has lost that.
  RevisionInfo pinned_or(const RevisionInfo& latest, HubClient& client) const {
    const std::optional<std::string> pinned = repository_.pinned(revision_, model_.folder);
    if (!pinned || is_update() || pinned == latest.commit) return latest;
    return client.find_commit(*pinned).value_or(latest);
  }

  // With the sizes and hashes of the files that are needed.
  Listing list(HubClient& client, const RevisionInfo& info) const {
    Listing listing = client.list(info, model_.folder, kPartFolders);
    for (const Listing& needed : {small_files(listing, model_.folder), needed_weights(info.commit, listing)}) {
      for (const HubFile& file : needed) {
        if (file.etag().empty())
          *std::ranges::find(listing, file.path, &HubFile::path) = client.describe(info.commit, file.path);
      }
    }
    return listing;
  }

  std::string download(HubClient& client) {
    const RevisionInfo latest = client.revision(revision_);
    const RevisionInfo info = pinned_or(latest, client);
    const std::string& commit = info.commit;
    const Listing listing = list(client, info);
    const Listing small = small_files(listing, model_.folder);
    const Listing weights = needed_weights(commit, listing);
    require(file_.empty() || !weights.empty(), "it has no file {}", file_);
    if (weights.empty() && (wanted_ == Wanted::model || small.empty())) fail_without_weights(model_, info.paths);

    for (const Listing* files : {&small, &weights}) {
      for (const HubFile& file : *files) total_ += is_lacking(commit, file) && must_download(file) ? file.size : 0;
    }
    add_to_snapshot(client, commit, small);
    if (!has_all(commit, weights)) check_config(commit, listing);
    if (total_ > done_) monitor_.note(fmt("Downloading {} ({}).", model_.id, format_bytes(total_)));
    // The weights come last, so a snapshot that has them is complete.
    add_to_snapshot(client, commit, weights);
    if (total_ > 0) report(total_);

    // Until here the revision leads to the commit that was cached before, which still works.
    repository_.set_listing(commit, model_.folder, listing);
    repository_.pin(revision_, model_.folder, commit);
    // Other programs find their own files through this ref, so only an update moves it.
    if (is_update() || !repository_.commit_of(revision_)) repository_.set_revision(revision_, commit);
    return commit;
  }

  bool is_lacking(const std::string& commit, const HubFile& file) const {
    return options_.force_download || !repository_.has(commit, file);
  }

  bool must_download(const HubFile& file) const { return options_.force_download || !repository_.has_blob(file); }

  void report(uint64_t done) {
    monitor_.progress("downloading", static_cast<double>(done), static_cast<double>(total_), Monitor::Unit::bytes);
  }

  void add_to_snapshot(HubClient& client, const std::string& commit, const Listing& files) {
    for (const HubFile& file : files) {
      if (is_lacking(commit, file)) with_context(file.path, [&] { add_to_snapshot(client, commit, file); });
    }
  }

  void add_to_snapshot(HubClient& client, const std::string& commit, const HubFile& file) {
    const FileLock lock(repository_.lock(file), monitor_);
    // huggingface_hub has to write to a lock to take it, also for the other users of a shared cache.
    std::error_code not_ours;
    fs::permissions(repository_.lock(file), fs::perms::group_read | fs::perms::group_write | fs::perms::others_read,
                    fs::perm_options::add, not_ours);
    // Where there are no links, the holder of the lock may have moved the blob into the snapshot.
    if (!is_lacking(commit, file)) return;
    if (must_download(file)) {
      const fs::path partial = repository_.blob(file).string() + ".incomplete";
      fs::create_directories(partial.parent_path());
      // What another user left cannot be added to.
      if (options_.force_download || !may_write(partial)) fs::remove(partial);
      require_room(partial, file.size);
      client.download(commit, file, partial, [&](uint64_t bytes) { report(std::min(done_ + bytes, total_ - 1)); });
      fs::rename(partial, repository_.blob(file));
      done_ += file.size;
    }
    repository_.link(commit, file);
  }

  static void require_room(const fs::path& partial, uint64_t size) {
    const uint64_t missing = size - std::min<uint64_t>(size, fs::exists(partial) ? fs::file_size(partial) : 0);
    std::error_code unknown;
    const fs::space_info space = fs::space(partial.parent_path(), unknown);
    // Some network file systems report no capacity at all.
    if (unknown || space.capacity == 0 || missing <= space.available) return;
    fail("no space left for {} in {}, which has {} free; make room, or choose another `cache_dir`",
         format_bytes(missing), partial.parent_path(), format_bytes(space.available));
  }

  const HubModel& model_;
  std::string_view file_;
  std::string revision_;
  Wanted wanted_;
  const HubOptions& options_;
  Monitor& monitor_;
  ConfigCheck check_;
  CachedRepository repository_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

Snapshot fetch_model(const HubModel& model, Wanted wanted, const HubOptions& options, Monitor& monitor,
                     const ConfigCheck& check) {
  const std::string name = model.revision.empty() ? model.id : fmt("{} at {}", model.id, model.revision);
  return with_context(fmt("cannot get {}", name), [&] { return Fetch(model, wanted, options, monitor, check).run(); });
}

std::optional<fs::path> fetch_extra_file(const HubModel& model, const Snapshot& snapshot,
                                         std::span<const std::string> names, const HubOptions& options,
                                         Monitor& monitor) {
  const CachedRepository repository(hub_cache_folder(options), model.id);
  const Listing listing =
      repository.listing(snapshot.commit, model.folder).value_or(repository.present_files(snapshot.commit));
  for (const std::string& name : names) {
    const std::string file = (fs::path(model.folder) / name).string();
    if (std::ranges::count(listing, file, &HubFile::path) == 0) continue;
    // The model's revision is now pinned to that commit, and must stay there.
    HubOptions pinned = options;
    pinned.refresh = false;
    return with_context(fmt("cannot get {} of {}", name, model.id),
                        [&] { return Fetch(model, Wanted::model, pinned, monitor, {}, file).run().folder / name; });
  }
  return std::nullopt;
}

fs::path fetch_data_file(std::string_view data_set, std::string_view file, const HubOptions& options,
                         Monitor& monitor) {
  const HubModel repository{.id = fmt("{}{}", kDataSetPrefix, data_set)};
  return with_context(fmt("cannot get the data set {}", data_set),
                      [&] { return Fetch(repository, Wanted::model, options, monitor, {}, file).run().folder / file; });
}

}  // namespace voxport
