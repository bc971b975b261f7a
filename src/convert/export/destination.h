// What an export may replace in its folder: a bundle of the same model, as far as nobody has changed its files.
// Each refusal is a usage error, and comes before anything in the folder has changed.
#pragma once

#include <span>

#include "bundle/manifest.h"
#include "bundle/source_model.h"

namespace voxport {

class Destination {
 public:
  // With `overwrite`, only the folders that the model is read from are refused.
  Destination(fs::path folder, bool overwrite) : folder_(std::move(folder)), overwrite_(overwrite) {}

  const fs::path& folder() const { return folder_; }

  // What can be told before the work, for a checkpoint and for a bundle that is saved again.
  void check(const SourceModel& model, const Layout& layout) const;
  void check(const Manifest& saved_again) const;

  // Writes the manifest into `staged`, with its checksums. Then checks the files that moving `staged` would replace,
  // and the `stale` ones that are to go.
  void seal(const fs::path& staged, Manifest manifest, std::span<const std::string> stale,
            const Monitor& monitor) const;

  // Moves the staged graphs that belong in a subfolder which exists, so that whatever else is there stays.
  void merge_subfolders(const fs::path& staged, const Manifest& manifest) const;
  // Once the `current` bundle is in place. Also removes the subfolders that this leaves empty. Returns what went.
  std::vector<std::string> remove(std::vector<std::string> stale, const Manifest& current) const;

 private:
  std::optional<Manifest> earlier_bundle() const;
  [[noreturn]] void refuse_other_model(const Manifest& earlier) const;
  void refuse_to_lose(std::span<const std::string> names) const;

  fs::path folder_;
  bool overwrite_;
};

}  // namespace voxport
