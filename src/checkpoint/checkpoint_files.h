// The files of a checkpoint, found but not read. This is quick, whereas opening a gzipped archive unpacks it.
#pragma once

#include <functional>

#include "checkpoint/archive/file_set.h"
#include "checkpoint/config/config.h"
#include "checkpoint/fingerprint.h"

namespace voxport {

class CheckpointFiles {
 public:
  // The first set that has a file supplies it.
  using Sets = std::vector<FileSet>;

  // The arguments are those of Checkpoint::open.
  CheckpointFiles(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor);

  const fs::path& path() const { return path_; }
  // Of the file of weights, the index of shards or the archive.
  const std::string& chosen() const { return *own_.chosen; }
  // Whether those weights only change their base's. The base is then a whole checkpoint.
  bool is_adapter() const;
  // The name of the language's adapter that `path` is, beside the chosen weights; or empty.
  std::string language_adapter() const { return top_ == path_ ? "" : path_.filename().string(); }
  // The folder that it is in.
  FileSet beside_language_adapter() const { return FileSet::of_folder(top_); }
  // The files on disk that make the model: the chosen weights, an adapter's base's too, and the side files that it or
  // else its base has.
  NamedFiles model_files() const;
  // A file of its own or else of its base, unless it is in an archive.
  std::optional<fs::path> find(std::string_view name) const;

  // The first of its own holds the weights.
  Sets open_own(Monitor& monitor) const;
  // As `chosen`, for an adapter's base.
  const std::string& chosen_in_base() const;
  Sets open_base(Monitor& monitor) const { return base_ ? base_->open(monitor) : Sets(); }

 private:
  // If the path names an archive, only its members are used, and not the files beside it.
  struct Place {
    Place(const fs::path& path, const std::function<std::optional<std::string>(const FileSet&)>& choose);
    Sets open(Monitor& monitor) const;
    bool has_loose_files() const { return !is_archive || is_folder; }
    void add_weights(const std::string& prefix, NamedFiles& files) const;

    bool is_folder;
    FileSet around;  // Links are not resolved: a hub's snapshot is all links.
    std::optional<std::string> chosen;
    bool is_archive;
  };

  fs::path path_;
  fs::path top_;                  // The same, or the folder of a language's adapter.
  std::optional<fs::path> save_;  // If `top_` is a training run: the save in it that is meant.
  Place own_;
  std::optional<Place> base_;
};

// Absent unless `path` stands for an adapter.
Config adapter_config_of(const fs::path& path);

}  // namespace voxport
