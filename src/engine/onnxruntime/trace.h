// ONNX Runtime's own record of the nodes that a session ran, which goes into the profile.
#pragma once

#include "base/files/output.h"
#include "engine/onnxruntime/api.h"

namespace voxport::ort {

class Trace {
 public:
  Trace(std::string stage, const OrtSessionOptions* options);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  // Reads the record, which the session must have written by ending.
  ~Trace();

  // Those given, and set to record.
  const OrtSessionOptions* options() const { return options_.get(); }

 private:
  std::string stage_;
  StagedFolder scratch_;
  Owned<OrtSessionOptions> options_;
};

}  // namespace voxport::ort
