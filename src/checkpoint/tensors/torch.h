// The files that torch.save writes: a zip archive since PyTorch 1.6, and pickles in a row before.
#pragma once

#include "checkpoint/archive/pickle.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

struct TorchFile {
  StoredTensors tensors;
  std::shared_ptr<const Pickle> pickle;
};

TorchFile read_torch_zip(const Bytes& file);
// For such a file that holds one tensor, and no state dict.
StoredTensor read_torch_tensor(const Bytes& file);

bool is_legacy_torch(const Bytes& file);
TorchFile read_legacy_torch(const Bytes& file);

// Whether reading tensors gives a meaning to this class or function.
bool is_interpreted_global(std::string_view name);

}  // namespace voxport
