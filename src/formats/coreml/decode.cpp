#include <algorithm>

#include "formats/coreml/program.h"
#include "mlmodel.pb.h"

namespace voxport::coreml {
namespace {

// Weights are in a file of their own, so a program is a few megabytes.
constexpr size_t kMaxProgramBytes = 500'000'000;
// Core ML counts in 32 bits.
constexpr int64_t kMaxElements = INT32_MAX;

// What our schema leaves out would change the meaning, or is something that Apple's loader refuses.
template <class Message>
void require_known(const Message& message, std::string_view what, std::string_view examples) {
  require(message.unknown_fields().empty(), "{} has a field that is not supported, such as {}", what, examples);
}

Variable read_type(std::string name, const mlmodel::Type& type) {
  const mlmodel::Type::Tensor& tensor = type.tensor();
  require(type.has_tensor() && tensor.rank() == tensor.axes_size(), "expected a tensor type with its {} axes",
          tensor.rank());
  require(tensor.rank() <= kMaxRank, "a tensor has {} axes, and Core ML allows {}", tensor.rank(), kMaxRank);
  Variable variable{std::move(name)};
  for (const mlmodel::Type::Tensor::Axis& axis : tensor.axes()) {
    require(axis.fixed().size() > 0, "an axis has no fixed size above zero");
    variable.sizes.push_back(axis.fixed().size());
  }
  require(element_count(variable.sizes) <= kMaxElements, "a tensor has more than {} elements", kMaxElements);
  if (tensor.data_type() == kTextType && variable.sizes.empty()) return variable;
  const auto found = std::ranges::find(element_types(), tensor.data_type(), &ElementType::in_program);
  require(found != element_types().end(), "the element type {} is not supported", tensor.data_type());
  variable.dtype = found->dtype;
  return variable;
}

Variable read_feature(const mlmodel::Description::Feature& feature) {
  const mlmodel::Description::Feature::Type::Array& array = feature.type().array();
  require_known(array, "the description of " + feature.name(), "a flexible shape");
  const auto found = std::ranges::find(element_types(), array.data_type(), &ElementType::in_description);
  require(array.data_type() != 0 && found != element_types().end() && array.shape_size() > 0,
          "{} is not described as an array of f32, f16 or i32 with a shape", feature.name());
  return {feature.name(), found->dtype, {array.shape().begin(), array.shape().end()}};
}

Tensor read_immediate(const mlmodel::Literal::Immediate::Tensor& proto, DType dtype, const Sizes& sizes) {
  if (dtype == DType::i32) {
    const auto& values = proto.integers().values();
    return Tensor::of<int32_t>({values.data(), static_cast<size_t>(values.size())}, sizes);
  }
  if (dtype == DType::boolean) {
    const std::string& bytes = proto.bools().values();
    require(bytes.find_first_not_of(std::string_view("\0\1", 2)) == std::string::npos, "a bool is neither 0 nor 1");
    return Tensor::view(dtype, sizes, Bytes(bytes));
  }
  return Tensor::view(dtype, sizes, Bytes((dtype == DType::f32 ? proto.floats() : proto.raw()).values()));
}

Literal read_literal(const mlmodel::Literal& proto, const std::string& name, const WeightReader& weights) {
  require_known(proto, "a value", "a doc string");
  require(proto.has_immediate() != proto.has_blob(), "a value is either in the program or in the weight file");
  const Variable type = read_type(name, proto.type());
  if (!type.dtype) {
    require(proto.immediate().tensor().text().has_values(), "a value declared as text holds none");
    return proto.immediate().tensor().text().values();
  }
  if (proto.has_immediate()) return constant(read_immediate(proto.immediate().tensor(), *type.dtype, type.sizes), name);
  require(proto.blob().file_name() == kWeightFileName, "expected weights in '{}', found '{}'", kWeightFileName,
          proto.blob().file_name());
  return weights.constant_at(proto.blob().offset(), *type.dtype, type.sizes, name);
}

Operation read_operation(const mlmodel::Operation& proto, const WeightReader& weights) {
  require_known(proto, "it", "a nested block");
  const bool has_states = proto.type() == "lstm";
  require(proto.outputs_size() == (has_states ? 3 : 1), "expected {}, found {}",
          has_states ? "three outputs" : "one output", proto.outputs_size());
  Operation operation{.type = proto.type(), .result = read_type(proto.outputs(0).name(), proto.outputs(0).type())};
  for (int i = 1; i < proto.outputs_size(); ++i)
    operation.unread_results.push_back(read_type(proto.outputs(i).name(), proto.outputs(i).type()));
  for (const mlmodel::Operation::Parameter& parameter : proto.inputs()) {
    const auto [entry, added] = operation.parameters.try_emplace(parameter.key());
    require(added, "the parameter {} is given twice", parameter.key());
    for (const auto& binding : parameter.value().bindings()) {
      require_known(binding, "the parameter " + parameter.key(), "a value in place of a name");
      entry->second.push_back(binding.name());
    }
  }
  for (const mlmodel::Operation::Attribute& attribute : proto.attributes()) {
    const Literal literal = read_literal(attribute.value(), operation.result.name, weights);
    require(operation.attributes.emplace(attribute.key(), literal).second, "the attribute {} is given twice",
            attribute.key());
  }
  const auto name = operation.attributes.extract("name");
  require(!name.empty() && std::holds_alternative<std::string>(name.mapped()), "it lacks the text attribute 'name'");
  return operation;
}

const mlmodel::Function& main_function(const mlmodel::Model& model) {
  require(model.has_program(), "it holds no ML Program");
  require(model.specification_version() == kSpecificationVersion,
          "expected specification version {} (iOS 17), found {}", kSpecificationVersion, model.specification_version());
  const mlmodel::Program& program = model.program();
  require(program.version() == 1, "expected program version 1, found {}", program.version());
  require_known(program, "the program", "a doc string");
  for (const mlmodel::Entry& attribute : program.attributes()) {
    require(attribute.key() == "buildInfo", "the program has the unknown attribute {}", attribute.key());
  }
  require(program.functions_size() == 1 && program.functions(0).key() == "main", "expected one function, named main");
  const mlmodel::Function& function = program.functions(0).value();
  require_known(function, "the function", "an attribute");
  require(function.opset() == kOpset, "expected the opset {}, found '{}'", kOpset, function.opset());
  require(function.blocks_size() == 1 && function.blocks(0).key() == kOpset, "expected one block, for {}", kOpset);
  require_known(function.blocks(0).value(), "the block", "an attribute or an input");
  return function;
}

std::string describe(const std::vector<Variable>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Variable& port : ports) texts.push_back(fmt("{} {}", port.name, port.type_text()));
  return join(texts);
}

template <class Features>
void check_description(const Features& features, const std::vector<Variable>& ports, std::string_view kind) {
  std::vector<Variable> described;
  for (const mlmodel::Description::Feature& feature : features) described.push_back(read_feature(feature));
  if (described != ports) {
    fail("the description has the {} ({}), but the function has ({})", kind, describe(described), describe(ports));
  }
}

}  // namespace

Program decode(std::string_view bytes, const WeightReader& weights) {
  require(bytes.size() <= kMaxProgramBytes, "it is larger than the limit of {}", format_bytes(kMaxProgramBytes));
  mlmodel::Model model;
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "it is not a Core ML model, or is truncated or corrupt");
  const mlmodel::Function& function = main_function(model);
  const mlmodel::Block& block = function.blocks(0).value();

  Program program;
  for (const mlmodel::Variable& input : function.inputs()) {
    program.inputs.push_back(
        with_context("the input " + input.name(), [&] { return read_type(input.name(), input.type()); }));
  }
  std::map<std::string, Variable> results;
  for (const mlmodel::Operation& proto : block.operations()) {
    const std::string name = proto.outputs().empty() ? fmt("{}", program.operations.size()) : proto.outputs(0).name();
    program.operations.push_back(
        with_context(fmt("operation {} ({})", name, proto.type()), [&] { return read_operation(proto, weights); }));
    results.emplace(name, program.operations.back().result);
  }
  for (const std::string& name : block.outputs()) {
    const auto result = results.extract(name);
    require(!result.empty(), "the output {} is listed twice, or no operation makes it", name);
    program.outputs.push_back(result.mapped());
  }
  require(!program.outputs.empty(), "the function has no outputs");
  check_description(model.description().inputs(), program.inputs, "inputs");
  check_description(model.description().outputs(), program.outputs, "outputs");
  for (const mlmodel::Entry& entry : model.description().metadata().user_defined()) {
    program.metadata[entry.key()] = entry.value();
  }
  return program;
}

}  // namespace voxport::coreml
