#include "models/conformer/network.h"

#include "base/error.h"

namespace voxport::conformer {
namespace {

// Rounding in a head directly changes which of two close tokens wins, and a small layer costs next to nothing in fp32.
// A large one gives each row a scale of its own, as the rows of a step come from different clips.
Tolerance head_tolerance(int64_t inputs, int64_t outputs) {
  constexpr int64_t kSmallLayer = 1 << 20;
  return inputs * outputs <= kSmallLayer ? kExact : Tolerance{.outliers = true};
}

Value head_layer(const Value& x, const Weights& w, int64_t outputs) {
  return linear(x, w, outputs, {.tolerance = head_tolerance(x.dim(-1).fixed(), outputs)});
}

}  // namespace

Network::Network(const Checkpoint& checkpoint, const Settings& settings, Head head)
    : w_(checkpoint, settings.scopes.rename), c_(settings), head_(head) {
  const Scopes& scopes = c_.scopes;
  for (const std::string& scope : scopes.unused) w_.ignore(scope);
  if (head == Head::transducer) {
    if (c_.has_ctc()) w_.ignore(scopes.ctc);
  } else if (!c_.has_ctc()) {
    fail_usage("this model has no CTC head, only a transducer; choose a layout without '-ctc'");
  } else if (c_.transducer) {
    for (const std::string& scope : {scopes.embedding, scopes.recurrence, scopes.joint}) w_.ignore(scope);
  }
}

const TransducerConfig& Network::transducer() const {
  if (!c_.transducer) fail("this model has no transducer head");
  return *c_.transducer;
}

Frames Network::encode(const Frames& features) const {
  return conformer_encoder(features, w_[c_.scopes.encoder], c_.encoder);
}

Value Network::ctc_log_probs(const Value& encoded) const {
  const ConvOptions options{.tolerance = head_tolerance(c_.encoder.width, c_.vocabulary.size())};
  return log_softmax(conv1d(encoded, w_[c_.scopes.ctc]["decoder_layers.0"], c_.vocabulary.size(), 1, options));
}

RecurrentStep Network::predict(const Value& tokens, const RecurrentStates& states) const {
  const TransducerConfig& c = transducer();
  const int64_t count = c_.vocabulary.size();
  const Precision lowest = std::min(head_tolerance(count, c.width).lowest, Precision::fp16);
  Value x = embedding(tokens, w_[c_.scopes.embedding].tensor("weight", {count, c.width}), {.lowest = lowest});
  if (c.zero_start) x = x * unsqueeze(cast(less(tokens, count - 1), DType::f32), 1);
  const Weights w = w_[c_.scopes.recurrence];
  return c.kda ? kda_step(x, states, w, *c.kda) : lstm_step(x, states, w, head_tolerance(c.width, 4 * c.width));
}

Shape Network::state_shape(const Dim& batch) const { return {transducer().layers, batch, transducer().state_width()}; }

std::array<std::string, 2> Network::state_names() const {
  if (transducer().kda) return {"rec", "conv"};
  return {"h", "c"};
}

Value Network::joint_enc(const Value& encoded) const {
  return head_layer(encoded, w_[c_.scopes.joint]["enc"], transducer().joint_width);
}

Value Network::joint_pred(const Value& predicted) const {
  return head_layer(predicted, w_[c_.scopes.joint]["pred"], transducer().joint_width);
}

Value Network::joint(const Value& f, const Value& g) const {
  const Weights w = w_[c_.scopes.joint]["joint_net"];
  // The index counts a dropout module, if there was one.
  return head_layer(relu(f + g), w[w.has("2") ? 2 : 1], c_.vocabulary.size() + std::ssize(transducer().durations));
}

}  // namespace voxport::conformer
