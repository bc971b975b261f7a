#include "checkpoint/checkpoint_files.h"

#include "checkpoint/adapter.h"
#include "checkpoint/choose_weights.h"
#include "checkpoint/language_adapter.h"
#include "checkpoint/model_files.h"
#include "checkpoint/tensors/onnx_file.h"
#include "checkpoint/tensors/weights_file.h"
#include "checkpoint/training_run.h"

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

fs::path top_of(const fs::path& path) {
  if (adapter_language(path).empty() || names_folder(path)) return path;
  return path.has_parent_path() ? path.parent_path() : ".";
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

void CheckpointFiles::Place::add_weights(const std::string& prefix, NamedFiles& files) const {
  for (const std::string& name : is_archive ? std::set{*chosen} : weights_file_names(around, *chosen)) {
    // Opening the checkpoint says more of a shard that is missing.
    if (std::error_code error; fs::is_regular_file(around.path_of(name), error))
      files.emplace(prefix + name, around.path_of(name));
  }
}

CheckpointFiles::CheckpointFiles(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor)
    : path_(path),
      top_(top_of(path)),
      save_(names_folder(top_) ? choose_save(FileSet::of_folder(top_), monitor) : std::nullopt),
      own_(save_.value_or(top_), [&](const FileSet& files) { return choose_weights(files, monitor); }) {
  if (!base) return;
  Monitor silent;
  base_.emplace(*base,
                [&](const FileSet& files) { return is_adapter() ? choose_weights(files, silent) : sole_nemo(files); });
}

bool CheckpointFiles::is_adapter() const { return is_adapter_name(chosen()) && own_.around.has(kAdapterConfig); }

const std::string& CheckpointFiles::chosen_in_base() const {
  require(base_.has_value(), "{} is a PEFT adapter; use `base` to name the model that it was trained from", path_);
  return *base_->chosen;
}

// People save the tokenizer once, at the top of a run.
CheckpointFiles::Sets CheckpointFiles::open_own(Monitor& monitor) const {
  Sets sets = own_.open(monitor);
  if (save_) sets.push_back(FileSet::of_folder(top_));
  return sets;
}

NamedFiles CheckpointFiles::model_files() const {
  NamedFiles files = own_.has_loose_files() ? side_files_in(own_.around) : NamedFiles();
  // Such a graph has all its settings in that one file, and may share its folder with many others.
  if (const auto settings = files.find(chosen() + ".json"); settings != files.end()) files = NamedFiles{*settings};
  own_.add_weights("", files);
  if (top_ != path_) files.emplace(language_adapter(), path_);
  if (save_) files.merge(side_files_in(FileSet::of_folder(top_)));
  if (base_ && (base_->is_archive || is_adapter())) base_->add_weights("base/", files);
  if (base_ && base_->has_loose_files()) files.merge(side_files_in(base_->around));
  return files;
}

std::optional<fs::path> CheckpointFiles::find(std::string_view name) const {
  if (own_.has_loose_files() && own_.around.has(name)) return own_.around.path_of(name);
  if (save_ && FileSet::of_folder(top_).has(name)) return top_ / name;
  if (base_ && base_->has_loose_files() && base_->around.has(name)) return base_->around.path_of(name);
  return std::nullopt;
}

Config adapter_config_of(const fs::path& path) {
  Monitor silent;
  std::error_code error;
  const fs::path folder =
      fs::is_directory(path, error) ? choose_save(FileSet::of_folder(path), silent).value_or(path) : path.parent_path();
  const fs::path file = folder / kAdapterConfig;
  if (!fs::exists(file, error) || !CheckpointFiles(path, std::nullopt, silent).is_adapter()) return {};
  return Config::parse_json(Bytes::map(file).view(), std::string(kAdapterConfig));
}

}  // namespace voxport
