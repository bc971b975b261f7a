#include "checkpoint/checkpoint_files.h"

#include "checkpoint/choose_weights.h"
#include "checkpoint/model_files.h"
#include "checkpoint/tensors/onnx_file.h"
#include "checkpoint/tensors/weights_file.h"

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

// The name of the weights that a file stands for, in the folder that has their side files.
std::string name_of_weights(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const std::string name = (file.string().ends_with(".onnx.json") ? file.stem() : file.filename()).string();
  const bool is_below = folder.filename() == fs::path(kGraphInSubfolder).parent_path() &&
                        name.ends_with(kOnnxExtension) && !fs::exists(folder / "config.json") &&
                        !fs::exists(folder / (name + ".json"));
  return is_below ? (folder.filename() / name).string() : name;
}

fs::path folder_of_weights(const fs::path& file) {
  return fs::path(name_of_weights(file)).has_parent_path() ? file.parent_path().parent_path() : file.parent_path();
}

}  // namespace

CheckpointFiles::Place::Place(const fs::path& path,
                              const std::function<std::optional<std::string>(const FileSet&)>& choose)
    : is_folder(names_folder(path)),
      around(FileSet::of_folder(is_folder ? path : folder_of_weights(path))),
      chosen(is_folder ? choose(around) : name_of_weights(path)),
      is_archive(chosen && format_of(around.read(*chosen)) == FileFormat::archive) {}

CheckpointFiles::Sets CheckpointFiles::Place::open(Monitor& monitor) const {
  Sets sets;
  if (is_archive) sets.push_back(FileSet::of_archive(around.path_of(*chosen), monitor));
  if (has_loose_files()) sets.push_back(around);
  return sets;
}

CheckpointFiles::CheckpointFiles(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor)
    : path_(path), own_(path, [&](const FileSet& files) { return choose_weights(files, monitor); }) {
  if (base) base_.emplace(*base, sole_nemo);
}

NamedFiles CheckpointFiles::model_files() const {
  NamedFiles files = own_.has_loose_files() ? side_files_in(own_.around) : NamedFiles();
  // Such a graph has all its settings in that one file, and may share its folder with many others.
  if (const auto settings = files.find(chosen() + ".json"); settings != files.end()) files = NamedFiles{*settings};
  for (const std::string& name : own_.is_archive ? std::set{chosen()} : weights_file_names(own_.around, chosen())) {
    // Opening the checkpoint says more of a shard that is missing.
    if (std::error_code error; fs::is_regular_file(own_.around.path_of(name), error))
      files.emplace(name, own_.around.path_of(name));
  }
  if (base_ && base_->is_archive) files.emplace("base/" + *base_->chosen, base_->around.path_of(*base_->chosen));
  if (base_ && base_->has_loose_files()) files.merge(side_files_in(base_->around));
  return files;
}

std::optional<fs::path> CheckpointFiles::find(std::string_view name) const {
  for (const Place* place : {&own_, base_ ? &*base_ : nullptr}) {
    if (place != nullptr && place->has_loose_files() && place->around.has(name)) return place->around.path_of(name);
  }
  return std::nullopt;
}

}  // namespace voxport
