// An ONNX model in plain structs, and its encoding. Only model.cpp sees Protocol Buffers.
#pragma once

#include <functional>
#include <map>

#include "base/monitor.h"
#include "base/output.h"
#include "graph/value.h"

namespace voxport {

struct OnnxModel {
  struct Port {
    std::string name;
    DType dtype;
    Shape shape;
  };
  struct Node {
    std::string domain;
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    op::Foreign::Attributes attributes;
  };

  std::string name;
  int opset = 0;
  std::map<std::string, std::string> metadata;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // What a runtime cannot infer: the results of operators that are not standard.
  std::vector<Port> intermediates;
  std::vector<Node> nodes;
  // Constants, by name.
  std::vector<std::pair<std::string, Value>> initializers;

  uint64_t weight_bytes() const;
};

// ONNX's number for an element type.
int64_t onnx_type(DType dtype);

struct OnnxSink {
  std::function<void(std::string_view)> write;
  // Where large weights go instead, and the name by which the model refers to that file.
  OutputFile* data = nullptr;
  std::string data_name;
};

// Makes one weight at a time.
void encode_onnx(const OnnxModel& model, const OnnxSink& sink, Monitor& monitor);

}  // namespace voxport
