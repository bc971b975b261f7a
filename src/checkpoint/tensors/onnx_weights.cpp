#include "checkpoint/tensors/onnx_weights.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/utf8.h"
#include "checkpoint/tensors/onnx_file.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

// Those that the exporter makes up are like "onnx::Conv_8959" or "/encoder/Mul_output_0".
bool is_parameter_name(std::string_view name) {
  return name.find('.') != name.npos && name.find_first_of(":/") == name.npos;
}

// With a dot at its end, or empty. An item of a Sequential repeats the name of its owner: "/cnn.0/cnn.0.1/Conv".
std::string scope_of_node(const OnnxFile::Node& node) {
  const std::vector<std::string_view> parts = split(node.name, '/');
  std::string scope;
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    if (!parts[i + 1].starts_with(fmt("{}.", parts[i]))) scope.append(parts[i]).append(".");
  }
  return scope;
}

// A bias is never renamed, and knows its layer also where the nodes have only numbers, as before PyTorch 1.13.
std::string scope_of_layer(const OnnxFile::Node& node) {
  for (const std::string& input : node.inputs) {
    if (is_parameter_name(input) && (input.ends_with(".bias") || input.ends_with(".weight")))
      return input.substr(0, input.rfind('.') + 1);
  }
  return scope_of_node(node);
}

// Part `index` of `count` equal ones, with its gates moved from ONNX's order (input, output, forget, cell) to
// PyTorch's (input, forget, cell, output).
StoredTensor lstm_part(const StoredTensor& whole, int64_t index, int64_t count, const Sizes& sizes) {
  const auto load = [=] {
    const Tensor gates = whole.load().reshaped({4 * count, element_count(sizes) / 4});
    Tensor part = Tensor::uninitialized(whole.dtype, sizes);
    char* next = part.data();
    for (const int64_t gate : {0, 2, 3, 1}) next = std::ranges::copy(gates.row((4 * index) + gate).bytes(), next).out;
    return part;
  };
  return {whole.dtype, sizes, load};
}

class WeightNamer {
 public:
  explicit WeightNamer(const OnnxFile& file) {
    require(file.initializers.size() <= kMaxTensors, "it has more tensors than the limit of {}", kMaxTensors);
    for (const OnnxFile::Initializer& stored : file.initializers) {
      if (!stored.dtype || !is_float(*stored.dtype) || stored.sizes.empty()) continue;
      require(stored.data_file.empty(), "it keeps its weights in {}; only a file that holds its own can be converted",
              stored.data_file);
      unread_[stored.name] = with_context(stored.name, [&] {
        return locate_tensor(TensorLayout::row_major(*stored.dtype, stored.sizes), Storage::of(stored.bytes));
      });
    }
    for (const OnnxFile::Node& node : file.nodes) {
      if (node.type == "Conv" || node.type == "ConvTranspose") add_settings(node);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (const auto entry = unread_.extract(node.inputs[i])) add(node, i, entry.mapped());
      }
    }
  }

  StoredTensors tensors;
  nlohmann::json settings = nlohmann::json::object();

 private:
  void add_settings(const OnnxFile::Node& node) {
    const std::string scope = repair_utf8(scope_of_layer(node));
    for (const char* name : {"strides", "dilations"}) {
      if (!scope.empty() && node.lists.contains(name))
        settings[scope.substr(0, scope.size() - 1)][name] = node.lists.at(name);
    }
  }

  void add(const OnnxFile::Node& node, size_t place, const StoredTensor& tensor) {
    const std::string& own_name = node.inputs[place];
    const bool is_matrix = tensor.sizes.size() == 2;
    const bool is_weight = place == 1 ? node.type == "Conv" || node.type == "ConvTranspose"
                                      : place == 0 && node.type == "Gather" && is_matrix;
    if (is_parameter_name(own_name)) {
      tensors.emplace(own_name, tensor);
    } else if (is_weight) {
      const std::string scope = scope_of_layer(node);
      tensors.emplace(scope.empty() ? own_name : scope + "weight", tensor);
    } else if (node.type == "MatMul" && place == 1 && is_matrix) {
      const auto load = [tensor] { return tensor.load().transposed(); };
      tensors.emplace(scope_of_node(node) + "weight",
                      StoredTensor{tensor.dtype, {tensor.sizes[1], tensor.sizes[0]}, load});
    } else if (node.type == "LSTM" && place >= 1 && place <= 3) {
      add_lstm(scope_of_node(node), place, tensor);
    } else {
      tensors.emplace(fmt("{}.{}{}", kOnnxConstants, scope_of_node(node), node.type), tensor);
    }
  }

  // Inputs 1 and 2 are [directions, 4 width, any], and input 3 has two biases [4 width] for each direction.
  void add_lstm(const std::string& scope, size_t place, const StoredTensor& tensor) {
    const Sizes& sizes = tensor.sizes;
    const bool is_bias = place == 3;
    require(sizes.size() == (is_bias ? 2 : 3) && sizes[0] <= 2 && sizes[1] % (is_bias ? 8 : 4) == 0,
            "the LSTM {} has weights of the shape {}", scope, to_string(sizes));
    for (int64_t direction = 0; direction < sizes[0]; ++direction) {
      const auto name = [&](std::string_view kind) {
        return fmt("{}{}_l0{}", scope, kind, direction == 0 ? "" : "_reverse");
      };
      if (is_bias) {
        tensors.emplace(name("bias_ih"), lstm_part(tensor, 2 * direction, 2 * sizes[0], {sizes[1] / 2}));
        tensors.emplace(name("bias_hh"), lstm_part(tensor, (2 * direction) + 1, 2 * sizes[0], {sizes[1] / 2}));
      } else {
        tensors.emplace(name(place == 1 ? "weight_ih" : "weight_hh"),
                        lstm_part(tensor, direction, sizes[0], {sizes[1], sizes[2]}));
      }
    }
  }

  StoredTensors unread_;
};

}  // namespace

OnnxWeights read_onnx_weights(const Bytes& file, const std::string& name) {
  WeightNamer named(OnnxFile::read(file));
  return {std::move(named.tensors), Config(named.settings, name)};
}

}  // namespace voxport
