// What an ONNX file holds, in plain structs. Its weights stay mapped, so a file of any size costs no memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace voxport {

constexpr std::string_view kOnnxExtension = ".onnx";

// ONNX's number for an element type.
int64_t onnx_type(DType dtype);
// The other way. None for a type that we lack.
std::optional<DType> find_onnx_dtype(int64_t type);

// Weights are written and read around Protocol Buffers' parser, which would copy them. In its encoding, a field starts
// with a tag: the field's number, then one of these in the low three bits.
enum class WireType : uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };
constexpr uint32_t length_delimited_tag(int field) {
  return (static_cast<uint32_t>(field) << 3U) | static_cast<uint32_t>(WireType::length_delimited);
}

struct OnnxFile {
  struct Node {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::string, std::vector<int64_t>> lists;  // Its attributes that are lists of integers.
  };

  // Its sizes have not been checked against its bytes.
  struct Initializer {
    std::string name;
    std::optional<DType> dtype;
    Sizes sizes;
    Bytes bytes;
    // For elements that are not in the model: a file in or below the model's folder, and their place in it.
    fs::path data_file;
    int64_t offset = 0;
    std::optional<int64_t> length;
  };

  static OnnxFile read(const Bytes& file);
  // Without reading the graph.
  static std::map<std::string, std::string> read_metadata(const Bytes& file);

  std::vector<Node> nodes;
  std::vector<Initializer> initializers;
  std::vector<std::string> outputs;
};

}  // namespace voxport
