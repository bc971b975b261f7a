#include "base/files/foreign_weights.h"

#include <array>

#include "base/error.h"

namespace voxport {
namespace {

// How a file's name ends, and whose weights it has then.
constexpr auto kForeignEndings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".h5", "TensorFlow"},
    {".keras", "Keras"},
    {"saved_model.pb", "TensorFlow"},
    {".tflite", "TensorFlow Lite"},
    {".msgpack", "Flax"},
    {"weights.npz", "MLX"},
    {".pdparams", "PaddlePaddle"},
    {".pte", "ExecuTorch"},
    {".engine", "TensorRT"},
    {".rknn", "RKNN"},
    {".ncnn.param", "ncnn"},
    {".mnn", "MNN"},
    {"final.mdl", "Kaldi"},
});

}  // namespace

std::string foreign_weights_problem(std::string_view file_name) {
  for (const auto& [ending, toolkit] : kForeignEndings) {
    if (!file_name.ends_with(ending)) continue;
    return fmt("{} holds {} weights, which voxport does not read; use the model's PyTorch or safetensors checkpoint",
               file_name, toolkit);
  }
  return {};
}

void refuse_foreign_weights(std::string_view file_name) {
  const std::string problem = foreign_weights_problem(file_name);
  require(problem.empty(), "{}", problem);
}

}  // namespace voxport
