// Our operators. Each has a file in this folder and a line in custom_ops.cpp, and checks the sizes that it is given,
// since a file can say anything and the kernels trust their callers.
#pragma once

#include "engine/onnxruntime/custom_ops_glue.h"
#include "formats/onnx/tuned_ops.h"

namespace voxport::ort {

constexpr auto kAny = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
constexpr auto kF32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
constexpr auto kF16 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
constexpr auto kI64 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
constexpr auto kU8 = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;

Operator attention_operator();

Operator convolution_operator();
Operator depthwise_2d_operator();
Operator depthwise_operator();
Operator gathered_linear_operator();
Operator latest_frames_operator();
Operator spectral_convolution_operator();
Operator standardize_operator();

Operator embedding_operator();
Operator half_linear_operator();
Operator linear_operator();

Operator half_rowwise_operator();
Operator rowwise_operator();

}  // namespace voxport::ort
