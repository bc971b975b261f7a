// Adds nodes and constants to an ONNX model: names them, shares those that are alike, and turns sizes into arithmetic.
#pragma once

#include "formats/onnx/model.h"
#include "graph/graph.h"

namespace voxport {

class OnnxBuilder {
 public:
  using Names = std::vector<std::string>;

  // Takes the graph's name, metadata and inputs.
  OnnxBuilder(const Graph& graph, int opset);

  int opset() const { return model_.opset; }
  // The nodes that follow are named after it.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  // Each returns the names of the results.
  Names node(OnnxModel::Node node, int output_count);
  std::string node(std::string type, Names inputs, op::Foreign::Attributes attributes = {});
  std::string initializer(const Value& constant);
  std::string integers(const std::vector<int64_t>& values);
  // i64 [count], computed from the shapes of the inputs.
  std::string sizes(const Shape& shape);
  // For an axis that no input has: `size` is i64 [1].
  void define_axis(const Dim& axis, std::string size) { axes_[axis.text()] = std::move(size); }

  void add_metadata(const std::string& key, std::string value) { model_.metadata[key] = std::move(value); }
  void declare(const std::string& name, const Value& value);
  // `results` are the names that the graph's outputs have had so far.
  OnnxModel finish(const Graph& graph, const Names& results);

 private:
  std::string unique(const std::string& wanted);
  std::string size(const Dim& dim);
  std::string size(const Dim::Factor& factor);

  OnnxModel model_;
  std::string scope_;
  std::map<std::string, int> name_counts_;
  std::map<std::string, std::string> axes_;
  // From a description of a node or a small constant to its results.
  std::map<std::string, Names> shared_;
};

}  // namespace voxport
