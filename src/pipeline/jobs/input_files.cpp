#include "pipeline/jobs/input_files.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/files/text_file.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

bool starts_as_text(std::string_view content) {
  constexpr size_t kLookedAt = 4096;
  return content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF") ||
         std::ranges::none_of(content.substr(0, kLookedAt), [](unsigned char byte) { return byte < '\t'; });
}

// It shares its extensions with transport streams.
bool is_typescript(const fs::path& file) {
  if (!is_of_kind(file, {.extensions = ".mts .ts"})) return false;
  try {
    return fs::is_regular_file(file) && starts_as_text(Bytes::map(file).view());
  } catch (const std::runtime_error&) {
    return false;
  }
}

class FolderWalk {
 public:
  FolderWalk(const InputKind& kind, const Monitor& monitor) : kind_(kind), monitor_(monitor) {}

  // Linked folders come last, so that a folder that is reached both ways is listed under its own name.
  FolderListing list(const fs::path& top) && {
    const std::error_code error = visit(top);
    require(!error, "{}", error.message());
    const fs::path real_top = fs::canonical(top);
    while (!links_.empty()) {
      const fs::path link = links_.extract(links_.begin()).value();
      const fs::path target = fs::canonical(link);
      if (!is_within(real_top, target) && !is_within(fs::canonical(link.parent_path()), target)) descend(link);
    }
    std::ranges::sort(listing_.files);
    std::ranges::sort(listing_.unreadable);
    return std::move(listing_);
  }

 private:
  void descend(const fs::path& folder) {
    const std::error_code error = visit(folder);
    // Every ext4 disk has one, which only root can read.
    if (error && folder.filename() != "lost+found") listing_.unreadable.emplace_back(folder, error.message());
  }

  std::error_code visit(const fs::path& folder) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (error || !visited_.insert(real).second) return error;
    std::vector<fs::path> subfolders;
    for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
      monitor_.throw_if_cancelled();
      const fs::path& path = entry->path();
      // Hidden entries include the "._talk.wav" that macOS leaves on other file systems.
      if (path.filename().string().starts_with('.')) continue;
      std::error_code unknown;
      if (entry->is_directory(unknown)) {
        entry->is_symlink(unknown) ? void(links_.insert(path)) : subfolders.push_back(path);
      } else if (is_of_kind(path, kind_)) {
        if (!is_typescript(path)) listing_.files.push_back(path);
      } else if (unknown && !path.has_extension()) {
        // Most likely a link to a folder, on a disk that is not mounted.
        listing_.unreadable.emplace_back(path, unknown.message());
      }
    }
    for (const fs::path& subfolder : subfolders) descend(subfolder);
    return error;
  }

  const InputKind& kind_;
  const Monitor& monitor_;
  FolderListing listing_;
  std::set<fs::path> visited_;
  std::set<fs::path> links_;
};

}  // namespace

bool is_of_kind(const fs::path& file, const InputKind& kind) {
  const std::vector<std::string_view> extensions = split(kind.extensions, ' ');
  return std::ranges::find(extensions, ascii_lower(file.extension().string())) != extensions.end();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

FolderListing list_folder(const fs::path& folder, const InputKind& kind, const Monitor& monitor) {
  FolderListing listing = FolderWalk(kind, monitor).list(folder);
  require(!listing.files.empty() || !listing.unreadable.empty(), "found no {} in this folder", kind.name);
  return listing;
}

std::vector<fs::path> files_below(const fs::path& folder, const InputKind& kind) {
  FolderListing listing = list_folder(folder, kind, Monitor());
  for (const auto& [subfolder, reason] : listing.unreadable) listing.files.push_back(subfolder);
  return std::move(listing.files);
}

bool is_recording(const fs::path& file) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent) || fs::is_empty(file, absent) || is_typescript(file)) return false;
  // A link is followed when it is written to.
  for (const fs::path& name : {file, fs::canonical(file, absent)}) {
    if (is_of_kind(name, kRecordings) || is_of_kind(name, kRawRecordings)) return true;
  }
  const Bytes bytes = Bytes::map(file);
  const std::string_view content = bytes.view();
  const auto opens = [&](std::string_view signature) { return content.starts_with(signature); };
  return !starts_as_text(content) &&
         (content.substr(0, 8).ends_with("ftyp") ||
          std::ranges::any_of(split("RIFF RF64 FORM fLaC OggS ID3 caff .snd #!AMR \x1A\x45\xDF\xA3 \xFF", ' '), opens));
}

bool is_recording_list(const fs::path& file, const Monitor& monitor) {
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable)) return false;
  if (is_of_kind(file, {.extensions = ".csv .json .jsonl .list .lst .ndjson .tsv"})) return true;
  if (!is_of_kind(file, {.extensions = ".txt"})) return false;
  try {
    const std::vector<ManifestItem> items = parse_recording_list(read_text(file), file.parent_path(), monitor);
    return !items.empty() && fs::is_regular_file(items[0].file, unreadable);
  } catch (const Error&) {
    monitor.throw_if_cancelled();
    return false;
  }
}

std::vector<ManifestItem> list_recordings(const fs::path& path) {
  return with_context(fmt("cannot read {}", path), [&] {
    require(fs::exists(path), "there is no such file or folder");
    std::vector<ManifestItem> items;
    if (fs::is_directory(path)) {
      for (fs::path& file : files_below(path, kRecordings)) items.push_back({.file = std::move(file)});
    } else if (is_recording_list(path)) {
      items = parse_recording_list(read_text(path), path.parent_path());
      // No model can be told an unknown one, and the C API would refuse its recording.
      for (ManifestItem& item : items) item.language = language_tag(item.language).value_or("");
    } else {
      items.push_back({.file = path});
    }
    require(!items.empty(), "it names no recording");
    return items;
  });
}

}  // namespace voxport
