#include "bundle/origins.h"

#include "base/files/cache_entry.h"
#include "base/hash.h"
#include "base/os/system.h"
#include "bundle/model_fingerprint.h"

namespace voxport {
namespace {

std::string entry_name(std::string_view text) { return Hasher().add(text).finish().substr(0, 32); }

// By what the bundle holds, so that it may be moved.
fs::path folder_for(const Manifest& manifest) {
  return voxport_cache_folder() / "origins" /
         entry_name(fmt("{} {} {}", manifest.source_digest, manifest.source_fingerprint, manifest.source));
}

// Empty if it cannot be read, and for a checkpoint from the hub.
std::string fingerprint_now(const Origin& origin, Monitor& monitor) {
  ModelSource source{.path = origin.checkpoint};
  if (!origin.base.empty()) source.base = origin.base;
  if (!origin.vocoder.empty()) source.vocoder = origin.vocoder;
  try {
    return origin.checkpoint.empty() ? "" : model_fingerprint(source, monitor);
  } catch (const std::runtime_error&) {
    monitor.throw_if_cancelled();
    return {};
  }
}

bool is_there(const std::string& path) {
  std::error_code unreadable;
  return path.empty() || fs::exists(path, unreadable);
}

}  // namespace

void remember_origin(const Manifest& manifest, Monitor& monitor) {
  const Origin& origin = manifest.origin;
  if (origin == Origin()) return;
  const std::vector<std::string> texts = {origin.checkpoint, origin.base, origin.vocoder,
                                          fingerprint_now(origin, monitor)};
  try {
    write_cache_entry(folder_for(manifest) / entry_name(join(texts, "\n")), texts);
  } catch (const std::runtime_error& error) {
    monitor.note(fmt("To verify this bundle later, give `against`: {}.", error.what()));
  }
}

Origin recall_origin(const Manifest& manifest, Monitor& monitor) {
  if (manifest.origin != Origin()) return manifest.origin;
  Origin best;
  int best_rank = -1;
  std::error_code absent;
  for (const fs::path& entry : fs::directory_iterator(folder_for(manifest), absent)) {
    const std::vector<std::string> texts = read_cache_entry(entry, 4);
    if (texts.empty()) continue;
    const Origin origin{texts[0], texts[1], texts[2]};
    const bool exists = is_there(origin.checkpoint) && is_there(origin.base) && is_there(origin.vocoder);
    if (exists && fingerprint_now(origin, monitor) == texts[3]) return origin;
    if (const int rank = exists ? 1 : 0; rank > best_rank) std::tie(best, best_rank) = std::pair(origin, rank);
  }
  return best;
}

}  // namespace voxport
