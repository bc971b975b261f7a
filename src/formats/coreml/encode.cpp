#include "formats/coreml/program.h"
#include "mlmodel.pb.h"

namespace voxport::coreml {
namespace {

// As in Apple's own files, smaller tensors stay in the program.
constexpr int64_t kSmallestBlob = 10;

void fill(mlmodel::Type& type, const Variable& variable) {
  mlmodel::Type::Tensor& tensor = *type.mutable_tensor();
  tensor.set_data_type(variable.dtype ? element_type(*variable.dtype).in_program : kTextType);
  tensor.set_rank(std::ssize(variable.sizes));
  for (const int64_t size : variable.sizes) tensor.add_axes()->mutable_fixed()->set_size(size);
}

void fill(mlmodel::Variable& proto, const Variable& variable) {
  proto.set_name(variable.name);
  fill(*proto.mutable_type(), variable);
}

void fill(mlmodel::Description::Feature& feature, const Variable& port) {
  feature.set_name(port.name);
  mlmodel::Description::Feature::Type::Array& array = *feature.mutable_type()->mutable_array();
  array.mutable_shape()->Add(port.sizes.begin(), port.sizes.end());
  array.set_data_type(element_type(port.dtype.value_or(DType::boolean)).in_description);
}

void fill(mlmodel::Literal::Immediate::Tensor& proto, const Tensor& tensor) {
  if (tensor.dtype() == DType::i32) {
    const std::span<const int32_t> values = tensor.values<int32_t>();
    proto.mutable_integers()->mutable_values()->Add(values.begin(), values.end());
  } else if (tensor.dtype() == DType::f32) {
    proto.mutable_floats()->mutable_values()->assign(tensor.bytes());
  } else if (tensor.dtype() == DType::boolean) {
    proto.mutable_bools()->mutable_values()->assign(tensor.bytes());
  } else {
    proto.mutable_raw()->mutable_values()->assign(tensor.bytes());
  }
}

void fill(mlmodel::Operation::Attribute& attribute, const std::string& key, const Literal& literal,
          WeightWriter& weights) {
  attribute.set_key(key);
  mlmodel::Literal& proto = *attribute.mutable_value();
  const Variable type = variable_for({}, literal);
  fill(*proto.mutable_type(), type);
  if (!type.dtype) {
    proto.mutable_immediate()->mutable_tensor()->mutable_text()->set_values(std::get<std::string>(literal));
  } else if (element_type(*type.dtype).in_weight_file != 0 && element_count(type.sizes) >= kSmallestBlob) {
    proto.mutable_blob()->mutable_file_name()->assign(kWeightFileName);
    proto.mutable_blob()->set_offset(weights.add(std::get<Value>(literal)));
  } else {
    fill(*proto.mutable_immediate()->mutable_tensor(), make_tensor(std::get<Value>(literal)));
  }
}

void fill(mlmodel::Operation& proto, const Operation& operation, WeightWriter& weights) {
  proto.set_type(operation.type);
  for (const auto& [key, names] : operation.parameters) {
    mlmodel::Operation::Parameter& parameter = *proto.add_inputs();
    parameter.set_key(key);
    for (const std::string& name : names) parameter.mutable_value()->add_bindings()->set_name(name);
  }
  fill(*proto.add_outputs(), operation.result);
  for (const Variable& unread : operation.unread_results) fill(*proto.add_outputs(), unread);
  fill(*proto.add_attributes(), "name", operation.result.name, weights);
  for (const auto& [key, literal] : operation.attributes) fill(*proto.add_attributes(), key, literal, weights);
}

void fill(mlmodel::Description& description, const Program& program) {
  for (const Variable& port : program.inputs) fill(*description.add_inputs(), port);
  for (const Variable& port : program.outputs) fill(*description.add_outputs(), port);
  for (const auto& [key, value] : program.metadata) {
    mlmodel::Entry& entry = *description.mutable_metadata()->add_user_defined();
    entry.set_key(key);
    entry.set_value(value);
  }
}

}  // namespace

std::string encode(const Program& program, WeightWriter& weights) {
  mlmodel::Model model;
  model.set_specification_version(kSpecificationVersion);
  fill(*model.mutable_description(), program);

  model.mutable_program()->set_version(1);
  mlmodel::Program::NamedFunction& main = *model.mutable_program()->add_functions();
  main.set_key("main");
  mlmodel::Function& function = *main.mutable_value();
  for (const Variable& port : program.inputs) fill(*function.add_inputs(), port);
  function.mutable_opset()->assign(kOpset);
  function.add_blocks()->mutable_key()->assign(kOpset);

  mlmodel::Block& block = *function.mutable_blocks(0)->mutable_value();
  for (const Variable& port : program.outputs) block.add_outputs(port.name);
  for (const Operation& operation : program.operations) fill(*block.add_operations(), operation, weights);
  return model.SerializeAsString();
}

}  // namespace voxport::coreml
