// Sizes as values that OpenVINO computes from the shapes of a graph's inputs. Each is computed once.
#pragma once

#include <map>

#include "graph/value.h"

namespace voxport {

class ShapeArithmetic {
 public:
  // `axes` has the sizes of those named axes that no input has.
  ShapeArithmetic(std::string graph_name, std::vector<Value> inputs, std::map<std::string, Value> axes)
      : graph_name_(std::move(graph_name)), inputs_(std::move(inputs)), axes_(std::move(axes)) {}

  // i64 [1], and i64 [rank].
  Value size(const Dim& dim);
  Value sizes(const Shape& shape);

 private:
  Value size(const Dim::Factor& factor);

  std::string graph_name_;
  std::vector<Value> inputs_;
  std::map<std::string, Value> axes_;
  // By the text of a size or a shape.
  std::map<std::string, Value> known_;
};

}  // namespace voxport
