#include "engine/openvino/session.h"

#include <algorithm>
#include <numeric>

#include "base/profile.h"

namespace voxport::openvino {
namespace {

using Kind = State::Kind;

// Calls `visit` with the place of each head's vector in a cache [rows, capacity, heads * size] and in a variable
// [rows, heads, positions, size], and with its size in bytes.
template <class Visitor>
void for_each_vector(const Tensor& cache, const Tensor& variable, const Visitor& visit) {
  const int64_t heads = variable.size(1);
  require(variable.size(0) == cache.size(0) && heads * variable.size(3) == cache.size(2) &&
              variable.size(2) <= cache.size(1),
          "a cache of {} cannot hold {}", to_string(cache.sizes()), to_string(variable.sizes()));
  const size_t bytes = variable.size(3) * size_of(cache.dtype());
  char* next = variable.data();
  for (int64_t row = 0; row < cache.size(0); ++row) {
    for (int64_t head = 0; head < heads; ++head) {
      for (int64_t position = 0; position < variable.size(2); ++position, next += bytes)
        visit(cache.data() + (((((row * cache.size(1)) + position) * heads) + head) * bytes), next, bytes);
    }
  }
}

Tensor cache_as_variable(const Tensor& cache, int64_t heads, int64_t length) {
  const Tensor variable = Tensor::uninitialized(cache.dtype(), {cache.size(0), heads, length, cache.size(2) / heads});
  for_each_vector(cache, variable, [](const char* from, char* to, size_t bytes) { std::copy_n(from, bytes, to); });
  return variable;
}

Tensor cache_updated(const Tensor& cache, const Tensor& variable) {
  const Tensor updated = Tensor::uninitialized(cache.dtype(), cache.sizes());
  std::ranges::copy(cache.bytes(), updated.data());
  for_each_vector(updated, variable.to(cache.dtype()),
                  [](char* to, const char* from, size_t bytes) { std::copy_n(from, bytes, to); });
  return updated;
}

std::vector<int64_t> first_rows(int64_t count) {
  std::vector<int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// The ports that callers see: the program's without beam_idx, and those of the hidden states in their places.
class Ports {
 public:
  Ports(const Signature& own, const std::vector<HiddenState>& hidden) : shown_(own) {
    takes_order_ = std::erase_if(shown_.inputs, [](const Port& port) { return port.name == kRowOrderInput; }) > 0;
    order_input_ = std::ranges::find(own.inputs, kRowOrderInput, &Port::name) - own.inputs.begin();
    for (const HiddenState& each : hidden) {
      hidden_inputs_[each.state.input] = {each.input, each.dtype, each.sizes};
      if (each.state.output >= 0) hidden_outputs_[each.state.output] = {each.output, each.dtype, each.sizes};
    }
    insert(hidden_inputs_, shown_.inputs);
    insert(hidden_outputs_, shown_.outputs);
  }

  const Signature& shown() const { return shown_; }
  bool hides(const State& state) const { return hidden_inputs_.contains(state.input); }

  // The program's inputs.
  std::vector<Tensor> given(const std::vector<Tensor>& inputs, const std::vector<int64_t>& row_order) const {
    std::vector<Tensor> own;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (hidden_inputs_.contains(i)) continue;
      require(static_cast<bool>(inputs[i]), "the input {} was not given", shown_.inputs.at(i).name);
      const Port& port = shown_.inputs[i];
      const auto fits = [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; };
      if (!port.sizes.empty() && !std::ranges::equal(inputs[i].sizes(), port.sizes, fits))
        fail("the input {} is {}, where {} belongs", port.name, to_string(inputs[i].sizes()), to_string(port.sizes));
      own.push_back(inputs[i].to(port.dtype));
    }
    if (takes_order_) own.insert(own.begin() + order_input_, Tensor::of(row_order).to(DType::i32));
    return own;
  }

  // With no tensor for a hidden state.
  std::vector<Tensor> spread(std::vector<Tensor> outputs) const {
    for (const auto& entry : hidden_outputs_) outputs.emplace(outputs.begin() + entry.first);
    return outputs;
  }

 private:
  static void insert(const std::map<int, Port>& hidden, std::vector<Port>& ports) {
    for (const auto& [index, port] : hidden) {
      require(index >= 0 && index <= std::ssize(ports), "the graph's inputs and outputs do not fit the state {}",
              port.name);
      ports.insert(ports.begin() + index, port);
    }
  }

  Signature shown_;
  std::map<int, Port> hidden_inputs_;
  std::map<int, Port> hidden_outputs_;
  bool takes_order_;
  ptrdiff_t order_input_;
};

class RequestVariables : public Variables {
 public:
  RequestVariables(Program& program, const Ports& ports, const IrFacts& facts, int64_t rows)
      : program_(program), ports_(ports), facts_(facts), order_(first_rows(rows)) {}

  bool holds(const State& state) const override { return ports_.hides(state); }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override {
    const ProfiledStage stage(program_.name());
    return plainly([&] {
      if (!request_) {
        request_ = program_.request({});
        request_->reset_variables();
        order_ = first_rows(std::ssize(order_));
      }
      std::vector<Tensor> outputs = request_->run(ports_.given(inputs, order_));
      order_ = first_rows(std::ssize(order_));
      return ports_.spread(std::move(outputs));
    });
  }

  // The next run reorders the variables, which for a cache only changes a table, or makes them again from its inputs.
  void select_rows(const std::vector<int64_t>& rows) override {
    std::vector<int64_t> order;
    order.reserve(rows.size());
    for (const int64_t row : rows) order.push_back(order_.at(row));
    order_ = std::move(order);
    if (!request_) return;
    require(facts_.reorders_rows, "the graph's rows cannot be selected, as it has variables that {} does not reorder",
            kRowOrderInput);
    for (const std::string& name : facts_.once_variables) plainly([&] { request_->reset_variable(name); });
  }

  void reset() override { request_ = nullptr; }

 private:
  Program& program_;
  const Ports& ports_;
  const IrFacts& facts_;
  // Null before the first run.
  std::shared_ptr<Request> request_;
  // For each row, the one that it was in the last run.
  std::vector<int64_t> order_;
};

class ProgramSession : public Session {
 public:
  ProgramSession(std::shared_ptr<Program> program, IrFacts facts)
      : program_(std::move(program)), facts_(std::move(facts)), ports_(program_->signature(), facts_.hidden_states) {}

  const std::vector<Port>& inputs() const override { return ports_.shown().inputs; }
  const std::vector<Port>& outputs() const override { return ports_.shown().outputs; }
  const std::map<std::string, std::string>& metadata() const override { return facts_.metadata; }

  std::unique_ptr<Variables> variables(int64_t rows) const override {
    return facts_.has_variables ? std::make_unique<RequestVariables>(*program_, ports_, facts_, rows) : nullptr;
  }

 private:
  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
    const ProfiledStage stage(program_->name());
    const std::vector<Tensor> results = plainly([&] { return run_alone(inputs); });
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i]) {
        outputs[i] = results[i];
        continue;
      }
      require(outputs[i].sizes() == results[i].sizes() && outputs[i].dtype() == results[i].dtype(),
              "{} does not fit the tensor given for it", this->outputs()[i].name);
      std::ranges::copy(results[i].bytes(), outputs[i].data());
    }
  }

  // A run that owes nothing to earlier ones: the states are copied into the variables, and out again.
  std::vector<Tensor> run_alone(const std::vector<Tensor>& inputs) const {
    const std::vector<Tensor> given = ports_.given(inputs, first_rows(row_count(inputs)));
    const std::shared_ptr<Request> request = program_->request(given);
    if (facts_.has_variables) request->reset_variables();
    const int64_t length = cached_length(inputs);
    for (const HiddenState& each : facts_.hidden_states) {
      const Tensor& value = inputs[each.state.input];
      if (each.state.kind == Kind::carried) request->set_variable(each.input, value);
      if (each.state.kind == Kind::appended && length > 0)
        request->set_variable(each.input, cache_as_variable(value, each.heads, length));
    }
    std::vector<Tensor> results = ports_.spread(request->run(given));
    for (const HiddenState& each : facts_.hidden_states) {
      if (each.state.output < 0) continue;
      const Tensor next = request->variable(each.input);
      results[each.state.output] =
          each.state.kind == Kind::appended ? cache_updated(inputs[each.state.input], next) : next;
    }
    return results;
  }

  int64_t row_count(const std::vector<Tensor>& inputs) const {
    for (const HiddenState& each : facts_.hidden_states) {
      if (each.state.kind != Kind::lengths) return inputs[each.state.input].size(each.state.row_axis);
    }
    return facts_.has_variables ? inputs.at(0).size(0) : 0;
  }

  int64_t cached_length(const std::vector<Tensor>& inputs) const {
    for (const HiddenState& each : facts_.hidden_states) {
      if (each.state.kind != Kind::lengths) continue;
      const Tensor lengths = inputs[each.state.input].to(DType::i64);
      const std::span<const int64_t> values = lengths.values<int64_t>();
      require(!values.empty() && std::ranges::count(values, values[0]) == std::ssize(values),
              "OpenVINO keeps the caches of all rows equally long, but {} is [{}]", each.input, join(values));
      return values[0];
    }
    return 0;
  }

  std::shared_ptr<Program> program_;
  IrFacts facts_;
  Ports ports_;
};

}  // namespace

std::unique_ptr<Session> make_session(std::shared_ptr<Program> program, IrFacts facts) {
  return std::make_unique<ProgramSession>(std::move(program), std::move(facts));
}

}  // namespace voxport::openvino
