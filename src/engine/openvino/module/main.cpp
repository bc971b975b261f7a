// The module that links OpenVINO: runtime.h, and nothing more.
#include <algorithm>
#include <array>
#include <openvino/core/model.hpp>
#include <openvino/core/version.hpp>
#include <openvino/runtime/core.hpp>
#include <stdexcept>

#include "base/version.h"
#include "engine/openvino/runtime.h"

namespace voxport::openvino {
namespace {

// In the order of DType.
constexpr std::array kElementTypes = {ov::element::f32, ov::element::f16,    ov::element::bf16, ov::element::f64,
                                      ov::element::i64, ov::element::i32,    ov::element::i16,  ov::element::i8,
                                      ov::element::u8,  ov::element::boolean};

DType dtype_for(const ov::element::Type& type) {
  const auto* found = std::ranges::find(kElementTypes, type);
  if (found == kElementTypes.end())
    throw std::runtime_error("tensors of " + type.get_type_name() + " are not supported");
  return static_cast<DType>(found - kElementTypes.begin());
}

// OpenVINO's view of the same elements.
ov::Tensor view_of(const Tensor& tensor) {
  return {kElementTypes.at(static_cast<size_t>(tensor.dtype())),
          ov::Shape(tensor.sizes().begin(), tensor.sizes().end()), static_cast<void*>(tensor.data())};
}

Tensor copy_of(const ov::Tensor& tensor) {
  const ov::Shape& shape = tensor.get_shape();
  Tensor copy = Tensor::uninitialized(dtype_for(tensor.get_element_type()), Sizes(shape.begin(), shape.end()));
  if (copy.count() > 0) tensor.copy_to(view_of(copy));
  return copy;
}

template <class Outputs>
std::vector<Port> ports_of(const Outputs& outputs) {
  std::vector<Port> ports;
  for (const auto& output : outputs) {
    Port& port = ports.emplace_back(output.get_names().empty() ? std::to_string(ports.size()) : output.get_any_name(),
                                    dtype_for(output.get_element_type()));
    if (output.get_partial_shape().rank().is_dynamic()) continue;
    for (const ov::Dimension& dim : output.get_partial_shape())
      port.sizes.push_back(dim.is_static() ? dim.get_length() : -1);
  }
  return ports;
}

ov::AnyMap any_map(const Properties& properties) { return {properties.begin(), properties.end()}; }

// Whatever a model's constants point into.
using Weights = Bytes;

class OvRequest : public Request {
 public:
  OvRequest(ov::CompiledModel& compiled, Weights weights)
      : weights_(std::move(weights)), request_(compiled.create_infer_request()), outputs_(compiled.outputs().size()) {
    for (ov::VariableState& variable : request_.query_state()) variables_.emplace(variable.get_name(), variable);
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i) give(i, view_of(inputs[i]));
    request_.infer();
    std::vector<Tensor> outputs(outputs_);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = copy_of(request_.get_output_tensor(i));
    return outputs;
  }

  Tensor variable(const std::string& name) override { return copy_of(find(name).get_state()); }

  void set_variable(const std::string& name, const Tensor& value) override {
    // A device may keep the tensor that it is given.
    const ov::Tensor view = view_of(value);
    const ov::Tensor owned(view.get_element_type(), view.get_shape());
    view.copy_to(owned);
    find(name).set_state(owned);
  }

  void reset_variable(const std::string& name) override { find(name).reset(); }
  void reset_variables() override { request_.reset_state(); }

 private:
  // The CPU plugin garbles an output that is just an input, unless that lies in the request's own memory. A decoder is
  // spared the copy, as it is given the same large inputs at every step.
  void give(size_t index, const ov::Tensor& tensor) {
    if (variables_.empty()) {
      ov::Tensor own = request_.get_input_tensor(index);
      own.set_shape(tensor.get_shape());
      if (tensor.get_size() > 0) tensor.copy_to(own);
    } else {
      request_.set_input_tensor(index, tensor);
    }
  }

  ov::VariableState& find(const std::string& name) {
    if (!variables_.contains(name)) throw std::runtime_error("the graph has no variable " + name);
    return variables_.at(name);
  }

  Weights weights_;
  ov::InferRequest request_;
  size_t outputs_;
  std::map<std::string, ov::VariableState> variables_;
};

class OvCompiled : public Compiled {
 public:
  OvCompiled(const ov::CompiledModel& compiled, Weights weights) : weights_(std::move(weights)), compiled_(compiled) {}

  Signature signature() const override { return {ports_of(compiled_.inputs()), ports_of(compiled_.outputs())}; }
  std::unique_ptr<Request> request() override { return std::make_unique<OvRequest>(compiled_, weights_); }

 private:
  Weights weights_;
  ov::CompiledModel compiled_;
};

class OvModel : public Model {
 public:
  OvModel(std::shared_ptr<ov::Core> core, std::shared_ptr<const ov::Model> model, Weights weights)
      : core_(std::move(core)), weights_(std::move(weights)), model_(std::move(model)) {}

  Signature signature() const override { return {ports_of(model_->inputs()), ports_of(model_->outputs())}; }

  std::unique_ptr<Compiled> compile(const std::string& device, const Properties& properties,
                                    const std::vector<Sizes>& input_sizes) const override {
    return std::make_unique<OvCompiled>(
        core_->compile_model(input_sizes.empty() ? model_ : fixed(input_sizes), device, any_map(properties)), weights_);
  }

 private:
  std::shared_ptr<const ov::Model> fixed(const std::vector<Sizes>& input_sizes) const {
    std::map<size_t, ov::PartialShape> shapes;
    for (const Sizes& sizes : input_sizes) shapes.emplace(shapes.size(), sizes);
    const std::shared_ptr<ov::Model> copy = model_->clone();
    copy->reshape(shapes);
    return copy;
  }

  std::shared_ptr<ov::Core> core_;
  Weights weights_;
  std::shared_ptr<const ov::Model> model_;
};

class OvRuntime : public Runtime {
 public:
  std::string version() const override { return std::string(voxport::version()); }
  std::vector<std::string> devices() const override { return core_->get_available_devices(); }

  void set_defaults(const std::string& device, const Properties& properties) override {
    core_->set_property(device, any_map(properties));
  }

  std::unique_ptr<Model> read(const fs::path& file) override {
    return std::make_unique<OvModel>(core_, core_->read_model(file.string()), Weights());
  }

  std::unique_ptr<Model> read(std::string_view content, const Bytes& weights) override {
    const ov::Tensor tensor =
        weights.size() == 0 ? ov::Tensor() : view_of(Tensor::view(DType::u8, {std::ssize(weights)}, weights));
    return std::make_unique<OvModel>(core_, core_->read_model(std::string(content), tensor), weights);
  }

  std::unique_ptr<Compiled> compile(const fs::path& file, const std::string& device,
                                    const Properties& properties) override {
    return std::make_unique<OvCompiled>(core_->compile_model(file.string(), device, any_map(properties)), Weights());
  }

 private:
  std::shared_ptr<ov::Core> core_ = std::make_shared<ov::Core>();
};

}  // namespace
}  // namespace voxport::openvino

extern "C" [[gnu::visibility("default")]] voxport::openvino::Runtime* voxport_new_openvino_runtime() {
  return new voxport::openvino::OvRuntime;
}
