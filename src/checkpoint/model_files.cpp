#include "checkpoint/model_files.h"

#include <algorithm>

#include "base/os/file_status.h"
#include "checkpoint/choose_weights.h"

namespace voxport {
namespace {

// Far above any config that names files.
constexpr size_t kMostConfigBytes = 1'000'000;

// What cannot be read is no part of the model, or else the family says what is wrong with it.
bool is_readable(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && may_read(file);
}

// FunASR and NeMo give the names of their tokenizer and statistics in the config.
std::string configs_that_name_files(const FileSet& folder) {
  std::string text;
  for (const char* name : {"config.yaml", "configuration.json", "model_config.yaml"}) {
    if (is_readable(folder.path_of(name))) text += folder.read(name).view().substr(0, kMostConfigBytes);
  }
  return text;
}

// As the whole of a value, or as the last part of a path.
bool mentions(std::string_view configs, std::string_view name) {
  for (size_t at = configs.find(name, 1); at != configs.npos; at = configs.find(name, at + 1)) {
    const std::string_view next = configs.substr(at + name.size(), 1);
    if (std::string_view("/\\: \"'").find(configs[at - 1]) != configs.npos &&
        std::string_view(" \"',}\r\n").find(next) != configs.npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_voice_file_name(std::string_view name) {
  return name.ends_with(".bin") || name.ends_with(".pt") || name.ends_with(".npy");
}

bool is_voice_archive_name(std::string_view name) {
  return name.starts_with(kVoicesFolder) && (name.ends_with(".bin") || name.ends_with(".npz"));
}

bool is_side_file_name(std::string_view name) {
  constexpr std::string_view kEndings =
      "config.json config.yaml configuration.json .onnx.json .bin.json .mvn .model tokenizer.json tokens.json "
      "tokens_map.json "
      "tokens.txt vocab.json vocab.txt vocabulary.json vocabulary.txt merges.txt";
  return (name.starts_with("tokenizer") && name.ends_with(".tar")) || is_voice_archive_name(name) ||
         std::ranges::any_of(split(kEndings, ' '), [&](std::string_view ending) { return name.ends_with(ending); });
}

NamedFiles side_files_in(const FileSet& folder) {
  NamedFiles files;
  const auto add = [&](const std::string& name) {
    if (is_readable(folder.path_of(name))) files.emplace(name, folder.path_of(name));
  };
  const std::string configs = configs_that_name_files(folder);
  for (const std::string& name : folder.names()) {
    if (is_side_file_name(name) || (mentions(configs, name) && !is_named_like_weights(name))) add(name);
  }
  for (const std::string& name : folder.names(kVoicesFolder)) {
    if (is_voice_file_name(name)) add(name);
  }
  // Other subfolders with a model in them are earlier saves of a training run.
  for (const std::string& subfolder : folder.subfolders()) {
    // As NeMo's script for training a tokenizer leaves it.
    if (subfolder.starts_with("tokenizer")) add(subfolder + "/tokenizer.model");
    if (!subfolder.ends_with("tokenizer") || !folder.has(subfolder + "/config.json")) continue;
    for (const std::string& name : FileSet::of_folder(folder.path_of(subfolder)).names()) {
      if (is_side_file_name(name) || is_named_like_weights(name)) add(fmt("{}/{}", subfolder, name));
    }
  }
  return files;
}

}  // namespace voxport
