#include "kernels/attention/attention.h"

#include "engine/onnxruntime/operators/operators.h"

namespace voxport::ort {
namespace {

// `width` columns of [batch, positions, any width], from `offset`.
kernels::Sequence columns(const Argument& rows, int64_t batch, int64_t positions, int64_t offset, int64_t width) {
  require(rows.sizes[0] == batch && rows.sizes[1] == positions && offset + width <= rows.sizes[2],
          "attention expected [{}, {}, {} or more], found [{}, {}, {}]", batch, positions, offset + width,
          rows.sizes[0], rows.sizes[1], rows.sizes[2]);
  const char* first = static_cast<const char*>(rows.data) + (rows.count > 0 ? offset * (rows.type == kF16 ? 2 : 4) : 0);
  return {first, positions * rows.sizes[2], rows.sizes[2]};
}

// By distance, a row has twice as many scores, and that of query i and key j is number keys - 1 - i + j.
kernels::ScoreBias score_bias(const Argument& bias, bool by_distance, const kernels::Attention& a) {
  if (!bias) return {};
  const std::span<const int64_t> sizes = bias.sizes;
  const int64_t width = by_distance ? 2 * a.keys : a.keys;
  require(sizes.size() == 4 && (sizes[0] == 1 || sizes[0] == a.batch) && (sizes[1] == 1 || sizes[1] == a.heads) &&
              sizes[2] == a.queries && sizes[3] == width,
          "a score bias must be [{} or 1, {} or 1, {}, {}]", a.batch, a.heads, a.queries, width);
  require(!by_distance || a.queries == a.keys, "scores by distance need as many queries as keys");
  const int64_t matrix = a.queries * width;
  const int64_t start = by_distance && bias.count > 0 ? a.keys - 1 : 0;
  return {static_cast<const float*>(bias.data) + start, sizes[0] == 1 ? 0 : sizes[1] * matrix,
          sizes[1] == 1 ? 0 : matrix, by_distance ? width - 1 : width};
}

class AttentionOp {
 public:
  explicit AttentionOp(const Attributes& attributes)
      : offsets_(attributes.integers("offsets", 3)),
        by_distance_(attributes.integer("by_distance", 0, 1) == 1),
        fixed_{.heads = attributes.integer("heads", 1),
               .kv_heads = attributes.integer("kv_heads", 1),
               .head_size = attributes.integer("head_size", 1),
               .causal = attributes.integer("causal", 0, 1) == 1,
               .window = attributes.integer("window", 0),
               .scale = attributes.real("scale"),
               .rounded = attributes.integer("rounded", 0, 1) == 1} {
    require(fixed_.heads % fixed_.kv_heads == 0, "{} heads cannot share {}", fixed_.heads, fixed_.kv_heads);
  }

  void operator()(const Call& call) const {
    const Argument q = call.input(0);
    const Argument k = call.input(1);
    const Argument v = call.input(2);
    require(q.sizes.size() == 3 && k.sizes.size() == 3 && v.sizes.size() == 3, "attention's inputs need three axes");
    require(k.type == v.type && (k.type == kF32 || k.type == kF16), "keys and values must both be f32 or both f16");
    kernels::Attention a = fixed_;
    a.batch = q.sizes[0];
    a.queries = q.sizes[1];
    a.keys = k.sizes[1];
    a.half_kv = k.type == kF16;
    a.q = columns(q, a.batch, a.queries, offsets_[0], a.heads * a.head_size);
    a.k = columns(k, a.batch, a.keys, offsets_[1], a.kv_heads * a.head_size);
    a.v = columns(v, a.batch, a.keys, offsets_[2], a.kv_heads * a.head_size);
    Sizes lengths;
    if (const Argument given = call.input(3)) {
      const auto* first = given.elements<int64_t>(given.count == 1 ? 1 : a.batch, "the key lengths");
      lengths = given.count == 1 ? Sizes(a.batch, *first) : Sizes(first, first + a.batch);
      a.lengths = lengths.data();
    }
    a.bias = score_bias(call.input(4), by_distance_, a);
    a.y = static_cast<float*>(call.output({a.batch, a.queries, a.heads * a.head_size}));
    kernels::run(a, call.threads());
  }

 private:
  Sizes offsets_;
  bool by_distance_;
  kernels::Attention fixed_;
};

}  // namespace

Operator attention_operator() {
  return Operator::of<AttentionOp>({tuned::kAttention, {kF32, kAny, kAny, kI64, kF32}, 3, kF32});
}

}  // namespace voxport::ort
