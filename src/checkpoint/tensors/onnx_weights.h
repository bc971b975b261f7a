// An ONNX file that PyTorch exported, as a source of weights. Its graph is not imported: a family has its own.
#pragma once

#include "checkpoint/config/config.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

// The scope of the floats that are no layer's weights, such as what the exporter folded.
constexpr std::string_view kOnnxConstants = "constants";

struct OnnxWeights {
  // The exporter renames every weight that it computes from others, so those are named by the node that reads them:
  // "/flow/enc/in_layers.0/Conv" gives "flow.enc.in_layers.0.weight". Linear layers and LSTMs get PyTorch's shapes
  // back. What another operator reads is named as in "constants.dp.flows.0.Exp".
  StoredTensors tensors;
  // By the scope of each convolution: its "strides" and "dilations".
  Config settings;
};

// `name` is what errors call the file.
OnnxWeights read_onnx_weights(const Bytes& file, const std::string& name);

}  // namespace voxport
