// NumPy's archives of arrays.
#pragma once

#include "checkpoint/stored_tensor.h"

namespace voxport {

// By name, without ".npy".
StoredTensors read_npz(const fs::path& file);

}  // namespace voxport
