// Looking into a written graph, whoever wrote it: what it stores, and what its layers compute.
#pragma once

#include <map>
#include <set>

#include "base/monitor.h"
#include "graph/value.h"

namespace voxport {

struct StoredWeight {
  // A lazy constant under the file's name for it. One of an unusual type is plain bytes.
  Value values;
  // It is multiplied with 8-bit activations as it is, not widened first.
  bool in_integer_product = false;
};

struct GraphFile {
  std::map<std::string, std::string> metadata;
  // In the order of their first use.
  std::vector<StoredWeight> weights;
};

// Reads no weights yet. The format goes by the file's extension.
GraphFile examine_graph_file(const fs::path& file);

// The entry for a weight's name, or for an end of it: an export script that wraps a model puts "model." or the like
// before every name.
template <class Named>
auto find_weight(Named& named, std::string name) {
  while (!named.contains(name) && name.find('.') != std::string::npos) name.erase(0, name.find('.') + 1);
  return named.find(name);
}

struct TappedFile {
  fs::path file;
  // By the name of a weight, the output that holds the result of the operation which reads it.
  std::map<std::string, std::string> outputs;
};

// A copy of `file` in the empty `folder` with more outputs, one for each of these biases and gains that it has. Those
// keep their names and their places under every way of quantizing, and in most other tools' files.
TappedFile tap_graph_file(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder,
                          Monitor& monitor);

}  // namespace voxport
