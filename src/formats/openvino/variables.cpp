#include "formats/openvino/variables.h"

#include <algorithm>

#include "formats/openvino/ir.h"
#include "formats/openvino/openvino.h"
#include "graph/compound.h"

namespace voxport {
namespace {

using Kind = State::Kind;

class Converter {
 public:
  explicit Converter(const Graph& graph) : graph_(graph), result_{.metadata = graph.metadata()} {
    for (const Value& value : graph_.values()) {
      if (const auto* op = value.as<op::Attention>())
        key_heads_[value.input(1)] = key_heads_[value.input(2)] = op->kv_heads;
    }
    choose_caches();
    for (const State& state : graph.states()) {
      if (state.kind == Kind::set_once) set_once_.insert(input_of(state));
      const Shape shape = input_of(state).shape_with(state.row_axis, 1);
      const bool is_carried = state.kind == Kind::carried && std::ranges::all_of(shape, &Dim::is_fixed);
      const bool is_cache = !heads_.empty() && (state.kind == Kind::appended || state.kind == Kind::lengths);
      if (is_carried || is_cache) hidden_.emplace(input_of(state), state);
      if (!row_order_ && (is_carried || (is_cache && state.kind == Kind::appended)))
        row_order_ = input(kRowOrderInput, DType::i32, {input_of(state).dim(state.row_axis)});
    }
  }

  StatefulGraph run() {
    for (const State& state : graph_.states()) {
      if (state.kind == Kind::appended && is_hidden(state)) read_cache(input_of(state));
    }
    const Graph changed = graph_.rewritten([&](const Value& value, const Value&) { return rewrite(value); });
    result_.values = changed.values();
    result_.outputs = changed.outputs();
    for (const State& state : graph_.states()) {
      if (is_hidden(state)) hide(state);
    }
    std::erase_if(result_.outputs, [](const Graph::Output& output) { return !output.value; });
    for (const Value& value : graph_.inputs()) {
      if (!hidden_.contains(value)) result_.inputs.push_back(value);
    }
    if (row_order_) result_.inputs.push_back(row_order_);
    if (!graph_.states().empty()) result_.metadata[kStatesKey] = to_string(graph_.states());
    return std::move(result_);
  }

 private:
  const Value& input_of(const State& state) const { return graph_.inputs().at(state.input); }
  bool is_hidden(const State& state) const { return hidden_.contains(input_of(state)); }

  // All or none, as they share their lengths. Each must be read only by its update, and that only by attention.
  void choose_caches() {
    const std::map<Value, int> uses = graph_.use_counts();
    std::map<Value, int64_t> heads;
    for (const State& state : graph_.states()) {
      if (state.kind != Kind::appended) continue;
      const Value& next = graph_.outputs().at(state.output).value;
      if (next.as<op::Scatter>() == nullptr || next.input(0) != input_of(state) || uses.at(next.input(0)) != 1 ||
          !key_heads_.contains(next) || uses.at(next) != 2 || next.dim(1) != Dim::named(next.dim(1).text())) {
        return;
      }
      heads[input_of(state)] = key_heads_.at(next);
    }
    // Another input as long as the caches, such as a mask, would be sized for a capacity that no longer exists.
    for (const Value& other : graph_.inputs()) {
      const auto is_as_long = [&](const auto& cache) {
        return std::ranges::count(other.shape(), cache.first.dim(1)) > 0;
      };
      if (!heads.contains(other) && std::ranges::any_of(heads, is_as_long)) return;
    }
    heads_ = std::move(heads);
  }

  static Value read(const std::string& id, const Value& initial, const Shape& shape, const std::string& name) {
    const Ir::Type type = ir_type(input(id, initial.dtype(), shape));
    const op::Foreign::Attributes attributes = {
        {"variable_id", id}, {"variable_type", std::string(type.element)}, {"variable_shape", ir_shape(type.sizes)}};
    return {op::Foreign{"6", "ReadValue", attributes}, {initial}, initial.dtype(), shape, name};
  }

  void assign(const std::string& id, const Value& next) {
    result_.assignments.emplace_back(op::Foreign{"6", "Assign", {{"variable_id", id}}}, std::vector{next}, next.dtype(),
                                     next.shape(), id);
  }

  void read_cache(const Value& cache) {
    const int64_t heads = heads_.at(cache);
    const Value empty = broadcast(scalar(0, cache.dtype()), {cache.dim(0), heads, 0, cache.dim(2) / heads});
    const Value past =
        gather(read(cache.name(), empty, empty.shape_with(2, Dim::named("past")), cache.name()), 0, row_order_);
    pasts_[cache] = past;
    if (!length_)
      length_ = slice(Value(op::Foreign{"3", "ShapeOf", {{"output_type", "i64"}}}, {past}, DType::i64, {4}), 0, 2, 1);
  }

  // The heads that this merges are split again by attention, and the two cancel.
  Value append(const Value& update) {
    const Value& cache = update.input(0);
    const Value& past = pasts_.at(cache);
    const Value rows = split_heads(update.input(2), heads_.at(cache));
    const Value present(op::Concat{2}, {past, rows}, cache.dtype(), past.shape_with(2, cache.dim(1)));
    assign(cache.name(), present);
    result_.axes.emplace(cache.dim(1).text(), length_ + range(1, rows.dim(2)));
    return merge_heads(present);
  }

  Value kept(const Value& initial) {
    const std::string id = fmt("once.{}", once_count_++);
    // A name would pass on to the layers that read it, and GenAI finds a cross-attention by that of its projections.
    const Value variable = read(id, initial, initial.shape(), /*name=*/"");
    assign(id, variable);
    return variable;
  }

  Value rewrite(const Value& value) {
    if (value.as<op::Scatter>() != nullptr && pasts_.contains(value.input(0))) return append(value);
    if (value.as<op::Once>() != nullptr) return kept(value.input(0));
    // The CPU plugin attends to a variable where it lies, but transposes an input into heads in every run.
    if (set_once_.contains(value) && key_heads_.contains(value)) return kept(value);
    const auto found = hidden_.find(value);
    if (found == hidden_.end() || found->second.kind == Kind::appended) return value;
    if (found->second.kind == Kind::lengths) return broadcast(cast(length_, value.dtype()), value.shape());
    const Value zeros = broadcast(scalar(0, value.dtype()), value.shape());
    return gather(read(value.name(), zeros, value.shape(), value.name()), found->second.row_axis, row_order_);
  }

  void hide(const State& state) {
    const Value& value = input_of(state);
    HiddenState hidden{.state = state, .input = value.name(), .dtype = value.dtype(), .sizes = ir_type(value).sizes};
    if (state.output >= 0) {
      Graph::Output& output = result_.outputs.at(state.output);
      if (state.kind == Kind::carried) assign(value.name(), output.value);
      hidden.output = output.name;
      output.value = {};
    }
    if (state.kind == Kind::appended) hidden.heads = heads_.at(value);
    result_.metadata.insert(hidden.metadata());
  }

  const Graph& graph_;
  StatefulGraph result_;
  // By whatever attention reads as keys or values.
  std::map<Value, int64_t> key_heads_;
  // These four go by a state's input.
  std::set<Value> set_once_;
  std::map<Value, State> hidden_;
  std::map<Value, int64_t> heads_;
  std::map<Value, Value> pasts_;
  Value row_order_;
  Value length_;
  int once_count_ = 0;
};

}  // namespace

StatefulGraph with_variables(const Graph& graph) { return Converter(graph).run(); }

}  // namespace voxport
