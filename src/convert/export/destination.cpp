#include "convert/export/destination.h"

#include <algorithm>
#include <set>

#include "checkpoint/archive/inflate.h"

namespace voxport {
namespace {

// Stands for the manifest's own checksum while that is taken.
constexpr std::string_view kBlank = "--------";

// CRC-32 is enough to notice an edit, and SHA-256 would add a fifth to the time of an export.
std::string checksum_of_text(std::string text) { return fmt("{:08x}", crc32_of(Bytes(std::move(text)))); }

// Of a file, or of the files in a package, one after the other. Empty for anything else.
std::string checksum_of(const fs::path& entry, const Monitor& monitor) {
  std::set<fs::path> files = {entry};
  if (fs::is_directory(entry)) files = {fs::recursive_directory_iterator(entry), fs::recursive_directory_iterator()};
  uint32_t sum = 0;
  for (const fs::path& file : files) {
    if (fs::is_directory(file) || file.filename() == ".DS_Store") continue;
    if (!fs::is_regular_file(file)) return {};
    sum = crc32_of(Bytes::map(file), monitor, sum);
  }
  return fmt("{:08x}", sum);
}

std::string recorded_checksum(const std::optional<Manifest>& manifest, const std::string& name) {
  return manifest && manifest->checksums.contains(name) ? manifest->checksums.at(name) : "";
}

bool is_taken(const fs::path& entry) { return fs::exists(fs::symlink_status(entry)); }

// Whether `name` is as the export that made `earlier` wrote it.
bool is_unchanged(const fs::path& folder, const std::string& name, const std::optional<Manifest>& earlier,
                  const Monitor& monitor) {
  const std::string recorded = recorded_checksum(earlier, name);
  if (name != kManifestName) return !recorded.empty() && checksum_of(folder / name, monitor) == recorded;
  // A manifest from before there were checksums holds nothing that the new one lacks.
  if (recorded.empty()) return earlier.has_value();
  const std::string key = fmt(R"("{}": ")", name);
  const Bytes text = Bytes::map(folder / name);
  return checksum_of_text(replace_all(text.view(), key + recorded, fmt("{}{}", key, kBlank))) == recorded;
}

void refuse_source(const fs::path& folder, const fs::path& source, std::string_view role) {
  std::error_code absent;
  if (fs::equivalent(folder, fs::is_directory(source) ? source : fs::absolute(source).parent_path(), absent)) {
    fail_usage("{} holds the {}, whose files a bundle could overwrite; choose another folder", folder, role);
  }
}

}  // namespace

std::optional<Manifest> Destination::earlier_bundle() const {
  try {
    return Manifest::read(folder_);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Destination::refuse_other_model(const Manifest& earlier) const {
  fail_usage(
      "{} holds the bundle of another model, or of another version of it ({}, {}); choose another folder, or "
      "give `overwrite`",
      folder_, earlier.source, earlier.family);
}

void Destination::refuse_to_lose(std::span<const std::string> names) const {
  if (names.empty()) return;
  fail_usage(
      "the bundle would replace files in {} that voxport did not write, or that may have been edited: {}; "
      "choose another folder, or give `overwrite`",
      folder_, join(names));
}

void Destination::check(const SourceModel& model, const Layout& layout) const {
  refuse_source(folder_, model.checkpoint().weights_files().at(0), "checkpoint");
  // A training run keeps its tokenizer above the weights.
  refuse_source(folder_, model.checkpoint().path(), "checkpoint");
  if (model.source().base) refuse_source(folder_, *model.source().base, "base model");
  if (model.source().vocoder) refuse_source(folder_, *model.source().vocoder, "vocoder");
  const fs::path graphs = folder_ / layout.naming.folder;
  if (!layout.naming.folder.empty() && is_taken(graphs) && !fs::is_directory(fs::symlink_status(graphs)))
    fail_usage("the graphs belong in the folder {}, which is a file or a link; choose another folder", graphs);
  if (overwrite_) return;
  if (const std::optional<Manifest> earlier = earlier_bundle()) {
    if (earlier->source_digest != model.digest()) refuse_other_model(*earlier);
    return;
  }
  std::vector<std::string> foreign;
  for (const auto& [name, content] : layout.files) {
    if (is_taken(folder_ / name) && checksum_of(folder_ / name, Monitor()) != checksum_of_text(content))
      foreign.push_back(name);
  }
  refuse_to_lose(foreign);
}

void Destination::check(const Manifest& saved_again) const {
  const std::optional<Manifest> earlier = earlier_bundle();
  if (!overwrite_ && earlier && earlier->source_digest != saved_again.source_digest) refuse_other_model(*earlier);
}

void Destination::seal(const fs::path& staged, Manifest manifest, std::span<const std::string> stale,
                       const Monitor& monitor) const {
  const std::optional<Manifest> earlier = earlier_bundle();
  const std::string own_name(kManifestName);
  std::vector<std::string> touched(stale.begin(), stale.end());
  manifest.checksums = {{own_name, std::string(kBlank)}};
  for (const std::string& name : manifest.all_files()) {
    const bool is_new = fs::exists(staged / name);
    const std::string checksum = is_new ? checksum_of(staged / name, monitor) : recorded_checksum(earlier, name);
    if (!checksum.empty()) manifest.checksums[name] = checksum;
    if (is_new) touched.push_back(name);
  }
  touched.push_back(own_name);
  manifest.write(staged);
  manifest.checksums[own_name] = checksum_of(staged / own_name, monitor);
  manifest.write(staged);
  if (overwrite_) return;

  std::erase_if(touched, [&](const std::string& name) {
    if (!is_taken(folder_ / name) || is_unchanged(folder_, name, earlier, monitor)) return true;
    // The same bytes again lose nothing, as after an export that was killed while it moved its files.
    return fs::exists(staged / name) && checksum_of(folder_ / name, monitor) == checksum_of(staged / name, monitor);
  });
  refuse_to_lose(touched);
}

void Destination::merge_subfolders(const fs::path& staged, const Manifest& manifest) const {
  std::set<fs::path> merged;
  for (const fs::path name : manifest.all_files()) {
    if (!name.has_parent_path() || !fs::exists(staged / name) || !fs::exists(folder_ / name.parent_path())) continue;
    fs::rename(staged / name, folder_ / name);
    merged.insert(name.parent_path());
  }
  for (const fs::path& subfolder : merged) fs::remove(staged / subfolder);
}

std::vector<std::string> Destination::remove(std::vector<std::string> stale, const Manifest& current) const {
  std::error_code ignored;
  // Where the file system ignores case, as macOS's does, a stale name may now lead to a new file.
  for (const std::string& kept : current.all_files()) {
    std::erase_if(stale,
                  [&](const std::string& name) { return fs::equivalent(folder_ / name, folder_ / kept, ignored); });
  }
  for (const fs::path name : stale) {
    fs::remove_all(folder_ / name, ignored);
    if (name.has_parent_path()) fs::remove(folder_ / name.parent_path(), ignored);
  }
  return stale;
}

}  // namespace voxport
