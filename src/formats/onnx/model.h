// An ONNX model in plain structs, and its encoding. The writer sees Protocol Buffers only in model.cpp.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/files/output.h"
#include "base/monitor.h"
#include "checkpoint/tensors/onnx_file.h"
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

// The file in which one model, or several, keep their large weights.
class OnnxDataFile {
 public:
  // In a `shared` one, equal weights take one place.
  OnnxDataFile(const fs::path& file, bool shared) : file_(file), name_(file.filename().string()), shared_(shared) {}

  const std::string& name() const { return name_; }
  // Returns where the bytes start.
  uint64_t add(std::string_view bytes);
  void finish() { file_.finish(); }

 private:
  OutputFile file_;
  std::string name_;
  bool shared_;
  // By size and hash.
  std::map<std::pair<size_t, size_t>, uint64_t> offsets_;
};

struct OnnxSink {
  std::function<void(std::string_view)> write;
  // Where large weights go instead.
  OnnxDataFile* data = nullptr;
};

// Makes one weight at a time.
void encode_onnx(const OnnxModel& model, const OnnxSink& sink, Monitor& monitor);

}  // namespace voxport
