#include "checkpoint/checkpoint_files.h"

#include "checkpoint/choose_weights.h"
#include "checkpoint/weights_file.h"

namespace voxport {
namespace {

bool names_folder(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) {
    fail("{} {}", path, fs::is_symlink(path, error) ? "is a link to a file that does not exist" : "does not exist");
  }
  require(!error, "cannot open {}: {}", path, error.message());
  return fs::is_directory(status);
}

}  // namespace

CheckpointFiles::Place::Place(const fs::path& path,
                              const std::function<std::optional<std::string>(const FileSet&)>& choose)
    : is_folder(names_folder(path)),
      around(is_folder ? FileSet::of_folder(path) : FileSet::beside(path)),
      chosen(is_folder ? choose(around) : path.filename().string()),
      is_archive(chosen && format_of(around.read(*chosen)) == FileFormat::archive) {}

CheckpointFiles::Sets CheckpointFiles::Place::open(Monitor& monitor) const {
  Sets sets;
  if (is_archive) sets.push_back(FileSet::of_archive(around.path_of(*chosen), monitor));
  if (!is_archive || is_folder) sets.push_back(around);
  return sets;
}

void CheckpointFiles::Place::stamp(Hasher& hasher) const {
  if (is_archive) stamp_file(hasher, around.path_of(*chosen));
  if (!is_archive || is_folder) around.stamp(hasher);
}

CheckpointFiles::CheckpointFiles(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor)
    : path_(path), own_(path, [&](const FileSet& files) { return choose_weights(files, monitor); }) {
  Hasher hasher;
  if (!own_.is_archive) {
    for (const std::string& name : weights_file_names(own_.around, chosen())) {
      stamp_file(hasher, own_.around.path_of(name));
    }
  }
  own_.stamp(hasher);
  if (base) base_.emplace(*base, sole_nemo).stamp(hasher);
  fingerprint_ = hasher.finish();
}

}  // namespace voxport
