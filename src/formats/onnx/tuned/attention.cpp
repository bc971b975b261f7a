#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {

Value tune_attention(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Attention>();
  if (op == nullptr) return {};
  const Columns q(value.input(0));
  const Columns k(value.input(1));
  const Columns v(value.input(2));
  op::Foreign fused{kDomain,
                    kAttention,
                    {{"heads", op->heads},
                     {"kv_heads", op->kv_heads},
                     {"head_size", value.dim(2).fixed() / op->heads},
                     {"scale", op->scale},
                     {"causal", int64_t{op->causal ? 1 : 0}},
                     {"window", op->window},
                     {"rounded", int64_t{tuner.int8() ? 1 : 0}},
                     {"offsets", Sizes{q.offset, k.offset, v.offset}}}};
  return {std::move(fused), {q.rows, k.rows, v.rows, value.input(3), value.input(4)}, value.dtype(), value.shape()};
}

}  // namespace voxport::tuned
