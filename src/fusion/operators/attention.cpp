// Attention, with the slices of a joint projection and the relative shift of a score bias before it.
#include "kernels/attention/attention.h"

#include "fusion/common/fuser.h"
#include "fusion/common/neighbours.h"
#include "fusion/common/sequence.h"

namespace voxport::fusion {
namespace {

Schema attention_schema() {
  return {
      .name = "Attention",
      .inputs = {required_input("query"), required_input("key", std::nullopt), required_input("value", std::nullopt),
                 optional_input("key_lengths", DType::i64), optional_input("bias")},
      .attributes = {
          integer_attribute("heads", 1),
          integer_attribute("kv_heads", 1),
          integer_attribute("head_size", 1),
          real_attribute("scale"),
          flag_attribute("causal"),
          integer_attribute("window", 0),
          flag_attribute("quantized"),
          flag_attribute("by_distance"),  // The bias is the input of a relative shift.
          list_attribute("offsets", 3),   // Where the query, the key and the value start in their rows.
      }};
}

Value attention_rule(const Value& value, Fuser& fuser) {
  const auto* op = value.as<op::Attention>();
  if (op == nullptr) return {};
  const Columns q(value.input(0));
  const Columns k(value.input(1));
  const Columns v(value.input(2));
  const Value& bias = value.input(4);
  const bool by_distance = bias.as<op::RelativeShift>() != nullptr;
  return attention_schema().node({{"query", q.rows},
                                  {"key", k.rows},
                                  {"value", v.rows},
                                  {"key_lengths", value.input(3)},
                                  {"bias", by_distance ? bias.input(0) : bias}},
                                 {{"heads", op->heads},
                                  {"kv_heads", op->kv_heads},
                                  {"head_size", value.dim(2).fixed() / op->heads},
                                  {"scale", op->scale},
                                  {"causal", op->causal},
                                  {"window", op->window},
                                  {"quantized", fuser.int8()},
                                  {"by_distance", by_distance},
                                  {"offsets", Sizes{q.offset, k.offset, v.offset}}},
                                 value.shape());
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
  return {bias.elements<float>() + start, sizes[0] == 1 ? 0 : sizes[1] * matrix, sizes[1] == 1 ? 0 : matrix,
          by_distance ? width - 1 : width};
}

class AttentionKernel {
 public:
  explicit AttentionKernel(const Attributes& attributes)
      : offsets_(attributes.list("offsets")),
        by_distance_(attributes.flag("by_distance")),
        fixed_{.heads = attributes.integer("heads"),
               .kv_heads = attributes.integer("kv_heads"),
               .head_size = attributes.integer("head_size"),
               .causal = attributes.flag("causal"),
               .window = attributes.integer("window"),
               .scale = attributes.real("scale"),
               .quantized = attributes.flag("quantized")} {
    require(fixed_.heads % fixed_.kv_heads == 0, "{} heads cannot share {}", fixed_.heads, fixed_.kv_heads);
  }

  void operator()(const KernelContext& context) const {
    const Argument q = context.input("query");
    const Argument k = context.input("key");
    const Argument v = context.input("value");
    require(q.sizes.size() == 3 && k.sizes.size() == 3, "attention's inputs need three axes");
    require(k.dtype == v.dtype && (k.dtype == DType::f32 || k.dtype == DType::f16),
            "keys and values must both be f32 or both f16");
    kernels::Attention a = fixed_;
    a.batch = q.sizes[0];
    a.queries = q.sizes[1];
    a.keys = k.sizes[1];
    a.half_kv = k.dtype == DType::f16;
    a.q = sequence_in(q, a.batch, a.queries, offsets_[0], a.heads * a.head_size);
    a.k = sequence_in(k, a.batch, a.keys, offsets_[1], a.kv_heads * a.head_size);
    a.v = sequence_in(v, a.batch, a.keys, offsets_[2], a.kv_heads * a.head_size);
    Sizes lengths;
    if (const Argument given = context.input("key_lengths")) {
      const auto* first = given.elements<int64_t>(given.count == 1 ? 1 : a.batch);
      lengths = given.count == 1 ? Sizes(a.batch, *first) : Sizes(first, first + a.batch);
      a.lengths = lengths.data();
    }
    a.bias = score_bias(context.input("bias"), by_distance_, a);
    a.y = static_cast<float*>(context.output({a.batch, a.queries, a.heads * a.head_size}));
    kernels::run(a, context.threads());
  }

 private:
  Sizes offsets_;
  bool by_distance_;
  kernels::Attention fixed_;
};

}  // namespace

Operator attention_operator() { return {{attention_schema()}, attention_rule, kernel_of<AttentionKernel>}; }

}  // namespace voxport::fusion
