#include "checkpoint/tensors/onnx_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace voxport {
namespace {

constexpr const char* kDamagedOnnx = "it is not an ONNX file, or is truncated or corrupt";

// False if the bytes end too early, or hold a type of field that ONNX does not use.
bool skip_value(google::protobuf::io::CodedInputStream& stream, WireType type) {
  uint64_t number = 0;
  int size = 0;
  switch (type) {
    case WireType::varint:
      return stream.ReadVarint64(&number);
    case WireType::fixed64:
      return stream.Skip(8);
    case WireType::length_delimited:
      return stream.ReadVarintSizeAsInt(&size) && stream.Skip(size);
    case WireType::fixed32:
      return stream.Skip(4);
  }
  return false;
}

// Parses a message but for one field of bytes or of messages, whose values are returned where they lie.
template <class Message>
std::vector<Bytes> parse_around(const Bytes& bytes, int field, Message& message) {
  require(bytes.size() <= INT32_MAX, "{}", kDamagedOnnx);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::vector<Bytes> values;
  std::string rest;
  while (true) {
    const int start = stream.CurrentPosition();
    const uint32_t tag = stream.ReadTag();
    if (tag == 0) break;
    if (tag != length_delimited_tag(field)) {
      require(skip_value(stream, static_cast<WireType>(tag & 7U)), "{}", kDamagedOnnx);
      rest += bytes.view().substr(start, stream.CurrentPosition() - start);
      continue;
    }
    int size = 0;
    require(stream.ReadVarintSizeAsInt(&size) && stream.Skip(size), "{}", kDamagedOnnx);
    values.push_back(bytes.slice(stream.CurrentPosition() - size, size));
  }
  require(stream.ConsumedEntireMessage() && message.MergeFromString(rest), "{}", kDamagedOnnx);
  return values;
}

// From the lists of numbers that some tools write in place of bytes. Narrower types have 32 bits for each element.
Bytes listed_bytes(const onnx::TensorProto& tensor, size_t element_size) {
  std::string bytes;
  const auto append = [&](const auto& numbers) {
    for (const auto& number : numbers)
      bytes.append(reinterpret_cast<const char*>(&number), std::min(sizeof number, element_size));
  };
  append(tensor.float_data());
  append(tensor.int32_data());
  append(tensor.int64_data());
  append(tensor.double_data());
  return Bytes(std::move(bytes));
}

OnnxFile::Initializer read_initializer(const Bytes& message) {
  onnx::TensorProto header;
  const std::vector<Bytes> raw = parse_around(message, onnx::TensorProto::kRawDataFieldNumber, header);
  const auto external = [&](std::string_view key) {
    const auto found = std::ranges::find(header.external_data(), key, &onnx::StringStringEntryProto::key);
    return found == header.external_data().end() ? std::string() : found->value();
  };
  const std::optional<DType> dtype = find_onnx_dtype(header.data_type());
  const fs::path data_file = fs::path(external("location")).lexically_normal();
  require(data_file.is_relative() && !data_file.string().starts_with(".."), "{} lies in {}, outside the model's folder",
          header.name(), data_file);
  return {.name = header.name(),
          .dtype = dtype,
          .sizes = {header.dims().begin(), header.dims().end()},
          .bytes = raw.empty() ? listed_bytes(header, size_of(dtype.value_or(DType::u8))) : raw.back(),
          .data_file = data_file,
          .offset = parse_integer(external("offset")).value_or(0),
          .length = parse_integer(external("length"))};
}

OnnxFile::Node plain_node(const onnx::NodeProto& proto) {
  OnnxFile::Node node{.name = proto.name(),
                      .type = proto.op_type(),
                      .inputs = {proto.input().begin(), proto.input().end()},
                      .outputs = {proto.output().begin(), proto.output().end()}};
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    if (!attribute.ints().empty()) node.lists[attribute.name()] = {attribute.ints().begin(), attribute.ints().end()};
  }
  return node;
}

// Messages that follow each other are merged, so a graph may come in many parts.
std::vector<Bytes> graph_parts(const Bytes& file, onnx::ModelProto& model) {
  std::vector<Bytes> parts = parse_around(file, onnx::ModelProto::kGraphFieldNumber, model);
  require(!parts.empty(), "{}", kDamagedOnnx);
  return parts;
}

}  // namespace

int64_t onnx_type(DType dtype) {
  using Proto = onnx::TensorProto;
  constexpr std::array kTypes = {Proto::FLOAT, Proto::FLOAT16, Proto::BFLOAT16, Proto::DOUBLE, Proto::INT64,
                                 Proto::INT32, Proto::INT16,   Proto::INT8,     Proto::UINT8,  Proto::BOOL};
  return kTypes.at(static_cast<size_t>(dtype));
}

std::optional<DType> find_onnx_dtype(int64_t type) {
  for (int index = 0; index <= static_cast<int>(DType::boolean); ++index) {
    if (onnx_type(static_cast<DType>(index)) == type) return static_cast<DType>(index);
  }
  return std::nullopt;
}

OnnxFile OnnxFile::read(const Bytes& file) {
  OnnxFile contents;
  onnx::ModelProto model;
  onnx::GraphProto graph;
  for (const Bytes& part : graph_parts(file, model)) {
    for (const Bytes& tensor : parse_around(part, onnx::GraphProto::kInitializerFieldNumber, graph))
      contents.initializers.push_back(read_initializer(tensor));
  }
  for (const onnx::NodeProto& node : graph.node()) contents.nodes.push_back(plain_node(node));
  for (const onnx::ValueInfoProto& output : graph.output()) contents.outputs.push_back(output.name());
  return contents;
}

std::map<std::string, std::string> OnnxFile::read_metadata(const Bytes& file) {
  onnx::ModelProto model;
  graph_parts(file, model);
  std::map<std::string, std::string> metadata;
  for (const onnx::StringStringEntryProto& entry : model.metadata_props()) metadata[entry.key()] = entry.value();
  return metadata;
}

}  // namespace voxport
