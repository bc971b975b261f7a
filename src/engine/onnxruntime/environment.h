// ONNX Runtime's one environment in a process, with the thread pool and the memory arena that all sessions share.
#pragma once

#include "engine/onnxruntime/api.h"

namespace voxport::ort {

// It is never released: sessions in static objects may outlive any owner.
class Environment {
 public:
  // If the program that we are part of has made it already, that one is used as it is.
  explicit Environment(int threads);

  const OrtEnv* handle() const { return handle_; }
  const OrtMemoryInfo* memory() const { return memory_; }
  // With the threads and the arena.
  Owned<OrtSessionOptions> session_options() const;

 private:
  int threads_;
  bool has_thread_pool_ = true;
  OrtEnv* handle_;
  OrtMemoryInfo* memory_;
};

}  // namespace voxport::ort
