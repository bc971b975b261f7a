// The file formats that a graph, or a table of tensors, can be written in. A writer knows no family.
#pragma once

#include <optional>
#include <set>

#include "base/monitor.h"
#include "formats/file_naming.h"
#include "graph/graph.h"
#include "graph/tensor_table.h"

namespace voxport {

constexpr std::string_view kDefaultFormat = "onnx";

struct WriteOptions {
  Precision precision = Precision::fp32;
  // ONNX only.
  std::optional<int> opset;
  // For this machine's cache, not for other runtimes.
  bool tuned = false;
  // For int4: how many inputs of an output channel share a scale.
  std::optional<int64_t> group_size;
  // The bundle has no other precision that a file's name must tell from this one.
  bool only_precision = false;
  FileNaming naming;
};

struct NamedGraph {
  std::string name;
  Precision precision = Precision::fp32;
};

// How to read a format's files in a folder that has no manifest. The functions are null if that cannot be done.
struct ForeignFiles {
  // Of the file `name`, in a folder that has the files `names`.
  bool (*is_graph)(const fs::path& name, const std::set<fs::path>& names) = nullptr;
  NamedGraph (*identify)(const fs::path& file) = nullptr;
  // The entries by which a family recognizes its graphs.
  std::map<std::string, std::string> (*metadata)(const fs::path& file) = nullptr;
  // Of the file with the same stem that holds a graph's weights, if every graph has one.
  std::string_view weights_extension;
  // Of the files of weights that a graph may refer to by any name.
  std::vector<std::string_view> data_extensions;
};

struct Format {
  std::string_view name;
  // What messages call it.
  std::string_view title;
  // Of the entry that a runtime opens, and whether that is a folder. A table's file is told by its content, and has
  // none here.
  std::string_view extension;
  bool is_package = false;
  // The Python function with which its own runtime opens such an entry.
  std::string_view python_loader;
  // From the most exact to the least.
  std::vector<Precision> precisions;
  // The part of `check` that is about the other options.
  void (*check_options)(const WriteOptions& options);
  // Quantizes an fp32 graph and writes it into `folder`. Returns the names of the new entries, the one to open first.
  std::vector<std::string> (*write)(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                                    Monitor& monitor);
  // For a format of tables, in place of `write`: quantizes one, writes it into `folder` and returns its file's name.
  std::string (*write_table)(const TensorTable& table, const fs::path& folder, const WriteOptions& options,
                             Monitor& monitor) = nullptr;
  // Its runtime looks for one file of one name in a folder.
  bool one_precision = false;
  // The one engine that can run its files; empty if any can.
  std::string_view engine;
  // The precision that is written unless another is asked for.
  Precision usual = Precision::fp32;
  // Its graphs take a window of audio of one length.
  bool fixed_shapes = false;
  // Its clients run any graph, so every family can be exported in its tuned layout.
  bool takes_any_layout = false;
  // Its tuned files use our kernels. Its others quantize activations with one scale for a whole batch.
  bool has_own_kernels = false;
  // Its int8 layers quantize their inputs too, unless they are widened.
  bool quantizes_inputs = false;
  // Its engine's last bits change with a row's padding, and rounding a quantized layer's input magnifies them.
  bool engine_feels_padding = false;
  // The files, if any, that its clients expect in a bundle of this precision alone.
  std::map<std::string, std::string> (*companions)(const WriteOptions& options) = nullptr;
  // As `write` for each of several graphs, if the format can store once the weights that they have in common.
  std::vector<std::vector<std::string>> (*write_together)(const std::vector<Graph>& graphs, const fs::path& folder,
                                                          const WriteOptions& options, Monitor& monitor) = nullptr;
  // If a file of floats can be given a lower precision without its checkpoint: writes it so, as the graph `name`.
  // Returns what `write` does.
  std::vector<std::string> (*compress)(const fs::path& file, std::string_view name, const fs::path& folder,
                                       const WriteOptions& options, Monitor& monitor) = nullptr;
  // Reads a file back as a graph. A format with fixed shapes needs it, as only the file says what its window is.
  Graph (*read)(const fs::path& file) = nullptr;
  // For a file whose graph samples `normal` noise: the content of one that takes it as a last input, for a seed to
  // decide.
  std::string (*with_noise_input)(std::string_view file) = nullptr;
  ForeignFiles foreign;

  // Throws a usage error, with what to use instead, for options that the format cannot express.
  void check(const WriteOptions& options) const;
  Precision lowest() const { return precisions.back(); }
  // Whether its files can be compressed when they are loaded or saved again.
  bool compressible() const { return compress != nullptr; }
  bool holds_tables() const { return write_table != nullptr; }
};

// Where a folder without a manifest has graphs in several of them, the last one counts.
const std::vector<Format>& formats();
std::vector<std::string_view> format_names();
// These two give null if there is none. The second goes by the extension alone.
const Format* find_format(std::string_view name);
const Format* find_format_of(const fs::path& file);
// Throws a usage error that lists the formats.
const Format& format_named(std::string_view name);

// "model" for fp32, else as in "model.int8".
std::string file_stem(std::string_view graph_name, Precision precision);

}  // namespace voxport
