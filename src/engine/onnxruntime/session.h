// A graph that ONNX Runtime has loaded, as a Session.
#pragma once

#include <functional>
#include <optional>

#include "engine/engine.h"
#include "engine/onnxruntime/api.h"

namespace voxport::ort {

struct SessionSource {
  std::string name;  // For the profile.
  const OrtSessionOptions* options;
  std::function<Owned<OrtSession>(const OrtSessionOptions*)> create;
  const OrtMemoryInfo* host_memory;
  std::optional<int> cuda_device;
};

std::unique_ptr<Session> make_session(const SessionSource& source);

}  // namespace voxport::ort
