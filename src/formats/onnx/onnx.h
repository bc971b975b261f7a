// Graphs as ONNX files.
#pragma once

#include <map>
#include <string>

#include "formats/format.h"

namespace voxport {

Format onnx_format();

constexpr int kLowestOpset = 13;
constexpr int kDefaultOpset = 17;
constexpr int kHighestOpset = 23;

struct OnnxOptions {
  int opset = kDefaultOpset;
  // With the operators of fusion/, and with its weights in a file of their own so that they are mapped, not read.
  bool tuned = false;
  // False spells out every compound operation's definition, which gives a reference for the fused forms.
  bool fused = true;
  // Weights that add up to more go to "<file>.data". Protocol Buffers cannot read a message of 2 GiB.
  uint64_t max_inline_bytes = 2'100'000'000;
  // A tuned graph's convolutions are int8 if its linear layers are. This makes them so in a graph that has none.
  bool int8 = false;
  // Gives four bits to the int8 linear layers of a tuned graph that tolerate them.
  bool int4 = false;
  std::string_view data_suffix = FileNaming().data_suffix;
};

// Returns the names of the files written. The same graph always gives the same bytes.
std::vector<std::string> write_onnx(const Graph& graph, const fs::path& file, const OnnxOptions& options,
                                    Monitor& monitor);
// The content of a self-contained file.
std::string onnx_bytes(const Graph& graph, const OnnxOptions& options = {});

// Of any ONNX file, without reading its weights.
std::map<std::string, std::string> read_onnx_metadata(const fs::path& file);

}  // namespace voxport
