#include "formats/onnx/model.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <set>

#include "base/version.h"
#include "formats/common.h"

namespace voxport {
namespace {

// Smaller constants stay in the model: runtimes read shapes and axes while they load it.
constexpr uint64_t kSmallestExternalBytes = 1024;
// So do biases and gains: ONNX Runtime resolves a path and makes a mapping for each tensor that is outside.
constexpr uint64_t kSmallestExternalVectorBytes = 32 << 10;
// A weight that starts a page can be mapped.
constexpr uint64_t kPageBytes = 4096;

// The lowest that the opset allows, since old runtimes refuse a newer one.
int ir_version(int opset) {
  if (opset <= 14) return 7;
  if (opset <= 18) return 8;
  if (opset <= 20) return 9;
  return opset <= 22 ? 10 : 11;
}

void fill(onnx::StringStringEntryProto& entry, const std::string& key, const std::string& value) {
  entry.set_key(key);
  entry.set_value(value);
}

void fill(onnx::ValueInfoProto& info, const OnnxModel::Port& port) {
  info.set_name(port.name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(onnx_type(port.dtype)));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dim& dim : port.shape) {
    if (dim.is_fixed()) {
      shape.add_dim()->set_dim_value(dim.fixed());
    } else {
      shape.add_dim()->set_dim_param(dim.text());
    }
  }
}

void fill(onnx::AttributeProto& proto, const std::string& name, const op::Foreign::Attribute& attribute) {
  proto.set_name(name);
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* number = std::get_if<float>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*number);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*text);
  } else {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const int64_t item : std::get<std::vector<int64_t>>(attribute)) proto.add_ints(item);
  }
}

std::string encode_without_weights(const OnnxModel& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version(model.opset));
  proto.set_producer_name("voxport");
  proto.set_producer_version(std::string(version()));
  for (const auto& [key, value] : model.metadata) fill(*proto.add_metadata_props(), key, value);

  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name(model.name);
  for (const OnnxModel::Port& port : model.inputs) fill(*graph.add_input(), port);
  for (const OnnxModel::Port& port : model.outputs) fill(*graph.add_output(), port);
  for (const OnnxModel::Port& port : model.intermediates) fill(*graph.add_value_info(), port);
  std::set<std::string> domains = {""};
  for (const OnnxModel::Node& node : model.nodes) {
    onnx::NodeProto& added = *graph.add_node();
    added.set_name(node.outputs[0]);
    added.set_op_type(node.type);
    if (!node.domain.empty()) added.set_domain(node.domain);
    for (const std::string& input : node.inputs) added.add_input(input);
    for (const std::string& output : node.outputs) added.add_output(output);
    for (const auto& [name, attribute] : node.attributes) fill(*added.add_attribute(), name, attribute);
    domains.insert(node.domain);
  }
  for (const std::string& domain : domains) {
    onnx::OperatorSetIdProto& imported = *proto.add_opset_import();
    imported.set_domain(domain);
    imported.set_version(domain.empty() ? model.opset : 1);
  }
  return proto.SerializeAsString();
}

// The bytes that open a field of `size` bytes.
std::string field_header(int field, uint64_t size) {
  using google::protobuf::io::CodedOutputStream;
  std::array<uint8_t, 16> header{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(length_delimited_tag(field), header.data());
  return {header.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

// Messages that follow each other are merged, so each weight is written as a model that holds nothing else.
void encode_weight(const std::string& name, const Tensor& tensor, const OnnxSink& sink) {
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(static_cast<int32_t>(onnx_type(tensor.dtype())));
  for (const int64_t size : tensor.sizes()) proto.add_dims(size);
  std::string_view bytes = tensor.bytes();
  std::string head;
  const bool is_vector = tensor.rank() == 1 && tensor.dtype() == DType::f32;
  if (sink.data != nullptr && bytes.size() >= (is_vector ? kSmallestExternalVectorBytes : kSmallestExternalBytes)) {
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    fill(*proto.add_external_data(), "location", sink.data->name());
    fill(*proto.add_external_data(), "offset", std::to_string(sink.data->add(bytes)));
    fill(*proto.add_external_data(), "length", std::to_string(bytes.size()));
    bytes = {};
    head = proto.SerializeAsString();
  } else {
    head = proto.SerializeAsString() + field_header(onnx::TensorProto::kRawDataFieldNumber, bytes.size());
  }
  head = field_header(onnx::GraphProto::kInitializerFieldNumber, head.size() + bytes.size()) + head;
  sink.write(field_header(onnx::ModelProto::kGraphFieldNumber, head.size() + bytes.size()) + head);
  sink.write(bytes);
}

}  // namespace

uint64_t OnnxDataFile::add(std::string_view bytes) {
  const std::pair key(bytes.size(), shared_ ? std::hash<std::string_view>()(bytes) : 0);
  if (const auto found = offsets_.find(key); shared_ && found != offsets_.end()) return found->second;
  file_.align(kPageBytes);
  const uint64_t offset = offsets_[key] = file_.size();
  file_.write(bytes);
  return offset;
}

uint64_t OnnxModel::weight_bytes() const {
  uint64_t total = 0;
  for (const auto& initializer : initializers) total += byte_size(initializer.second);
  return total;
}

void encode_onnx(const OnnxModel& model, const OnnxSink& sink, Monitor& monitor) {
  sink.write(encode_without_weights(model));
  const std::string task = "Writing " + model.name;
  const auto total = static_cast<double>(model.weight_bytes());
  double done = 0;
  for (const auto& [name, value] : model.initializers) {
    monitor.throw_if_cancelled();
    encode_weight(name, make_tensor(value), sink);
    done += static_cast<double>(byte_size(value));
    monitor.progress(task, done, total, Monitor::Unit::bytes);
  }
}

}  // namespace voxport
