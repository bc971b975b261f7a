// One small interface to run a graph, whatever the runtime.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace voxport {

class Graph;

struct Port {
  std::string name;
  DType dtype;
  Sizes sizes;  // -1 on a dynamic axis.
};

// A loaded graph. Several threads may run it at once.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  virtual const std::vector<Port>& inputs() const = 0;
  virtual const std::vector<Port>& outputs() const = 0;
  virtual const std::map<std::string, std::string>& metadata() const = 0;

  // Tensors go by position; an input is converted if its port has another element type. An output for which `into`
  // holds a tensor is written there, which may be an input's memory.
  std::vector<Tensor> run(std::vector<Tensor> inputs, std::vector<Tensor> into = {}) const;

 private:
  virtual void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const = 0;
};

struct EngineOptions {
  std::string name = "onnxruntime";
  std::string device = "cpu";
  // 0 is one for each usable core. All engines of a process share one pool, which the first to open sizes.
  int threads = 0;
};

class Engine {
 public:
  static std::shared_ptr<Engine> open(const EngineOptions& options = {});

  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual std::unique_ptr<Session> load(const fs::path& file) const = 0;
  // From the content of a self-contained ONNX file.
  virtual std::unique_ptr<Session> load_bytes(std::string_view onnx) const = 0;
  // For graphs that are never files, such as front ends.
  virtual std::unique_ptr<Session> compile(const Graph& graph) const = 0;
};

}  // namespace voxport
