// The parts of a Conformer recognizer, which layouts put together into graphs. Any axis may be named or a number.
#pragma once

#include "models/conformer/settings.h"

namespace voxport::conformer {

enum class Head : uint8_t { ctc, transducer };

class Network {
 public:
  // `settings` must outlive it. The other head of a hybrid is left out.
  Network(const Checkpoint& checkpoint, const Settings& settings, Head head);

  const Settings& settings() const { return c_; }
  // Throws if there is none.
  const TransducerConfig& transducer() const;
  Head head() const { return head_; }
  // Once every part has been built.
  void check_all_used() const { w_.check_all_used(); }

  // [batch, frames, mels], as log_mels gives them, to [batch, frames', width].
  Frames encode(const Frames& features) const;
  // [batch, frames', width] to [batch, frames', vocabulary].
  Value ctc_log_probs(const Value& encoded) const;

  // tokens [batch], with states of `state_shape`, to [batch, predictor width].
  RecurrentStep predict(const Value& tokens, const RecurrentStates& states) const;
  Shape state_shape(const Dim& batch) const;
  // "h" and "c", or "rec" and "conv".
  std::array<std::string, 2> state_names() const;
  // The joint's two inputs, [..., joint width]: f from encoded frames, and g from a prediction.
  Value joint_enc(const Value& encoded) const;
  Value joint_pred(const Value& predicted) const;
  // Logits [..., vocabulary + durations].
  Value joint(const Value& f, const Value& g) const;

 private:
  Weights w_;
  const Settings& c_;
  Head head_;
};

}  // namespace voxport::conformer
