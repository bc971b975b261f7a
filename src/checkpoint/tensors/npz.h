// NumPy's files of arrays.
#pragma once

#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

inline bool is_npy(const Bytes& file) { return file.view().starts_with("\x93NUMPY"); }
StoredTensor read_npy(const Bytes& file);

// By name, without ".npy".
StoredTensors read_npz(const fs::path& file);

}  // namespace voxport
