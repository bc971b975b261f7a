#include "fusion/operators/packed_attention.h"

#include <cmath>

#include "fusion/common/neighbours.h"
#include "fusion/common/operator.h"
#include "fusion/common/sequence.h"
#include "graph/ops.h"
#include "kernels/packed_attention/packed_attention.h"

namespace voxport::fusion {
namespace {

using kernels::kBlockKeys;
using kernels::KeyBlock;
using kernels::KeyRun;

constexpr int64_t kMostPackedHeads = 1 << 16;

Schema pack_keys_schema() {
  return {.name = "PackKeys",
          .inputs = {required_input("keys", DType::f16), required_input("values", DType::f16)},
          .attributes = {integer_attribute("heads", 1, kMostPackedHeads),
                         integer_attribute("head_size", 1, kernels::kPackedHeadSize),
                         list_attribute("offsets", 2)},  // Where the key and the value start in their rows.
          .output = DType::u8};
}

Schema packed_attention_schema() {
  return {.name = "PackedAttention",
          .inputs = {required_input("query", DType::f16), required_input("own", DType::u8),
                     required_input("stored", DType::u8),
                     optional_input("runs", DType::i64)},  // Without them, each query has one key of its own.
          .attributes = {integer_attribute("heads", 1, kMostPackedHeads),
                         integer_attribute("head_size", 1, kernels::kPackedHeadSize), integer_attribute("offset", 0),
                         integer_attribute("positions", 1)}};
}

Value pack_keys_node(const Value& keys, const Value& values, const Sizes& offsets, int64_t width, int64_t heads) {
  return pack_keys_schema().node({{"keys", keys}, {"values", values}},
                                 {{"heads", heads}, {"head_size", width / heads}, {"offsets", offsets}},
                                 {1, key_blocks(keys.dim(1)), block_bytes(heads)});
}

Value packed_attention_node(const Value& query, const Value& rows, const Value& own, const Value& runs,
                            const StoredKeys& stored, int64_t heads) {
  return packed_attention_schema().node({{"query", rows}, {"own", own}, {"stored", stored.packed}, {"runs", runs}},
                                        {{"heads", heads},
                                         {"head_size", query.dim(2).fixed() / heads},
                                         {"offset", Columns(query).offset},
                                         {"positions", stored.positions}},
                                        query.shape());
}

class PackKeysKernel {
 public:
  explicit PackKeysKernel(const Attributes& attributes)
      : offsets_(attributes.list("offsets")),
        fixed_{.heads = attributes.integer("heads"), .head_size = attributes.integer("head_size")} {}

  void operator()(const KernelContext& context) const {
    const Argument keys = context.input("keys");
    require(keys.sizes.size() == 3, "keys need three axes");
    kernels::KeyPacking p = fixed_;
    p.keys = keys.sizes[1];
    p.k = sequence_in(keys, 1, p.keys, offsets_[0], p.heads * p.head_size);
    p.v = sequence_in(context.input("values"), 1, p.keys, offsets_[1], p.heads * p.head_size);
    p.blocks = static_cast<KeyBlock*>(context.output({1, kernels::parts(p.keys, kBlockKeys), block_bytes(p.heads)}));
    kernels::run(p, context.threads());
  }

 private:
  Sizes offsets_;
  kernels::KeyPacking fixed_;
};

class PackedAttentionKernel {
 public:
  explicit PackedAttentionKernel(const Attributes& attributes)
      : heads_(attributes.integer("heads")),
        head_size_(attributes.integer("head_size")),
        offset_(attributes.integer("offset")),
        positions_(attributes.integer("positions")) {}

  void operator()(const KernelContext& context) const {
    const Argument query = context.input("query");
    const Argument runs = context.input("runs");
    require(query.sizes.size() == 3, "a query needs three axes");
    const int64_t batch = query.sizes[0];
    const int64_t queries = query.sizes[1];
    require(runs ? runs.sizes.size() == 3 && runs.sizes[0] == batch && runs.sizes[2] == 3 : batch == 1,
            "{} rows need runs [{}, any, 3]", batch, batch);
    const Sizes whole = {0, queries, queries};
    const size_t numbers = runs ? 3 * runs.sizes[1] : 0;
    std::vector<std::vector<kernels::BlockPart>> keys;
    for (int64_t row = 0; row < batch; ++row) {
      const std::span<const int64_t> own =
          runs ? std::span(runs.elements<int64_t>() + (row * numbers), numbers) : whole;
      keys.push_back(kernels::block_parts(runs_of(context, batch, row, own), heads_));
    }
    const kernels::PackedAttention a{.queries = queries,
                                     .heads = heads_,
                                     .head_size = head_size_,
                                     .q = sequence_in(query, batch, queries, offset_, heads_ * head_size_),
                                     .keys = keys,
                                     .scale = 1 / std::sqrt(static_cast<float>(head_size_)),
                                     .y = static_cast<float*>(context.output({batch, queries, heads_ * head_size_}))};
    (runs ? kernels::attend_query_by_query : kernels::attend_all_queries)(a, context.threads());
  }

 private:
  KeyRun run_in(const Argument& packed, int64_t batch, int64_t row, int64_t first, int64_t end) const {
    const std::span<const int64_t> sizes = packed.sizes;
    require(sizes.size() == 3 && sizes[0] == batch && sizes[2] == block_bytes(heads_),
            "the {} keys must be [{}, blocks, {}]", packed.name, batch, block_bytes(heads_));
    require(first >= 0 && first < end && end <= sizes[1] * kBlockKeys,
            "there are no {} keys from {} to {} in {} blocks", packed.name, first, end, sizes[1]);
    return {packed.elements<KeyBlock>() + (row * sizes[1] * heads_), first, end};
  }

  std::vector<KeyRun> runs_of(const KernelContext& context, int64_t batch, int64_t row,
                              std::span<const int64_t> own) const {
    std::vector<KeyRun> runs;
    int64_t filled = 0;
    for (; !own.empty(); own = own.subspan(3)) {
      const int64_t stands_for = own[2];
      if (stands_for == 0) continue;
      require(stands_for > 0 && stands_for <= positions_ - filled, "a row has more keys than {} positions", positions_);
      KeyRun& run = runs.emplace_back(run_in(context.input("own"), batch, row, own[0], own[1]));
      run.weight = static_cast<float>(stands_for) / static_cast<float>(run.end - run.first);
      filled += stands_for;
    }
    if (filled == positions_) return runs;
    // The span in which they end is taken whole: a few positions twice do less harm than a lost attention sink.
    const int64_t first = filled / kernels::kSpanPositions * kernels::kSpanKeys;
    runs.push_back(run_in(context.input("stored"), 1, 0, first, kernels::merged_keys(positions_)));
    return runs;
  }

  int64_t heads_;
  int64_t head_size_;
  int64_t offset_;
  int64_t positions_;
};

}  // namespace

int64_t block_bytes(int64_t heads) { return heads * static_cast<int64_t>(sizeof(KeyBlock)); }
Dim key_blocks(const Dim& positions) { return (positions + (kBlockKeys - 1)) / kBlockKeys; }
int64_t merged_blocks(int64_t positions) { return kernels::parts(kernels::merged_keys(positions), kBlockKeys); }
bool can_pack_heads(int64_t head_size) { return head_size <= kernels::kPackedHeadSize; }

Value pack_keys(const Value& keys, const Value& values, int64_t heads) {
  return pack_keys_node(cast(keys, DType::f16), cast(values, DType::f16), {0, 0}, keys.dim(2).fixed(), heads);
}

void merge_keys(const Tensor& packed, int64_t positions, const Tensor& merged) {
  const int64_t heads = packed.size(2) / block_bytes(1);
  require(packed.sizes() == Sizes{1, kernels::parts(positions, kBlockKeys), block_bytes(heads)} &&
              merged.sizes() == Sizes{1, merged_blocks(positions), block_bytes(heads)},
          "cannot merge {} keys in {} into {}", positions, to_string(packed.sizes()), to_string(merged.sizes()));
  kernels::run(kernels::KeyMerging{positions, heads, reinterpret_cast<const KeyBlock*>(packed.data()),
                                   reinterpret_cast<KeyBlock*>(merged.data())});
}

bool holds_packed_keys(const Value& value) {
  const auto* op = value.as<op::Foreign>();
  return op != nullptr && op->domain == kDomain && op->type == pack_keys_schema().name;
}

Tensor unpack_keys(const Tensor& packed) {
  const std::span<const uint8_t> bytes = packed.values<uint8_t>();
  require(bytes.size() % sizeof(KeyBlock) == 0, "{} bytes are no whole blocks of keys", bytes.size());
  const std::span blocks(reinterpret_cast<const KeyBlock*>(bytes.data()), bytes.size() / sizeof(KeyBlock));
  Tensor numbers = Tensor::uninitialized(DType::f32, {std::ssize(blocks), kBlockKeys, kernels::kPackedHeadSize, 2});
  float* to = numbers.values<float>().data();
  for (const KeyBlock& block : blocks) {
    for (int64_t key = 0; key < kBlockKeys; ++key) {
      for (int64_t channel = 0; channel < kernels::kPackedHeadSize; ++channel) {
        *to++ = block.key(key, channel);
        *to++ = block.value(key, channel);
      }
    }
  }
  return numbers;
}

SelfAttention packed_self_attention(const Value& query, const Value& key, const Value& value, const StoredKeys& stored,
                                    int64_t heads) {
  const Columns k(key);
  const Columns v(value);
  require(Columns(query).rows == k.rows && v.rows == k.rows, "self-attention needs slices of one projection");
  const Value rows = cast(k.rows, DType::f16);
  const Value own = pack_keys_node(rows, rows, {k.offset, v.offset}, key.dim(2).fixed(), heads);
  return {packed_attention_node(query, rows, own, {}, stored, heads), own};
}

Value packed_cross_attention(const Value& query, const Value& packed, const Value& runs, const StoredKeys& stored,
                             int64_t heads) {
  return packed_attention_node(query, cast(Columns(query).rows, DType::f16), packed, runs, stored, heads);
}

Operator pack_keys_operator() { return {{pack_keys_schema()}, nullptr, kernel_of<PackKeysKernel>}; }
Operator packed_attention_operator() {
  return {{packed_attention_schema()}, nullptr, kernel_of<PackedAttentionKernel>};
}

}  // namespace voxport::fusion
