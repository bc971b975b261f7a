// The files of a checkpoint, found but not read. This is quick, whereas opening a gzipped archive unpacks it.
#pragma once

#include <functional>

#include "checkpoint/file_set.h"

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
  // Changes whenever the weights or any small file do. It is taken before they are read, so that what is made from a
  // checkpoint that changes meanwhile does not pass for the new one's.
  const std::string& fingerprint() const { return fingerprint_; }

  // The first of its own holds the weights.
  Sets open_own(Monitor& monitor) const { return own_.open(monitor); }
  Sets open_base(Monitor& monitor) const { return base_ ? base_->open(monitor) : Sets(); }

 private:
  // An archive's members stand in for the folder around it, unless that was asked for.
  struct Place {
    Place(const fs::path& path, const std::function<std::optional<std::string>(const FileSet&)>& choose);
    Sets open(Monitor& monitor) const;
    void stamp(Hasher& hasher) const;

    bool is_folder;
    FileSet around;
    std::optional<std::string> chosen;
    bool is_archive;
  };

  fs::path path_;
  Place own_;
  std::optional<Place> base_;
  std::string fingerprint_;
};

}  // namespace voxport
