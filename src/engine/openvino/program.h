// One graph on its way to a device: read, compiled, released and compiled again, each when it is asked for or needed.
#pragma once

#include <list>
#include <mutex>

#include "engine/openvino/runtime.h"
#include "formats/openvino/openvino.h"

namespace voxport::openvino {

// What is compiled: a file, or content in memory, which may have been made from that file.
struct Source {
  fs::path file;
  Bytes content;
  Bytes weights;
  // How the content was made from the file.
  std::string recipe;
};

struct Target {
  std::string device;
  Properties properties;
  // Compile once for each set of input sizes.
  bool static_shapes = false;
  // Compile once for each request. Requests with variables that take turns on one compiled model corrupt the CPU
  // plugin's memory.
  bool exclusive = false;
};

// Several threads may use it at once.
class Program {
 public:
  Program(std::shared_ptr<Runtime> runtime, Source source, Target target, Compilation compilation);

  const Signature& signature() const { return signature_; }
  // For the profile.
  std::string name() const { return source_.file.empty() ? "graphs made in memory" : source_.file.stem().string(); }
  void compile();
  // Requests that are in use go on working.
  void release();

  // For inputs of these sizes. It returns to the program's pool when its last owner releases it.
  std::shared_ptr<Request> request(const std::vector<Tensor>& inputs);

 private:
  struct Variant;

  std::unique_ptr<Model> read() const;
  std::unique_ptr<Compiled> compile_for(const std::vector<Sizes>& input_sizes) const;
  std::shared_ptr<Variant> variant(const std::vector<Sizes>& input_sizes);

  std::shared_ptr<Runtime> runtime_;
  Source source_;
  Target target_;
  // Null if the graph is not kept.
  std::unique_ptr<Model> model_;
  Signature signature_;
  std::mutex mutex_;
  // The most recently used first.
  std::list<std::shared_ptr<Variant>> variants_;
};

// Throws the exception being handled again, without the places in OpenVINO's source that its messages are full of.
[[noreturn]] void rethrow_plainly();

template <class Function>
decltype(auto) plainly(const Function& function) {
  try {
    return function();
  } catch (const std::exception&) {
    rethrow_plainly();
  }
}

}  // namespace voxport::openvino
