// The files of a folder or the members of an archive, by name.
#pragma once

#include <optional>

#include "checkpoint/archive/tar.h"

namespace voxport {

class FileSet {
 public:
  static FileSet of_folder(const fs::path& folder);
  // A .nemo or another tar archive, plain or gzipped.
  static FileSet of_archive(const fs::path& file, Monitor& monitor);

  bool is_archive() const { return members_.has_value(); }
  // The folder or the archive.
  const fs::path& location() const { return location_; }

  // In order, without hidden files and those in deeper folders. Those of a subfolder start with its name.
  std::vector<std::string> names(std::string_view subfolder = {}) const;
  // Of a folder, in the same way.
  std::vector<std::string> subfolders() const;
  // A name may lead into a subfolder, but not out of this one. A broken link counts, and fails to be read.
  bool has(std::string_view name) const;
  Bytes read(std::string_view name) const;
  // Where it is on disk: for a member, its archive.
  fs::path path_of(std::string_view name) const;
  // What errors call it.
  std::string label(std::string_view name) const;

 private:
  fs::path location_;
  std::optional<TarMembers> members_;
};

}  // namespace voxport
