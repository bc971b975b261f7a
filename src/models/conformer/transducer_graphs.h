// Fits the predictor and joint graphs of each layout to the one decoding loop.
#pragma once

#include "decode/transducer.h"
#include "models/tasks/graph_source.h"

namespace voxport::conformer {

class TransducerGraphs {
 public:
  // `vocabulary_size` counts the blank.
  TransducerGraphs(const GraphSource& graphs, int64_t vocabulary_size);

  // Otherwise the joint gives the ids of its best token and duration.
  bool gives_logits() const { return is_float(joint_->outputs().at(0).dtype); }
  // How many logits follow those of the tokens; none if the joint gives ids.
  int64_t duration_count() const;
  // For the encoder's frames [rows, width, frames]. This object must outlive the result.
  std::unique_ptr<Transducer> start(const Tensor& encoded) const;

 private:
  int64_t vocabulary_size_;
  std::unique_ptr<Session> joint_enc_;  // Null if the joint projects each frame itself.
  std::unique_ptr<Session> decoder_;    // Null if the joint runs the predictor too.
  std::unique_ptr<Session> joint_;
};

}  // namespace voxport::conformer
