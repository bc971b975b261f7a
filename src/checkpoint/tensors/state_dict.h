// Finds a model's tensors in what torch.save pickled, whatever a trainer wrapped them in.
#pragma once

#include "checkpoint/archive/pickle.h"

namespace voxport {

// A pickled tensor, without the Parameter or subclass around it.
struct TensorCall {
  // Such as "torch._utils._rebuild_tensor_v2"; empty if the value is no tensor.
  std::string_view function;
  const PickleValue* arguments = nullptr;
};

TensorCall tensor_call(const PickleValue& value);

struct NamedTensorCall {
  std::string name;
  TensorCall call;
};

// Dicts within dicts give names joined by dots. An optimizer's tensors are not the model's.
std::vector<NamedTensorCall> find_state_dict(const PickleValue& root);

}  // namespace voxport
