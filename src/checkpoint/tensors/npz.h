// NumPy's files of arrays.
#pragma once

#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

inline bool is_npy(const Bytes& file) { return file.view().starts_with("\x93NUMPY"); }
StoredTensor read_npy(const Bytes& file);

// By name, without ".npy".
StoredTensors read_npz(const fs::path& file);
StoredTensors read_npz(const Bytes& file);

// The content of such files. The archive is not compressed, and holds less than 4 GB.
std::string npy_bytes(const Tensor& array);
std::string npz_bytes(const std::map<std::string, Tensor>& arrays);

}  // namespace voxport
