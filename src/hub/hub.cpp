#include "hub/hub.h"

#include <algorithm>
#include <set>

#include "base/output.h"
#include "base/system.h"
#include "base/text_file.h"
#include "hub/cache.h"
#include "hub/client.h"

namespace voxport {
namespace {

// The one subfolder that is part of a model. Others hold examples, other formats, or earlier steps of its training.
constexpr std::string_view kCodecFolder = "speech_tokenizer";

std::optional<fs::path> path_variable(const char* name) {
  const std::optional<std::string> value = environment(name);
  const std::optional<std::string> home = environment("HOME");
  if (value && home && value->starts_with("~/")) return fs::path(*home) / value->substr(2);
  return value;
}

fs::path hub_home() {
  const std::optional<fs::path> home = path_variable("HF_HOME");
  return home ? *home : user_cache_folder() / "huggingface";
}

bool is_switched_on(const char* name) {
  const std::string value = ascii_lower(environment(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::string implicit_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment(name)) return *token;
  }
  std::optional<fs::path> file = path_variable("HF_TOKEN_PATH");
  if (!file && (environment("HF_HOME") || environment("XDG_CACHE_HOME") || environment("HOME"))) {
    file = hub_home() / "token";
  }
  return file && fs::is_regular_file(*file) ? read_text(*file) : "";
}

std::string token_of(const HubOptions& options) {
  std::string token(trim(options.token.empty() ? implicit_token() : options.token));
  require(std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }),
          "the token has spaces or odd characters in it; copy it again");
  return token;
}

std::string endpoint() {
  std::string url = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  require(url.starts_with("https://") || url.starts_with("http://"), "HF_ENDPOINT must start with https:// or http://");
  while (url.ends_with('/')) url.pop_back();
  return url;
}

// Bringing one revision of one model into the cache.
class Fetch {
 public:
  // A `file` takes the place of the weights.
  Fetch(const HubModel& model, Wanted wanted, const HubOptions& options, Monitor& monitor, std::string_view file = {})
      : model_(model),
        file_(file),
        revision_(model.revision.empty() ? "main" : model.revision),
        wanted_(wanted),
        options_(options),
        monitor_(monitor),
        repository_(hub_cache_folder(options), model.id) {}

  Snapshot run() {
    const std::optional<std::string> cached = repository_.commit_of(revision_);
    const bool may_use_cache = cached && !options_.refresh && !options_.force_download;
    if (may_use_cache && is_complete(*cached)) return snapshot(*cached);
    if (options_.offline || is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE")) {
      require(!options_.force_download, "--force-download cannot work offline");
      require(cached && is_usable(*cached),
              "it is not in the cache {}, and --offline or HF_HUB_OFFLINE forbids downloading",
              hub_cache_folder(options_));
      return snapshot(*cached);
    }
    try {
      return snapshot(download());
    } catch (const std::runtime_error& error) {
      monitor_.throw_if_cancelled();
      if (!may_use_cache || !is_usable(*cached)) throw;
      monitor_.note(fmt("Using what the cache has of {}, which cannot be checked: {}.", model_.id, error.what()));
      return snapshot(*cached);
    }
  }

 private:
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
    if (choices.empty()) return {};
    Listing files = needed_codec(commit, listing);
    if (wanted_ == Wanted::model || choices[0][0].path.ends_with(".nemo")) add_one_of(choices, commit, files);
    return files;
  }

  // A fine-tune may lack this part, so it too is wanted with the small files.
  Listing needed_codec(const std::string& commit, const Listing& listing) const {
    const std::string folder = (fs::path(model_.folder) / kCodecFolder).string();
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
    const Listing listing = repository_.listing(commit).value_or(repository_.present_files(commit));
    const Listing weights = needed_weights(commit, listing);
    return fs::is_directory(snapshot(commit).folder) && (wanted_ == Wanted::small_files || !weights.empty()) &&
           has_all(commit, weights);
  }

  bool is_complete(const std::string& commit) const {
    const std::optional<Listing> listing = repository_.listing(commit);
    return listing && is_usable(commit) && has_all(commit, small_files(*listing, model_.folder));
  }

  [[noreturn]] static void fail_without_weights(const Listing& listing) {
    std::set<std::string> folders;
    for (const HubFile& file : listing) {
      const fs::path path = file.path;
      if (path.has_parent_path() && is_weights_name(path.filename().string()) && folders.size() < 5) {
        folders.insert(path.parent_path().string());
      }
    }
    fail("found no weights there (safetensors, PyTorch, .nemo or ONNX){}",
         folders.empty() ? "" : "; name one of its folders as OWNER/NAME:FOLDER, such as " + join(folders));
  }

  std::string download() {
    HubClient client(endpoint(), token_of(options_), model_.id, monitor_);
    const RevisionInfo info = client.revision(revision_);
    const Listing listing = client.tree(info.commit).value_or(info.paths);
    const Listing weights = needed_weights(info.commit, listing);
    require(file_.empty() || !weights.empty(), "it has no file {}", file_);
    // The weights come last, so that having them means having all.
    Listing files = small_files(listing, model_.folder);
    files.insert(files.end(), weights.begin(), weights.end());
    if (wanted_ == Wanted::model ? weights.empty() : files.empty()) fail_without_weights(listing);

    if (!options_.force_download)
      std::erase_if(files, [&](const HubFile& file) { return repository_.has(info.commit, file); });
    for (HubFile& file : files) {
      if (file.etag().empty()) file = client.describe(info.commit, file.path);
      if (must_download(file)) total_ += file.size;
    }
    if (total_ > 0) monitor_.note(fmt("Downloading {} ({}).", model_.id, format_bytes(total_)));
    for (const HubFile& file : files) with_context(file.path, [&] { add_to_snapshot(client, info.commit, file); });
    if (total_ > 0) report(total_);
    // Until here the revision leads to the commit that was cached before, which still works.
    if (!repository_.listing(info.commit)) repository_.set_listing(info.commit, listing);
    repository_.set_revision(revision_, info.commit);
    return info.commit;
  }

  bool must_download(const HubFile& file) const { return options_.force_download || !repository_.has_blob(file); }

  void report(uint64_t done) {
    monitor_.progress("downloading", static_cast<double>(done), static_cast<double>(total_), Monitor::Unit::bytes);
  }

  void add_to_snapshot(HubClient& client, const std::string& commit, const HubFile& file) {
    const FileLock lock(repository_.lock(file), monitor_);
    if (must_download(file)) {
      const fs::path partial = repository_.blob(file).string() + ".incomplete";
      fs::create_directories(partial.parent_path());
      if (options_.force_download) fs::remove(partial);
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
    fail("no space left for {} in {}, which has {} free; make room, or choose another --cache-dir",
         format_bytes(missing), partial.parent_path(), format_bytes(space.available));
  }

  const HubModel& model_;
  std::string_view file_;
  std::string revision_;
  Wanted wanted_;
  const HubOptions& options_;
  Monitor& monitor_;
  CachedRepository repository_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

fs::path hub_cache_folder(const HubOptions& options) {
  if (!options.cache_dir.empty()) return options.cache_dir;
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto folder = path_variable(name)) return *folder;
  }
  return hub_home() / "hub";
}

Snapshot fetch_model(const HubModel& model, Wanted wanted, const HubOptions& options, Monitor& monitor) {
  const std::string name = model.revision.empty() ? model.id : fmt("{} at {}", model.id, model.revision);
  return with_context(fmt("cannot get {}", name), [&] { return Fetch(model, wanted, options, monitor).run(); });
}

fs::path fetch_data_file(std::string_view data_set, std::string_view file, const HubOptions& options,
                         Monitor& monitor) {
  const HubModel repository{.id = fmt("{}{}", kDataSetPrefix, data_set)};
  return with_context(fmt("cannot get the data set {}", data_set),
                      [&] { return Fetch(repository, Wanted::model, options, monitor, file).run().folder / file; });
}

}  // namespace voxport
