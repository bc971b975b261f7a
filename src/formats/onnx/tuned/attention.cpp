#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

// The input of `value`, if that is a reshape to `shape` cut along its last axis from `start`.
Value before_reshape_and_cut(const Value& value, const Shape& shape, const Dim& start) {
  const auto* cut = value.as<op::Slice>();
  const bool fits = cut != nullptr && cut->axis == value.rank() - 1 && cut->start == start && cut->step == 1 &&
                    value.input(0).as<op::Reshape>() != nullptr && value.input(0).shape() == shape;
  return fits ? value.input(0).input(0) : Value();
}

// The scores [batch, heads, frames, 2 frames] by distance, if `bias` is those lined up by key, as in a Conformer.
Value scores_by_distance(const Value& bias) {
  if (!bias || bias.dim(2) != bias.dim(3)) return {};
  const Dim& frames = bias.dim(3);
  const Value shifted = before_reshape_and_cut(bias, bias.shape_with(3, frames * 2 - 1), 0);
  const Value scores = before_reshape_and_cut(shifted, {bias.dim(0), bias.dim(1), frames * frames * 2}, frames - 1);
  return scores && scores.shape() == bias.shape_with(3, frames * 2) ? scores : Value();
}

}  // namespace

Value tune_attention(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Attention>();
  if (op == nullptr) return {};
  const Columns q(value.input(0));
  const Columns k(value.input(1));
  const Columns v(value.input(2));
  const Value by_distance = scores_by_distance(value.input(4));
  op::Foreign fused{kDomain,
                    kAttention,
                    {{"heads", op->heads},
                     {"kv_heads", op->kv_heads},
                     {"head_size", value.dim(2).fixed() / op->heads},
                     {"scale", op->scale},
                     {"causal", int64_t{op->causal ? 1 : 0}},
                     {"window", op->window},
                     {"rounded", int64_t{tuner.int8() ? 1 : 0}},
                     {"by_distance", int64_t{by_distance ? 1 : 0}},
                     {"offsets", Sizes{q.offset, k.offset, v.offset}}}};
  return {std::move(fused),
          {q.rows, k.rows, v.rows, value.input(3), by_distance ? by_distance : value.input(4)},
          value.dtype(),
          value.shape()};
}

}  // namespace voxport::tuned
