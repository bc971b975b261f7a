#include "engine/stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/memory.h"

namespace voxport {
namespace {

constexpr int64_t kFirstCapacity = 64;

Sizes sizes_with(Sizes sizes, int axis, int64_t size) {
  sizes.at(axis) = size;
  return sizes;
}

// A carried state is small, and a run may change its shape, so it comes back to the host like any output.
const Memory& memory_of(const State& state, const Session& session) {
  return state.kind == State::Kind::carried ? Memory::host() : session.cache_memory();
}

// To the start of a row that may be longer.
void copy_cache(const Memory& memory, const Tensor& from, const Tensor& to) {
  memory.copy(from.data(), from.bytes().size(), to.data());
}

void copy_row_in(const Memory& memory, const Tensor& from, int64_t from_row, const Tensor& to, int64_t to_row,
                 int axis) {
  if (from.dtype() != to.dtype() || sizes_with(from.sizes(), axis, 1) != sizes_with(to.sizes(), axis, 1) ||
      from_row < 0 || from_row >= from.size(axis) || to_row < 0 || to_row >= to.size(axis)) {
    fail("cannot copy row {} of {} to row {} of {}", from_row, to_string(from.sizes()), to_row, to_string(to.sizes()));
  }
  const int64_t outer = element_count({from.sizes().begin(), from.sizes().begin() + axis});
  const size_t bytes = element_count({from.sizes().begin() + axis + 1, from.sizes().end()}) * size_of(from.dtype());
  for (int64_t i = 0; i < outer; ++i) {
    memory.copy(from.data() + (((i * from.size(axis)) + from_row) * bytes), bytes,
                to.data() + (((i * to.size(axis)) + to_row) * bytes));
  }
}

Tensor copied_rows(const Memory& memory, const Tensor& tensor, int axis, const std::vector<int64_t>& rows) {
  Tensor taken = memory.uninitialized(tensor.dtype(), sizes_with(tensor.sizes(), axis, std::ssize(rows)));
  for (int64_t row = 0; row < std::ssize(rows); ++row) copy_row_in(memory, tensor, rows[row], taken, row, axis);
  return taken;
}

// The same, in the tensor's own memory if that overwrites no row that is still to be read. That is the common case,
// in which the places of finished rows are filled.
Tensor moved_rows(const Memory& memory, const Tensor& tensor, int axis, const std::vector<int64_t>& rows) {
  const int64_t count = std::ssize(rows);
  bool in_place = axis == 0 && count <= tensor.size(0);
  for (int64_t row = 0; row < count; ++row) in_place &= rows[row] >= row || rows.at(rows[row]) == rows[row];
  if (!in_place) return copied_rows(memory, tensor, axis, rows);
  for (int64_t row = 0; row < count; ++row) {
    if (rows[row] != row) copy_row_in(memory, tensor, rows[row], tensor, row, axis);
  }
  return tensor.rows(0, count);
}

}  // namespace

Tensor take_rows(const Tensor& tensor, int axis, const std::vector<int64_t>& rows) {
  return copied_rows(Memory::host(), tensor, axis, rows);
}

void copy_row(const Tensor& from, int64_t from_row, const Tensor& to, int64_t to_row, int axis) {
  copy_row_in(Memory::host(), from, from_row, to, to_row, axis);
}

Stream::Stream(const Session& session, std::vector<State> states, int64_t rows)
    : session_(session),
      variables_(session.variables(rows)),
      states_(std::move(states)),
      is_state_(session.inputs().size()),
      values_(session.inputs().size()),
      lengths_(rows),
      origins_(rows) {
  for (const State& state : states_) {
    const bool changes = state.kind == State::Kind::appended || state.kind == State::Kind::carried;
    const bool has_ports = state.input >= 0 && state.input < std::ssize(values_) && changes == (state.output >= 0) &&
                           state.output < std::ssize(session.outputs());
    const ptrdiff_t rank = has_ports ? std::ssize(session.inputs()[state.input].sizes) : 0;
    if (state.row_axis < 0 || state.row_axis >= rank || (state.kind == State::Kind::appended && rank != 3)) {
      fail("the graph's inputs and outputs do not fit the state {}", to_string(std::vector{state}));
    }
    is_state_[state.input] = true;
  }
  std::erase_if(states_, [&](const State& state) { return variables_ && variables_->holds(state); });
}

std::vector<State> Stream::declared_states(const Session& session) {
  const auto found = session.metadata().find(kStatesKey);
  return found == session.metadata().end() ? std::vector<State>() : parse_states(found->second);
}

void Stream::set(int64_t row, const std::vector<Tensor>& values) {
  size_t next = 0;
  for (const State& state : states_) {
    if (state.kind != State::Kind::set_once) continue;
    require(next < values.size(), "the state {} was not given", session_.inputs()[state.input].name);
    const Tensor& value = values[next++];
    Tensor& all = values_[state.input];
    const Memory& memory = memory_of(state, session_);
    if (!all) all = memory.uninitialized(value.dtype(), sizes_with(value.sizes(), state.row_axis, rows()));
    if (state.row_axis != 0 || value.data() != all.row(row).data()) {
      copy_row_in(memory, value, 0, all, row, state.row_axis);
    }
  }
  origins_.at(row) = ++set_calls_;
}

void Stream::adopt(const std::vector<Tensor>& values) {
  size_t next = 0;
  for (const State& state : states_) {
    if (state.kind != State::Kind::set_once) continue;
    require(next < values.size() && values[next].size(state.row_axis) == rows(),
            "the state {} was not given for {} rows", session_.inputs()[state.input].name, rows());
    values_[state.input] = values[next++];
  }
  for (int64_t& origin : origins_) origin = ++set_calls_;
}

std::vector<Tensor> Stream::places(int64_t row) {
  std::vector<Tensor> found;
  for (const State& state : states_) {
    if (state.kind != State::Kind::set_once) continue;
    const Port& port = session_.inputs()[state.input];
    const Sizes sizes = sizes_with(port.sizes, 0, rows());
    Tensor& all = values_[state.input];
    if (state.row_axis != 0 || (!all && std::ranges::count(sizes, -1) > 0)) return {};
    if (!all) all = memory_of(state, session_).uninitialized(port.dtype, sizes);
    found.push_back(all.rows(row, 1));
  }
  return found;
}

void Stream::set_zeros(int64_t positions) {
  for (const State& state : states_) {
    if (state.kind == State::Kind::set_once) values_[state.input] = empty_state(state, positions);
  }
  std::ranges::fill(origins_, ++set_calls_);
}

void Stream::set_from(int64_t row, const Stream& other, int64_t other_row, std::span<const Positions> runs) {
  for (const State& state : states_) {
    if (state.kind != State::Kind::set_once) continue;
    const Tensor& from = other.values_.at(state.input);
    require(from && from.rank() == state.row_axis + 3, "the state {} has no positions to copy",
            session_.inputs()[state.input].name);
    const Memory& memory = memory_of(state, session_);
    Tensor& to = values_[state.input];
    if (!to) to = memory.uninitialized(from.dtype(), sizes_with(from.sizes(), state.row_axis, rows()));
    const int64_t outer = element_count({from.sizes().begin(), from.sizes().begin() + state.row_axis});
    for (int64_t i = 0; i < outer; ++i) {
      const auto positions_of = [&](const Tensor& all, int64_t index) {
        return all.reshaped({outer, all.size(-3), all.size(-2), all.size(-1)}).row(i).row(index);
      };
      const Tensor source = positions_of(from, other_row);
      const Tensor target = positions_of(to, row);
      int64_t filled = 0;
      for (const auto& [first, count] : runs) {
        copy_cache(memory, source.rows(first, count), target.rows(filled, count));
        filled += count;
      }
      require(filled == target.size(0), "expected {} positions, found {}", target.size(0), filled);
    }
  }
  origins_.at(row) = ++set_calls_;
}

Tensor Stream::empty_state(const State& state, int64_t capacity) const {
  const Port& port = session_.inputs()[state.input];
  Sizes sizes = sizes_with(port.sizes, state.row_axis, rows());
  std::ranges::replace(sizes, -1, capacity);
  return memory_of(state, session_).zeros(port.dtype, std::move(sizes));
}

void Stream::prepare(const State& state, int64_t positions) {
  Tensor& value = values_[state.input];
  if (state.kind == State::Kind::lengths) {
    value = Tensor::of(lengths_);
    if (session_.inputs()[state.input].sizes[0] == 1) value = value.rows(0, 1);
  } else if (state.kind == State::Kind::carried && !value) {
    value = empty_state(state, 1);
  } else if (state.kind == State::Kind::appended) {
    const int64_t needed = std::ranges::max(lengths_) + positions;
    if (value && value.size(1) >= needed) return;
    const Tensor grown = empty_state(state, std::max(kFirstCapacity, needed + (needed / 2)));
    require(grown.size(1) >= needed, "the cache holds {} positions, and {} are needed", grown.size(1), needed);
    for (int64_t row = 0; value && row < rows(); ++row)
      copy_cache(session_.cache_memory(), value.row(row), grown.row(row));
    value = grown;
  }
}

std::vector<Tensor> Stream::run(std::vector<Tensor> inputs, int64_t positions) {
  const size_t input_count = inputs.size() + std::ranges::count(is_state_, true);
  require(rows() > 0 && input_count == values_.size(), "expected a graph with {} inputs, found one with {}",
          input_count, values_.size());
  std::vector<Tensor> into(session_.outputs().size());
  for (const State& state : states_) {
    prepare(state, positions);
    require(static_cast<bool>(values_[state.input]), "the state {} was not set", session_.inputs()[state.input].name);
    if (state.kind == State::Kind::appended) into[state.output] = values_[state.input];
  }
  std::vector<Tensor> all = values_;
  for (size_t i = 0, next = 0; i < all.size() && next < inputs.size(); ++i) {
    if (!is_state_[i]) all[i] = std::move(inputs[next++]);
  }

  std::vector<Tensor> outputs = variables_ ? variables_->run(all) : session_.run(std::move(all), std::move(into));
  for (const State& state : states_) {
    if (state.output < 0) continue;
    const Tensor next = std::exchange(outputs[state.output], {});
    // A graph leaves a state as it was by giving no elements for it.
    if (next.count() > 0) values_[state.input] = next;
  }
  for (int64_t& length : lengths_) length += positions;
  std::erase_if(outputs, [](const Tensor& output) { return !output; });
  return outputs;
}

void Stream::select_rows(const std::vector<int64_t>& rows) {
  std::vector<int64_t> lengths(rows.size());
  std::vector<int64_t> origins(rows.size());
  std::vector<int64_t> set_once_rows = rows;
  bool set_once_moves = rows.size() != origins_.size();
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    lengths[row] = lengths_.at(rows[row]);
    origins[row] = origins_[rows[row]];
    if (row < std::ssize(origins_) && origins_[row] == origins[row]) set_once_rows[row] = row;
    set_once_moves |= set_once_rows[row] != row;
  }
  lengths_ = std::move(lengths);
  origins_ = std::move(origins);
  if (variables_) variables_->select_rows(rows);
  for (const State& state : states_) {
    Tensor& value = values_[state.input];
    const bool set_once = state.kind == State::Kind::set_once;
    if (!value || state.kind == State::Kind::lengths || (set_once && !set_once_moves)) continue;
    value = moved_rows(memory_of(state, session_), value, state.row_axis, set_once ? set_once_rows : rows);
  }
}

void Stream::join(const Stream& other) {
  require(!variables_ && &other.session_ == &session_, "these streams cannot be joined");
  for (const State& state : states_) {
    if (state.kind == State::Kind::lengths) continue;
    Tensor& own = values_[state.input];
    const Tensor& added = other.values_[state.input];
    require(own && added && state.kind == State::Kind::appended, "only streams with nothing but caches can be joined");
    const Sizes sizes = {rows() + other.rows(), std::max(own.size(1), added.size(1)), own.size(2)};
    const Tensor all = session_.cache_memory().zeros(own.dtype(), sizes);
    for (int64_t row = 0; row < sizes[0]; ++row) {
      const Tensor from = row < rows() ? own.row(row) : added.row(row - rows());
      copy_cache(session_.cache_memory(), from, all.row(row));
    }
    own = all;
  }
  lengths_.insert(lengths_.end(), other.lengths_.begin(), other.lengths_.end());
  origins_.resize(lengths_.size());
}

void Stream::reset() {
  std::ranges::fill(lengths_, 0);
  if (variables_) variables_->reset();
  for (const State& state : states_) {
    if (state.kind == State::Kind::carried) values_[state.input] = {};
  }
}

}  // namespace voxport
