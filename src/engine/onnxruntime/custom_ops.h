// The tuned operators of fusion/ as ONNX Runtime's custom operators, on its thread pool.
#pragma once

#include "engine/onnxruntime/api.h"

namespace voxport::ort {

// Must return before any other session is made. The first session that has our operators adds their domain to a table
// of the whole process, which ONNX Runtime searches and reads without a lock; later sessions only read it.
// `options` are those of a session that the environment can make.
void register_custom_ops(const OrtEnv* environment, OrtSessionOptions* options);

void add_custom_ops(OrtSessionOptions* options);

}  // namespace voxport::ort
