// Keeps ONNX Runtime's own kernels off AMX. In release 1.24 their integer products are wrong there for some shapes.
#pragma once

#include <csignal>
#include <vector>

namespace voxport::ort {

// The runtime asks Linux once for leave to use AMX, and Linux refuses while a thread has a signal stack that is too
// small for AMX's registers. So one of these must live while the runtime starts. Our kernels ask later, and get it.
// It does nothing if the process has that leave already.
class WithoutAmx {
 public:
  WithoutAmx();
  ~WithoutAmx();
  WithoutAmx(const WithoutAmx&) = delete;
  WithoutAmx& operator=(const WithoutAmx&) = delete;

 private:
  std::vector<char> memory_;
  stack_t earlier_{};
  bool installed_ = false;
};

}  // namespace voxport::ort
