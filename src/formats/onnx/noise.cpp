#include "formats/onnx/noise.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "base/error.h"

namespace voxport {
namespace {

constexpr const char* kNoise = "voxport.noise";

bool samples_standard_noise(const onnx::NodeProto& node) {
  return node.op_type() == "RandomNormalLike" && node.input_size() == 1 && node.output_size() == 1 &&
         std::ranges::all_of(node.attribute(), [](const onnx::AttributeProto& attribute) {
           return attribute.name() == "seed" || (attribute.name() == "mean" && attribute.f() == 0) ||
                  (attribute.name() == "scale" && attribute.f() == 1) ||
                  (attribute.name() == "dtype" && attribute.i() == onnx::TensorProto::FLOAT);
         });
}

class Rewriter {
 public:
  explicit Rewriter(onnx::GraphProto& graph) : graph_(graph) {}

  void run() {
    onnx::ValueInfoProto& input = *graph_.add_input();
    input.set_name(kNoise);
    input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    input.mutable_type()->mutable_tensor_type()->mutable_shape()->add_dim()->set_dim_param("noise_count");

    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(graph_.mutable_node());
    std::string start = scalar(0);
    for (onnx::NodeProto& node : nodes) {
      if (!samples_standard_noise(node)) {
        graph_.add_node()->Swap(&node);
        continue;
      }
      std::string end = add("Add", {start, add("Size", {node.input(0)})});
      const std::string places = add("Mod", {add("Range", {start, end, scalar(1)}), add("Size", {kNoise})});
      add("Reshape", {add("Gather", {kNoise, places}), add("Shape", {node.input(0)})}, node.output(0));
      start = std::move(end);
    }
  }

 private:
  std::string new_name() { return fmt("{}.{}", kNoise, names_++); }

  std::string scalar(int64_t value) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(new_name());
    tensor.set_data_type(onnx::TensorProto::INT64);
    tensor.add_int64_data(value);
    return tensor.name();
  }

  std::string add(const char* type, std::initializer_list<std::string> inputs, const std::string& output = {}) {
    onnx::NodeProto& node = *graph_.add_node();
    node.set_op_type(type);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(output.empty() ? new_name() : output);
    return node.output(0);
  }

  onnx::GraphProto& graph_;
  int names_ = 0;
};

}  // namespace

std::string with_noise_as_input(std::string_view onnx) {
  onnx::ModelProto model;
  require(
      onnx.size() <= INT32_MAX && model.ParseFromArray(onnx.data(), static_cast<int>(onnx.size())) && model.has_graph(),
      "it is not an ONNX file, or is truncated or corrupt");
  Rewriter(*model.mutable_graph()).run();
  return model.SerializeAsString();
}

}  // namespace voxport
