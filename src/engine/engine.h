// One small interface to run a graph, whatever the runtime.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "graph/precision.h"
#include "graph/state.h"

namespace voxport {

class Graph;
class Memory;

struct Port {
  std::string name;
  DType dtype;
  Sizes sizes;  // -1 on a dynamic axis.
};

// The states of one stream that an engine keeps to itself, whether or not the graph declares them. Stream uses it.
class Variables {
 public:
  Variables() = default;
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  virtual ~Variables() = default;

  virtual bool holds(const State& state) const = 0;
  // As Session::run, with no tensor at the ports of the states that it holds.
  virtual std::vector<Tensor> run(const std::vector<Tensor>& inputs) = 0;
  virtual void select_rows(const std::vector<int64_t>& rows) = 0;
  virtual void reset() = 0;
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
  // Null if every state is an input. The session must outlive the result.
  virtual std::unique_ptr<Variables> variables(int64_t /*rows*/) const { return nullptr; }
  // Where Stream keeps the caches that it passes in. It is the host's, unless the session runs on a device with its
  // own.
  virtual const Memory& cache_memory() const;

 private:
  virtual void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const = 0;
};

// When a loaded graph is compiled for its device.
enum class Compilation : uint8_t {
  from_files,  // At once, without keeping the graph, or even reading it if the cache has the result.
  now,         // At once, keeping the graph so that compiling it again needs no file.
  later,       // When it is first run, or by Engine::compile_sessions.
};

struct EngineOptions {
  // "onnxruntime" or "openvino". Empty is the first, unless the bundle, the device or the properties need OpenVINO.
  std::string name;
  // "cpu"; "cuda" or "cuda:N", with a GPU build of ONNX Runtime; or one of OpenVINO's.
  std::string device = "cpu";
  // 0 is one for each usable core. All engines of a process share one pool, which the first to open sizes.
  int threads = 0;

  // OpenVINO's, or those of ONNX Runtime's CUDA provider.
  std::map<std::string, std::string> properties;

  // The rest is for OpenVINO.
  Compilation compilation = Compilation::from_files;
  // Of weights that become int4 on their way to the engine.
  std::optional<int64_t> group_size;
  // Whether compiled models go into voxport's cache, unless the properties say where they go.
  bool caches_compiled = true;

  // Whether they choose an engine, a device or properties, any of which Engine::open may refuse.
  bool chooses_runtime() const;
};

class Engine {
 public:
  static std::shared_ptr<Engine> open(const EngineOptions& options = {});

  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // The one that it runs best, in which its tuned builds are written, and the options' size for their int4 groups.
  virtual std::string_view format() const { return "onnx"; }
  virtual std::optional<int64_t> group_size() const { return std::nullopt; }
  // Whether its tuned builds must do without our own operators, as those for a GPU must.
  virtual bool stock_operators_only() const { return false; }
  // Of its tuned builds. The stock int8 operators would leave a GPU for the CPU.
  Precision default_precision() const { return stock_operators_only() ? Precision::fp32 : Precision::int8; }
  // Whether running several batches at once, from threads of their own, makes better use of many cores.
  virtual bool gains_from_parallel_batches() const { return false; }

  virtual std::unique_ptr<Session> load(const fs::path& file) const = 0;
  // With its float weights stored at `precision`. Only OpenVINO does this, for its own format.
  virtual std::unique_ptr<Session> load_compressed(const fs::path& file, Precision precision) const;
  // From the content of a self-contained ONNX file.
  virtual std::unique_ptr<Session> load_bytes(std::string_view onnx) const = 0;
  // The same, for a graph that takes seconds to optimise and runs no faster for it.
  virtual std::unique_ptr<Session> load_unoptimized(std::string_view onnx) const { return load_bytes(onnx); }
  // For graphs that are never files, such as front ends.
  virtual std::unique_ptr<Session> compile(const Graph& graph) const = 0;

  // These compile all the sessions that it made, and free what was compiled. A session that is not compiled compiles
  // itself when it is run. In ONNX Runtime loading is compiling, and they do nothing.
  virtual void compile_sessions() const {}
  virtual void release_sessions() const {}
};

}  // namespace voxport
