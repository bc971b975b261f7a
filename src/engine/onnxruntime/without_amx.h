// Keeps ONNX Runtime's own kernels off AMX. In release 1.24 their integer products are wrong there for some shapes.
#pragma once

#include <memory>

namespace voxport::ort {

// The runtime asks Linux once for permission to use AMX, and Linux refuses while a thread has a signal stack that is
// too small for AMX's registers. So one of these must live while the runtime starts. Our kernels ask later, and get it.
// It does nothing if the process has that permission already.
class WithoutAmx {
 public:
  WithoutAmx();

 private:
  std::shared_ptr<void> signal_stack_;
};

}  // namespace voxport::ort
