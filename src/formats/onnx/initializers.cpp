#include "formats/onnx/initializers.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "base/error.h"

namespace voxport {

std::map<std::string, Tensor> read_float_initializers(std::string_view onnx) {
  onnx::ModelProto model;
  require(onnx.size() <= INT32_MAX && model.ParseFromArray(onnx.data(), static_cast<int>(onnx.size())),
          "it is not an ONNX file, or is truncated or corrupt");
  std::map<std::string, Tensor> tensors;
  for (const onnx::TensorProto& stored : model.graph().initializer()) {
    if (stored.data_type() != onnx::TensorProto::FLOAT || !stored.has_raw_data()) continue;
    const Sizes sizes(stored.dims().begin(), stored.dims().end());
    require(element_count(sizes) * sizeof(float) == stored.raw_data().size(), "{} is f32 {}, but has {} bytes",
            stored.name(), to_string(sizes), stored.raw_data().size());
    const Tensor& tensor = tensors[stored.name()] = Tensor::uninitialized(DType::f32, sizes);
    std::ranges::copy(stored.raw_data(), tensor.data());
  }
  return tensors;
}

}  // namespace voxport
