#include "formats/onnx/examine.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>

#include "checkpoint/archive/failed_download.h"
#include "formats/onnx/model.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

constexpr const char* kDamaged = "it is not an ONNX file, or is truncated or corrupt";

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
  require(bytes.size() <= INT32_MAX, "{}", kDamaged);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::vector<Bytes> values;
  std::string rest;
  while (true) {
    const int start = stream.CurrentPosition();
    const uint32_t tag = stream.ReadTag();
    if (tag == 0) break;
    if (tag != length_delimited_tag(field)) {
      require(skip_value(stream, wire_type(tag)), "{}", kDamaged);
      rest += bytes.view().substr(start, stream.CurrentPosition() - start);
      continue;
    }
    int size = 0;
    require(stream.ReadVarintSizeAsInt(&size) && stream.Skip(size), "{}", kDamaged);
    values.push_back(bytes.slice(stream.CurrentPosition() - size, size));
  }
  require(stream.ConsumedEntireMessage() && message.MergeFromString(rest), "{}", kDamaged);
  return values;
}

struct Initializer {
  onnx::TensorProto header;
  std::optional<Bytes> raw;

  std::string external(std::string_view key) const {
    const auto found = std::ranges::find(header.external_data(), key, &onnx::StringStringEntryProto::key);
    return found == header.external_data().end() ? "" : found->value();
  }

  // Relative to the model's folder; empty if the elements are in the model.
  fs::path data_file() const {
    fs::path path = fs::path(external("location")).lexically_normal();
    require(path.is_relative() && !path.string().starts_with(".."), "{} lies in {}, outside the model's folder",
            header.name(), path);
    return path;
  }
};

struct Contents {
  onnx::GraphProto graph;
  std::vector<Initializer> initializers;
};

Contents read_contents(const fs::path& file) {
  onnx::ModelProto model;
  Contents contents;
  for (const Bytes& part : parse_around(Bytes::map(file), onnx::ModelProto::kGraphFieldNumber, model)) {
    for (const Bytes& tensor : parse_around(part, onnx::GraphProto::kInitializerFieldNumber, contents.graph)) {
      Initializer& initializer = contents.initializers.emplace_back();
      for (const Bytes& raw : parse_around(tensor, onnx::TensorProto::kRawDataFieldNumber, initializer.header))
        initializer.raw = raw;
    }
  }
  return contents;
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

Value lazy_constant(const Initializer& initializer, const fs::path& folder, std::map<fs::path, Bytes>& data_files) {
  const onnx::TensorProto& header = initializer.header;
  const std::optional<DType> known = find_onnx_dtype(header.data_type());
  const DType dtype = known.value_or(DType::u8);
  Sizes sizes(header.dims().begin(), header.dims().end());
  Bytes bytes = initializer.raw ? *initializer.raw : listed_bytes(header, size_of(dtype));
  if (const fs::path name = initializer.data_file(); !name.empty()) {
    if (!data_files.contains(name)) data_files[name] = map_model_file(folder / name);
    const int64_t usual = known ? element_count(sizes) * static_cast<int64_t>(size_of(dtype)) : 0;
    bytes = data_files[name].slice(parse_integer(initializer.external("offset")).value_or(0),
                                   parse_integer(initializer.external("length")).value_or(usual));
  }
  if (!known) sizes = {static_cast<int64_t>(bytes.size())};
  if (element_count(sizes) * size_of(dtype) != bytes.size())
    fail("it has the shape {} but {} bytes", to_string(sizes), bytes.size());
  return constant(dtype, sizes, [=] { return Tensor::view(dtype, sizes, bytes.transient()); }, header.name());
}

bool is_integer_product(const std::string& type) {
  return type.find("Integer") != std::string::npos || type == "DynamicQuantizeMatMul" || type == "QLinearMatMul" ||
         type == "QLinearConv" || type == "QGemm" || type == "QAttention" || type == "DynamicQuantizeLSTM";
}

}  // namespace

std::map<std::string, std::string> read_onnx_metadata(const fs::path& file) {
  const Bytes bytes = map_model_file(file);
  onnx::ModelProto model;
  with_context(file.string(), [&] {
    require(!parse_around(bytes, onnx::ModelProto::kGraphFieldNumber, model).empty(), "{}", kDamaged);
  });
  std::map<std::string, std::string> metadata;
  for (const onnx::StringStringEntryProto& entry : model.metadata_props()) metadata[entry.key()] = entry.value();
  return metadata;
}

GraphFile examine_onnx(const fs::path& file) {
  GraphFile found{read_onnx_metadata(file)};
  const Contents contents = read_contents(file);
  std::map<std::string, const Initializer*> unread;
  for (const Initializer& initializer : contents.initializers) unread[initializer.header.name()] = &initializer;

  std::map<fs::path, Bytes> data_files;
  // By the name of a weight, or of the same weight transposed.
  std::map<std::string, size_t> places;
  for (const onnx::NodeProto& node : contents.graph.node()) {
    for (const std::string& input : node.input()) {
      if (const auto entry = unread.extract(input)) {
        places[input] = found.weights.size();
        found.weights.push_back(
            {with_context(input, [&] { return lazy_constant(*entry.mapped(), file.parent_path(), data_files); })});
      }
      if (!places.contains(input)) continue;
      if (node.op_type() == "Transpose" && node.output_size() == 1) places[node.output(0)] = places[input];
      if (is_integer_product(node.op_type())) found.weights[places[input]].in_integer_product = true;
    }
  }
  return found;
}

TappedFile tap_onnx(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder) {
  const Contents contents = read_contents(file);
  std::set<std::string> shown;
  for (const onnx::ValueInfoProto& output : contents.graph.output()) shown.insert(output.name());
  const std::set<std::string> readers = {"Add", "Conv", "Gemm", "LayerNormalization", "Mul"};

  TappedFile tapped{folder / file.filename()};
  onnx::ModelProto more;
  for (const onnx::NodeProto& node : contents.graph.node()) {
    if (!readers.contains(node.op_type()) || node.output().empty()) continue;
    for (const std::string& input : node.input()) {
      const auto weight = find_weight(weights, input);
      if (weight == weights.end() || !tapped.outputs.emplace(*weight, node.output(0)).second) continue;
      if (shown.insert(node.output(0)).second) more.mutable_graph()->add_output()->set_name(node.output(0));
    }
  }
  // Messages that follow each other are merged.
  OutputFile copy(tapped.file);
  copy.write(Bytes::map(file).view());
  copy.write(more.SerializeAsString());
  // ONNX Runtime follows no link out of a model's folder.
  for (const Initializer& initializer : contents.initializers) {
    const fs::path name = initializer.data_file();
    if (name.empty() || fs::exists(folder / name)) continue;
    fs::create_directories((folder / name).parent_path());
    fs::copy_file(file.parent_path() / name, folder / name);
  }
  return tapped;
}

}  // namespace voxport
