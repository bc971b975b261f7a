// The file formats that a graph can be written in. A writer knows no family.
#pragma once

#include <optional>

#include "base/monitor.h"
#include "graph/graph.h"

namespace voxport {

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
};

struct Format {
  std::string_view name;
  // What messages call it.
  std::string_view title;
  // Throws a usage error, with what to use instead, for options that the format cannot express.
  void (*check)(const WriteOptions& options);
  // Quantizes an fp32 graph and writes it into `folder`. Returns the names of the new entries, the one to open first.
  std::vector<std::string> (*write)(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                                    Monitor& monitor);
  // The one engine that can run its files; empty if any can.
  std::string_view engine;
  // The least exact precision that it has.
  Precision lowest = Precision::int4;
  // Its graphs take a window of audio of one length.
  bool fixed_shapes = false;
  // Its clients run any graph, so every family can be exported in its tuned layout.
  bool takes_any_layout = false;
  // Its tuned files use our kernels. Its others quantize activations with one scale for a whole batch.
  bool has_own_kernels = false;
  // Its int8 layers round their inputs too, unless they are widened.
  bool rounds_inputs = false;
  // Its files of floats can be given a lower precision without their checkpoint, when loaded or saved again.
  bool compressible = false;
  // The files, if any, that its clients expect in a bundle of this precision alone.
  std::map<std::string, std::string> (*companions)(const WriteOptions& options) = nullptr;
  // As `write` for each of several graphs, if the format can store once the weights that they have in common.
  std::vector<std::vector<std::string>> (*write_together)(const std::vector<Graph>& graphs, const fs::path& folder,
                                                          const WriteOptions& options, Monitor& monitor) = nullptr;
};

// Null if there is none.
const Format* find_format(std::string_view name);
// Throws a usage error that lists the formats.
const Format& format_named(std::string_view name);

// "model" for fp32, else as in "model.int8".
std::string file_stem(std::string_view graph_name, Precision precision);

}  // namespace voxport
