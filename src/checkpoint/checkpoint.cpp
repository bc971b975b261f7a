#include "checkpoint/checkpoint.h"

#include <algorithm>
#include <ranges>

#include "base/files/foreign_weights.h"
#include "base/files/text_file.h"
#include "base/format.h"
#include "base/utf8.h"
#include "checkpoint/adapter.h"
#include "checkpoint/archive/failed_download.h"
#include "checkpoint/checkpoint_files.h"
#include "checkpoint/choose_weights.h"
#include "checkpoint/config/pickled_settings.h"
#include "checkpoint/language_adapter.h"
#include "checkpoint/tensors/torch.h"
#include "checkpoint/tensors/weights_file.h"

namespace voxport {
namespace {

using FileSets = CheckpointFiles::Sets;

std::set<std::string> names_in(const FileSets& sets, std::string_view subfolder) {
  std::set<std::string> names;
  for (const FileSet& files : sets) {
    for (std::string& name : files.names(subfolder)) names.insert(std::move(name));
  }
  return names;
}

// What cannot be read may be whole, and another toolkit's.
WeightsFile read_own_weights(const FileSet& files, const std::string& name) {
  try {
    return read_weights_file(files, name);
  } catch (const Error&) {
    refuse_foreign_weights(files.label(name));
    throw;
  }
}

void take_language_adapter(const CheckpointFiles& files, StoredTensors& model) {
  if (files.language_adapter().empty()) return;
  const WeightsFile adapter = read_weights_file(files.beside_language_adapter(), files.language_adapter());
  with_context(fmt("cannot apply the adapter {}", files.path()),
               [&] { apply_language_adapter(adapter.tensors, model); });
}

}  // namespace

struct Checkpoint::State {
  fs::path path;
  // The first holds the weights.
  FileSets own;
  FileSets base;
  WeightsFile weights;
  std::set<std::string, std::less<>> adapted;
  // If there are any, they hide the small files on disk.
  std::map<std::string, Bytes, std::less<>> presented;

  const FileSet* holder_of(std::string_view name) const {
    if (!presented.empty()) return nullptr;
    for (const FileSets* sets : {&own, &base}) {
      for (const FileSet& files : *sets) {
        if (files.has(name)) return &files;
      }
    }
    return nullptr;
  }
};

Checkpoint Checkpoint::open(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor) {
  return open(CheckpointFiles(path, base, monitor), monitor);
}

Checkpoint Checkpoint::open(const CheckpointFiles& files, Monitor& monitor) {
  auto state = std::make_shared<State>();
  state->path = files.path();
  state->own = files.open_own(monitor);
  const FileSet& holder = state->own.front();
  const std::string name = holder.is_archive() ? choose_weights(holder, monitor) : files.chosen();

  state->weights = read_own_weights(holder, name);
  require(!state->weights.is_adapter || files.is_adapter(),
          "{} is a PEFT (LoRA) adapter; it must be named as PEFT saved it, and have its {} beside it",
          holder.label(name), kAdapterConfig);
  // A graph may be of use as it is.
  require(!state->weights.tensors.empty() || state->weights.settings,
          "{} holds no weights; expected a state dict of named tensors", holder.label(name));

  state->base = files.open_base(monitor);
  Checkpoint checkpoint;
  checkpoint.state_ = state;
  if (!files.is_adapter()) {
    take_language_adapter(files, state->weights.tensors);
    return checkpoint;
  }

  std::string in_base = files.chosen_in_base();
  const FileSet& base = state->base.front();
  if (base.is_archive()) in_base = choose_weights(base, monitor);
  WeightsFile whole = read_weights_file(base, in_base);
  take_language_adapter(files, whole.tensors);
  with_context(fmt("cannot apply the adapter {} to {}", files.path(), base.location()), [&] {
    require(!whole.is_adapter, "that is an adapter too");
    state->adapted = merge_adapter(state->weights.tensors, checkpoint.config(kAdapterConfig), whole.tensors);
  });
  whole.names = state->weights.names;
  state->weights = std::move(whole);
  return checkpoint;
}

Checkpoint Checkpoint::subfolder(std::string_view name) const {
  const std::string config = fmt("{}/config.json", name);
  file(config);  // For its error.
  const FileSet& holder = *state_->holder_of(config);
  require(!holder.is_archive(), "{} keeps another model in {}; unpack the archive", holder.location(), name);
  Monitor silent;
  return open(holder.path_of(name), std::nullopt, silent);
}

Checkpoint Checkpoint::presented_as(StoredTensors tensors, const std::map<std::string, std::string>& files) const {
  auto state = std::make_shared<State>(*state_);
  state->weights.tensors = std::move(tensors);
  state->presented = {files.begin(), files.end()};
  Checkpoint checkpoint;
  checkpoint.state_ = state;
  return checkpoint;
}

const fs::path& Checkpoint::path() const { return state_->path; }

std::vector<fs::path> Checkpoint::weights_files() const {
  std::vector<fs::path> paths;
  for (const std::string& name : state_->weights.names) paths.push_back(state_->own.front().path_of(name));
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

std::string Checkpoint::weights_name() const { return state_->weights.names.front(); }

std::vector<std::string> Checkpoint::file_names(std::string_view subfolder) const {
  if (!state_->presented.empty()) {
    const auto names = std::views::keys(state_->presented);
    return subfolder.empty() ? std::vector<std::string>(names.begin(), names.end()) : std::vector<std::string>();
  }
  const std::set<std::string> own = names_in(state_->own, subfolder);
  std::vector<std::string> names(own.begin(), own.end());
  std::ranges::set_difference(names_in(state_->base, subfolder), own, std::back_inserter(names));
  return names;
}

bool Checkpoint::has_file(std::string_view name) const {
  return state_->presented.contains(name) || state_->holder_of(name) != nullptr;
}

Bytes Checkpoint::file(std::string_view name) const {
  if (const auto found = state_->presented.find(name); found != state_->presented.end()) return found->second;
  const FileSet* holder = state_->holder_of(name);
  if (holder == nullptr) {
    fail("{} comes without {}{}; use `base` to name the model that it was trained from", path(), name,
         state_->base.empty() ? "" : fmt(", and so does {}", state_->base.back().location()));
  }
  const Bytes bytes = holder->read(name);
  with_context(holder->label(name), [&] { refuse_lfs_pointer(bytes); });
  return bytes;
}

std::string Checkpoint::text(std::string_view name) const {
  const Bytes bytes = file(name);
  return with_context(name, [&] {
    refuse_web_page(bytes);
    return decode_text(bytes.view());
  });
}

Config Checkpoint::config(std::string_view name) const {
  if (!has_file(name)) {
    // Absent, but errors about its keys still name the file.
    return Config::parse_json("null", fmt("{} (no such file)", name));
  }
  const Bytes bytes = file(name);
  with_context(name, [&] { refuse_web_page(bytes); });
  // All JSON is YAML too.
  return (name.ends_with(".json") ? Config::parse_json : Config::parse_yaml)(bytes.view(), std::string(name));
}

const StoredTensors& Checkpoint::tensors() const { return state_->weights.tensors; }

bool Checkpoint::is_adapted(std::string_view name) const { return state_->adapted.contains(name); }

Config Checkpoint::inner_settings() const {
  const auto& pickles = state_->weights.pickles;
  return pickles.empty() ? state_->weights.settings : settings_in(pickles.front()->root(), weights_name());
}

std::vector<std::string> Checkpoint::inert_globals() const {
  std::set<std::string> names;
  for (const auto& pickle : state_->weights.pickles) {
    for (const std::string& name : pickle->globals()) {
      if (!is_interpreted_global(name)) names.insert(repair_utf8(name));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace voxport
