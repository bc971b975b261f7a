// A model as its makers published it: tensors, and the small files beside them. It knows no family.
#pragma once

#include <memory>
#include <optional>

#include "base/monitor.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

class CheckpointFiles;

// Copies share one set of mapped files.
class Checkpoint {
 public:
  // `path` is a folder, a weights or ONNX file (the files beside it count) or a .nemo archive. `base`, a folder or
  // archive, supplies the small files that `path` lacks, and the weights that an adapter changes. Where there was a
  // choice of weights, `monitor` is told which were taken.
  static Checkpoint open(const fs::path& path, const std::optional<fs::path>& base, Monitor& monitor);
  static Checkpoint open(const CheckpointFiles& files, Monitor& monitor);

  // The model that this one, or else its base, keeps in a folder of this name.
  Checkpoint subfolder(std::string_view name) const;

  // The same model in another form: with these tensors and these small files in place of all of its own.
  Checkpoint presented_as(StoredTensors tensors, const std::map<std::string, std::string>& files) const;

  // As given to `open`.
  const fs::path& path() const;
  // The files on disk that hold the tensors.
  std::vector<fs::path> weights_files() const;
  // The name of the (first) weights file, or of that member of the archive.
  std::string weights_name() const;

  // Its own files in name order, then those that only `base` has. Those of a subfolder start with its name.
  std::vector<std::string> file_names(std::string_view subfolder = {}) const;
  bool has_file(std::string_view name) const;
  // The error for a missing file suggests `base`.
  Bytes file(std::string_view name) const;
  // A text file as UTF-8: see decode_text.
  std::string text(std::string_view name) const;
  // A JSON or YAML file, parsed; absent if there is no such file.
  Config config(std::string_view name) const;

  // Without the wrappers (`state_dict`...) and prefixes (`module.`...) that training adds.
  const StoredTensors& tensors() const;
  // Whether an adapter has given this tensor values of its own.
  bool is_adapted(std::string_view name) const;
  // What the file holds beside its tensors: a pickle's `cfg` or `hyper_parameters`, or the settings of OnnxWeights or
  // of a TableFile.
  Config inner_settings() const;
  // Names of the classes and functions that a pickle mentions and that were not interpreted. None was ever run.
  std::vector<std::string> inert_globals() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace voxport
