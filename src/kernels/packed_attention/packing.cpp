// Keys and values into blocks of bytes.
#include "kernels/packed_attention/packed_attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packed_attention/packing.cpp"
#include <hwy/foreach_target.h>

#include "kernels/packed_attention/query-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

using Heads = Head[kBlockKeys];

// Rows past the count become zeros.
HWY_INLINE void centre(Heads& rows, int64_t count, Head& mean) {
  for (int64_t i = 0; i < kPackedHeadSize; i += 4 * kLanes) {
    Floats means[] = {splat(0), splat(0), splat(0), splat(0)};
    const Floats share = splat(1 / static_cast<float>(count));
    for (int64_t row = 0; row < count; ++row) {
#pragma GCC unroll 4
      for (int64_t v = 0; v < 4; ++v) means[v] = hn::MulAdd(load(rows[row] + i + (v * kLanes)), share, means[v]);
    }
    for (int64_t row = 0; row < kBlockKeys; ++row) {
#pragma GCC unroll 4
      for (int64_t v = 0; v < 4; ++v) {
        float* at = rows[row] + i + (v * kLanes);
        store(row < count ? hn::Sub(load(at), means[v]) : splat(0), at);
      }
    }
    for (int64_t v = 0; v < 4; ++v) store(means[v], mean + i + (v * kLanes));
  }
}

void pack_keys(const Heads& rows, KeyBlock& to) {
  for (int64_t key = 0; key < kBlockKeys; ++key) to.key_scales[key] = choose_scale(rows[key], kLargestWeight);
  HWY_ALIGN int8_t levels[kBlockKeys][kPackedHeadSize];
  for (int64_t key = 0; key < kBlockKeys; ++key) round_group(rows[key], 1 / to.key_scales[key], levels[key]);
  for (int8_t* at = levels[0]; at < levels[0] + sizeof(levels); at += sizeof(Bytes))
    hn::Store(hn::Add(hn::Load(kI8, at), hn::Set(kI8, kLargestWeight)), kI8, at);
  for (int64_t step = 0; step < kGroupSteps; ++step) {
#pragma GCC unroll 8
    for (int64_t key = 0; key < kBlockKeys; ++key) hwy::CopyBytes<4>(levels[key] + (4 * step), to.keys[step][key]);
  }
}

// As choose_scale, for the columns from `channel` on.
HWY_INLINE Floats column_scales(const Heads& rows, int64_t channel) {
  Floats sizes = splat(0);
  Floats pairs = splat(0);
  Floats squares[] = {splat(0), splat(0)};
  for (int64_t step = 0; step < kBlockKeys; step += 4) {
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; ++half) {
      const Floats first = hn::Abs(load(rows[step + (2 * half)] + channel));
      const Floats second = hn::Abs(load(rows[step + (2 * half) + 1] + channel));
      sizes = hn::Max(sizes, hn::Max(first, second));
      pairs = hn::Max(pairs, hn::Add(first, second));
      squares[half] = hn::Add(squares[half], hn::MulAdd(first, first, hn::Mul(second, second)));
    }
  }
  const Floats for_length = hn::Mul(hn::Sqrt(hn::Max(squares[0], squares[1])), splat(1 / kActivationLength));
  return hn::Max(hn::Max(hn::Mul(sizes, splat(1 / kLargestActivation)), hn::Mul(pairs, splat(1 / kLargestPair))),
                 hn::Max(for_length, splat(kLeastScale)));
}

void pack_values(const Heads& rows, KeyBlock& to) {
  for (int64_t channel = 0; channel < kPackedHeadSize; channel += kLanes) {
    const Floats scales = column_scales(rows, channel);
    store(scales, to.value_scales + channel);
    const Floats factor = hn::Div(splat(1), scales);
    for (int64_t step = 0; step < kGroupSteps; ++step) {
      const Ints raised = as_step([&](int64_t i) HWY_ATTR {
        return hn::BitCast(kI32, hn::MulAdd(load(rows[(4 * step) + i] + channel), factor, splat(kByteRounder + 128)));
      });
      hn::StoreU(hn::Xor(hn::BitCast(kI8, raised), hn::Set(kI8, -128)), kI8, to.values[step][channel]);
    }
  }
}

void pack_block(const KeyPacking& p, int64_t block, int64_t head) {
  const int64_t first = block * kBlockKeys;
  const int64_t count = std::min(kBlockKeys, p.keys - first);
  KeyBlock& to = p.blocks[(block * p.heads) + head];
  HWY_ALIGN Heads rows;
  const auto read = [&](const Sequence& sequence) HWY_ATTR {
    for (int64_t key = 0; key < count; ++key) {
      const uint16_t* from = sequence.row<uint16_t>(0, first + key) + (head * p.head_size);
      // The next head's, since the rows are too many for the hardware to follow.
      for (const int64_t ahead : {p.head_size, p.head_size * 3 / 2}) __builtin_prefetch(from + ahead, 0, 2);
      read_head(from, p.head_size, rows[key]);
    }
  };
  read(p.k);
  rotate_groups(rows[0], count, rows[0]);
  centre(rows, count, to.key_mean);
  pack_keys(rows, to);
  read(p.v);
  centre(rows, count, to.value_mean);
  pack_values(rows, to);
  std::ranges::fill(to.log_counts, 0);
}

void run_packing(const KeyPacking& p, const ParallelFor& parallel_for) {
  parallel_for(parts(p.keys, kBlockKeys) * p.heads,
               [&](int64_t task) { pack_block(p, task / p.heads, task % p.heads); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_packing);

void run(const KeyPacking& packing, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_packing))(packing, parallel_for);
}

}  // namespace voxport::kernels
#endif
