// Rows that go through the talker together, each with a history of its own length, in either layout.
#pragma once

#include "models/tasks/graph_source.h"

namespace voxport::qwen3 {

// What the talker makes of each row's last position.
struct TalkerOutput {
  Tensor logits;  // [rows, 1, vocabulary]
  Tensor hidden;  // [rows, 1, width]
};

class TalkerRows {
 public:
  // The graph that `open` drives.
  static std::unique_ptr<Session> load(const GraphSource& graphs);
  // With no rows. The session must outlive the result.
  static std::unique_ptr<TalkerRows> open(const Session& session);

  TalkerRows() = default;
  TalkerRows(const TalkerRows&) = delete;
  TalkerRows& operator=(const TalkerRows&) = delete;
  virtual ~TalkerRows() = default;

  virtual int64_t most_rows() const = 0;
  // Reads a prompt [1, count, width] by itself, and puts its row after the others.
  virtual TalkerOutput add(const Tensor& prompt) = 0;
  // One more position for each row: [rows, 1, width].
  virtual TalkerOutput next(const Tensor& inputs) = 0;
  // In rising order.
  virtual void keep(const std::vector<int64_t>& rows) = 0;
};

}  // namespace voxport::qwen3
