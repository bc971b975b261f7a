// The graphs that GigaAM, Parakeet and Haas have in common. The first graph of a layout is the one with the encoder.
#pragma once

#include "models/conformer/network.h"
#include "models/family.h"

namespace voxport::conformer {

// Both take features [N, mels, T] and i64 lengths [N]. The first gives log-probabilities [N, T', vocabulary].
struct CtcNames {
  std::string graph = "model";
  std::string features = "audio_signal";
  std::string lengths = "length";
  std::string log_probs = "logprobs";
};
Graph ctc_graph(const Network& network, const CtcNames& names = {});

// The second gives frames [N, width, T'] and their lengths.
struct EncoderNames {
  std::string graph = "encoder";
  std::string encoded = "outputs";
  std::string lengths = "encoded_lengths";
  DType length_type = DType::i64;
};
Graph encoder_graph(const Network& network, const EncoderNames& names = {});

// Declares the two states as the graph's next inputs.
RecurrentStates state_inputs(Graph& graph, const Network& network, const Dim& batch,
                             const std::array<std::string, 2>& names);
// "joint_enc" takes `encoded` [batch, width, frames]; "decoder" takes a token and the states, and ends in joint.pred.
Graph joint_enc_graph(const Network& network, const Shape& encoded);
Graph decoder_graph(const Network& network, const Dim& batch);
// NeMo's form of the joint: a frame [N, width, 1] and a prediction [N, predictor width] to logits [N, 1, 1, classes].
Value whole_joint(const Network& network, const Value& frame, const Value& predicted);
// That as a graph, whose prediction is [N, predictor width, 1]. `ports` are its two inputs and its output.
Graph whole_joint_graph(const Network& network, std::string name, const std::array<std::string, 3>& ports);

// The other runtimes take the index of a duration for its length.
void require_plain_durations(const Network& network, std::string_view runtime);

Layout sherpa_layout(const Network& network);
// A transducer has four graphs: encoder, joint_enc (all frames at once), decoder (with joint.pred) and joint.
Layout tuned_layout(const Network& network);

// With the blank, and with spaces spelled as SentencePiece does.
std::string onnx_asr_vocabulary(const Vocabulary& vocabulary);

}  // namespace voxport::conformer
