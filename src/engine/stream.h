// A batch of rows going through a stateful graph, run after run.
#pragma once

#include "engine/engine.h"
#include "graph/state.h"

namespace voxport {

class Stream {
 public:
  // `session` must outlive the stream. A graph from another tool does not declare its states, so they are given here.
  Stream(const Session& session, std::vector<State> states, int64_t rows);
  static std::vector<State> declared_states(const Session& session);

  int64_t rows() const { return std::ssize(lengths_); }

  // Gives one row its set-once states, in their order; each tensor has one row.
  void set(int64_t row, const std::vector<Tensor>& values);
  // Gives all rows those states at once, in memory that stays shared.
  void adopt(const std::vector<Tensor>& values);
  // The memory of a row's states, for a graph to write them into before `set`, which then copies nothing. Empty unless
  // the ports fix their sizes or they were given.
  std::vector<Tensor> places(int64_t row);
  // Makes every row's set-once states zeros, with `positions` where the ports leave a size open.
  void set_zeros(int64_t positions);
  struct Positions {
    int64_t first;
    int64_t count;
  };
  // Gives one row the set-once states [..., rows, positions, width] of a row of another stream of the same session,
  // pieced together from these runs of its positions, which must fill them.
  void set_from(int64_t row, const Stream& other, int64_t other_row, std::span<const Positions> runs);
  // Takes and returns the tensors that are not state. Appended states grow by `positions`, in place.
  std::vector<Tensor> run(std::vector<Tensor> inputs, int64_t positions = 1);
  // Keeps these rows, in this order; a row may be repeated.
  void select_rows(const std::vector<int64_t>& rows);
  // Adds the rows of another stream of the same session, which keep their own lengths. Not for an engine's variables.
  void join(const Stream& other);
  // Forgets a row's last appended positions. Not for an engine's variables.
  void take_back(int64_t row, int64_t positions) { lengths_.at(row) -= positions; }
  // Back to before the first run. Set-once states stay.
  void reset();

 private:
  Tensor empty_state(const State& state, int64_t capacity) const;
  void prepare(const State& state, int64_t positions);

  const Session& session_;
  std::unique_ptr<Variables> variables_;
  std::vector<State> states_;   // Without those that are variables.
  std::vector<bool> is_state_;  // By input.
  std::vector<Tensor> values_;  // By input.
  std::vector<int64_t> lengths_;
  // For each row, the call of `set` that its set-once states come from. Rows that share one need no copy to swap.
  std::vector<int64_t> origins_;
  int64_t set_calls_ = 0;
};

// A copy of those indices of `axis`, in that order.
Tensor take_rows(const Tensor& tensor, int axis, const std::vector<int64_t>& rows);

// Copies one index of `axis` between tensors that are alike on the other axes.
void copy_row(const Tensor& from, int64_t from_row, const Tensor& to, int64_t to_row, int axis);

}  // namespace voxport
