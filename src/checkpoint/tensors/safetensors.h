// The safetensors format.
#pragma once

#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

StoredTensors read_safetensors(const Bytes& file);

}  // namespace voxport
