// The rules of the tuning pass; see Tuner::Rule.
#pragma once

#include "formats/onnx/tuned/tuner.h"

namespace voxport::tuned {

Value tune_attention(const Value& value, Tuner& tuner);

Value tune_depthwise(const Value& value, Tuner& tuner);
Value tune_convolution(const Value& value, Tuner& tuner);
Value tune_in_16_bits(const Value& value, Tuner& tuner);
Value tune_latest_frames(const Value& value, Tuner& tuner);
Value tune_standardize(const Value& value, Tuner& tuner);
Value tune_planar(const Value& value, Tuner& tuner);
Value tune_gathered_linear(const Value& value, Tuner& tuner);

Value tune_embedding(const Value& value, Tuner& tuner);
Value tune_gate(const Value& value, Tuner& tuner);
Value tune_linear(const Value& value, Tuner& tuner);
Value tune_rowwise(const Value& value, Tuner& tuner);

}  // namespace voxport::tuned
