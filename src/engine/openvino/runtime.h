// The little of OpenVINO that the engine uses. A module implements it, so that the program needs OpenVINO only once
// this engine is opened, and so that one file alone includes its headers. Failures are standard exceptions.
#pragma once

#include "engine/engine.h"

namespace voxport::openvino {

using Properties = std::map<std::string, std::string>;

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Interface {
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

// Runs a compiled model on one thread at a time, and holds its variables. It keeps that model alive.
struct Request : Interface {
  // Tensors go by position. What is returned is a copy, here and below.
  virtual std::vector<Tensor> run(const std::vector<Tensor>& inputs) = 0;
  virtual Tensor variable(const std::string& name) = 0;
  virtual void set_variable(const std::string& name, const Tensor& value) = 0;
  virtual void reset_variable(const std::string& name) = 0;
  virtual void reset_variables() = 0;
};

struct Compiled : Interface {
  virtual Signature signature() const = 0;
  virtual std::unique_ptr<Request> request() = 0;
};

// A graph that was read, and is tied to no device.
struct Model : Interface {
  virtual Signature signature() const = 0;
  // With `input_sizes`, for inputs of those sizes only.
  virtual std::unique_ptr<Compiled> compile(const std::string& device, const Properties& properties,
                                            const std::vector<Sizes>& input_sizes) const = 0;
};

struct Runtime : Interface {
  // Of the voxport that the module was built with. It stays first, so that a module of any release can be asked.
  virtual std::string version() const = 0;
  virtual std::vector<std::string> devices() const = 0;
  // They hold for whatever that device compiles, also on behalf of AUTO.
  virtual void set_defaults(const std::string& device, const Properties& properties) = 0;

  // Of IR or of ONNX.
  virtual std::unique_ptr<Model> read(const fs::path& file) = 0;
  virtual std::unique_ptr<Model> read(std::string_view content, const Bytes& weights) = 0;
  // If the cache has the result, the graph is never read.
  virtual std::unique_ptr<Compiled> compile(const fs::path& file, const std::string& device,
                                            const Properties& properties) = 0;
};

// The module's one symbol. The caller owns the result.
constexpr const char* kEntryName = "voxport_new_openvino_runtime";
using Entry = Runtime* (*)();

}  // namespace voxport::openvino
