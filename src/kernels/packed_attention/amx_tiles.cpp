// Packed attention for many queries with AMX, which multiplies bf16 so fast that the softmax sets the pace. So a head's
// keys and values are widened to bf16, whose products need no scales, and the softmax looks for no peak: about their
// mean, a query's scores cannot all be low, and the rare query whose weights overflow is done again with less.
#include "kernels/amx.h"
#include "kernels/packed_attention/packed_attention.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packed_attention/amx_tiles.cpp"
#include <hwy/foreach_target.h>

#include "kernels/packed_attention/query-inl.h"

#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR
HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// Both products take two tiles by two: 32 queries by a span of 32 keys, or by 32 channels.
constexpr int64_t kSide = 2 * Amx::kRows;
constexpr int64_t kTaskQueries = 768;
constexpr hn::ScalableTag<hwy::bfloat16_t> kBf16;

template <class Lane>
struct alignas(64) Tile {
  Lane rows[Amx::kRows][kLanes];
};
using Pairs = Tile<int32_t>;  // A lane is two bf16 that are neighbours along the depth of a product.
using Square = Tile<float>[2][2];

// For 16 keys: the coefficients of a polynomial for 2^x, from 0 to 1 and within 0.2%, times how often each key counts.
struct Powers {
  HWY_ALIGN float terms[3][kLanes];
};

struct Span {
  Pairs keys[2][2];  // By half of the channels, then by half of the keys.
  Pairs values[kPackedHeadSize / kLanes];
  Powers powers[2];
  uint32_t seen;  // A bit for each key that counts.
};

// Rounded to the nearest bf16.
HWY_INLINE Ints pair_of(Floats first, Floats second) {
  const auto rounded = [](Floats x) HWY_ATTR { return hn::Add(hn::BitCast(kI32, x), hn::Set(kI32, 0x8000)); };
  return hn::BitCast(
      kI32, hn::OddEven(hn::BitCast(kI16, rounded(second)), hn::BitCast(kI16, hn::ShiftRight<16>(rounded(first)))));
}

// Two rows of pairs from a step of signed bytes. `offset(i)` is added to byte i once it is scaled.
template <class Offset>
HWY_INLINE void widen_step(Ints bytes, Floats scales, const Offset& offset, int32_t (*rows)[kLanes]) {
  const auto widened = [&](int i) HWY_ATTR {
    return hn::MulAdd(hn::ConvertTo(kF32, hn::ShiftRight<24>(hn::ShiftLeftSame(bytes, 24 - (8 * i)))), scales,
                      offset(i));
  };
  hn::Store(pair_of(widened(0), widened(1)), kI32, rows[0]);
  hn::Store(pair_of(widened(2), widened(3)), kI32, rows[1]);
}

// The span of a block that starts at `first`. Its keys are taken about `centre`.
void widen_span(const KeyBlock& block, int64_t first, const Head& centre, Span& to) {
  constexpr int64_t kTileSteps = Amx::kRows / 2;
  HWY_ALIGN Head mean;
  for (int64_t i = 0; i < kPackedHeadSize; i += kLanes)
    store(hn::Sub(load(block.key_mean + i), load(centre + i)), mean + i);
  for (int64_t step = 0; step < kGroupSteps; ++step) {
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; ++half) {
      const int64_t key = first + (half * kLanes);
      const Bytes levels = hn::Sub(hn::LoadU(kU8, block.keys[step][key]), hn::Set(kU8, kLargestWeight));
      widen_step(
          hn::BitCast(kI32, levels), load(block.key_scales + key),
          [&](int i) HWY_ATTR { return splat(mean[(4 * step) + i]); },
          to.keys[step / kTileSteps][half].rows + (2 * (step % kTileSteps)));
    }
  }
  for (int64_t step = 0; step < kTileSteps; ++step) {
#pragma GCC unroll 4
    for (int64_t channel = 0; channel < kPackedHeadSize; channel += kLanes) {
      widen_step(
          hn::BitCast(kI32, hn::LoadU(kI8, block.values[(first / 4) + step][channel])),
          load(block.value_scales + channel), [&](int /*i*/) HWY_ATTR { return load(block.value_mean + channel); },
          to.values[channel / kLanes].rows + (2 * step));
    }
  }
}

void count_keys(const KeyBlock& block, int64_t first, uint32_t seen, Span& to) {
  constexpr std::array kTerms = {1.0017248F, 0.65763628F, 0.33718944F};
  to.seen = 0;
  for (int64_t half = 0; half < 2; ++half) {
    const Floats logs = load(block.log_counts + first + (half * kLanes));
    const __mmask16 counts = (seen >> (half * kLanes)) & hn::Ge(logs, splat(0)).raw;
    to.seen |= static_cast<uint32_t>(counts) << (half * kLanes);
    const Floats factors{_mm512_maskz_mov_ps(counts, hn::Div(splat(1), exp2_of_negative(hn::Neg(logs))).raw)};
    for (size_t i = 0; i < kTerms.size(); ++i) store(hn::Mul(factors, splat(kTerms[i])), to.powers[half].terms[i]);
  }
}

std::span<const Span> widen_head(std::span<const BlockPart> keys, int64_t head) {
  thread_local hwy::AlignedVector<Span> memory;
  Span* spans = at_least(memory, 2 * std::ssize(keys));
  HWY_ALIGN Head centre{};
  for (const BlockPart& part : keys) {
    for (int64_t i = 0; i < kPackedHeadSize; ++i)
      centre[i] += part.block[head].key_mean[i] / static_cast<float>(keys.size());
  }
  size_t count = 0;
  for (const BlockPart& part : keys) {
    const uint64_t seen = (~uint64_t{0} >> (kBlockKeys - part.end)) & (~uint64_t{0} << part.first);
    if (&part != &keys.back()) {
      const auto* next = reinterpret_cast<const char*>((&part + 1)->block + head);
      for (size_t line = 0; line < sizeof(KeyBlock); line += 64)
        __builtin_prefetch(next + line, /*rw=*/0, /*locality=*/2);
    }
    for (int64_t first = part.first / kSide * kSide; first < part.end; first += kSide) {
      count_keys(part.block[head], first, static_cast<uint32_t>(seen >> first), spans[count]);
      widen_span(part.block[head], first, centre, spans[count++]);
    }
  }
  return {spans, count};
}

HWY_INLINE Floats power_of_two(Floats x, const Powers& powers) {
  const Floats fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  const Floats linear = hn::MulAdd(fraction, load(powers.terms[2]), load(powers.terms[1]));
  return Floats{_mm512_scalef_ps(hn::MulAdd(linear, fraction, load(powers.terms[0])).raw, x.raw)};
}

// `between(i)` is called after product i of the four, to do other work in its shadow.
template <class Between>
HWY_INLINE void add_square(const Pairs* left, const Pairs* right, const Between& between) {
  Amx::stream<4>(left[0]);
  Amx::stream<6>(right[0]);
  Amx::stream<7>(right[1]);
  Amx::stream<5>(left[1]);
  Amx::add_bf16_product<0, 4, 6>();
  between(0);
  Amx::add_bf16_product<1, 4, 7>();
  between(1);
  Amx::add_bf16_product<2, 5, 6>();
  between(2);
  Amx::add_bf16_product<3, 5, 7>();
  between(3);
}

// 32 queries.
class Queries {
 public:
  explicit Queries(std::span<const Span> spans) : spans_(spans) {
    thread_local hwy::AlignedVector<std::array<Pairs, 2>> memory;
    weights_ = at_least(memory, std::ssize(spans));
  }

  void attend(const PackedAttention& a, int64_t head, int64_t first) {
    const int64_t count = std::min(kSide, a.queries - first);
    for (int64_t row = 0; row < kSide; ++row) {
      HWY_ALIGN Head query;
      read_query(a, a.query(0, first + std::min(row, count - 1), head), query);
      for (int64_t half = 0; half < 2; ++half)
        store_pairs(load(query + (half * kSide)), load(query + (half * kSide) + kLanes), queries_[half], row);
    }
    std::ranges::fill(shifts_, 0);
    soften<false>();
    if (!are_in_range()) {
      find_peaks();
      soften<true>();
    }
    for (int64_t channel = 0; channel < a.head_size; channel += kSide) {
      Amx::clear_four();
      for (size_t i = 0; i < spans_.size(); ++i)
        add_square(weights_[i].data(), spans_[i].values + (channel / kLanes), [](int) {});
      Amx::store_four(squares_[channel / kSide]);
    }
    for (int64_t row = 0; row < count; ++row) {
      const Floats factor = hn::Div(splat(1), hn::SumOfLanes(kF32, load(totals_[row])));
      for_each_vector(a.head_size, [&](int64_t i, auto lanes) HWY_ATTR {
        store(hn::Mul(row_of(squares_[i / kSide], row, i / kLanes % 2), factor), a.result(0, first + row, head) + i,
              lanes);
      });
    }
  }

 private:
  static HWY_INLINE Floats row_of(const Square& square, int64_t row, int64_t half) {
    return load(square[row / Amx::kRows][half].rows[row % Amx::kRows]);
  }

  static HWY_INLINE void store_pairs(Floats lower, Floats upper, Pairs* tiles, int64_t row) {
    hn::Store(hn::BitCast(kI32, hn::OrderedDemote2To(kBf16, lower, upper)), kI32,
              tiles[row / Amx::kRows].rows[row % Amx::kRows]);
  }

  // Calls visit(span, row, scores of its first 16 keys, those of the others) while the next span is multiplied.
  template <class Visit>
  HWY_INLINE void for_each_score(const Visit& visit) {
    const auto multiply = [&](size_t span, const auto& between) HWY_ATTR {
      Amx::clear_four();
      add_square(queries_[0], spans_[span].keys[0], between);
      add_square(queries_[1], spans_[span].keys[1], [&](int i) HWY_ATTR { between(4 + i); });
    };
    multiply(0, [](int) {});
    for (size_t span = 0; span < spans_.size(); ++span) {
      Square& scores = squares_[span % 2];
      Amx::store_four(scores);
      multiply(std::min(span + 1, spans_.size() - 1), [&](int eighth) HWY_ATTR {
#pragma GCC unroll 4
        for (int64_t row = 4 * eighth; row < 4 * (eighth + 1); ++row)
          visit(span, row, row_of(scores, row, 0), row_of(scores, row, 1));
      });
    }
  }

  template <bool kShifted>
  HWY_NOINLINE void soften() {
    hwy::ZeroBytes<sizeof(totals_)>(totals_);
    const Span* spans = spans_.data();
    std::array<Pairs, 2>* weights = weights_;
    for_each_score([&](size_t span, int64_t row, Floats lower, Floats upper) HWY_ATTR {
      const Floats shift = splat(shifts_[row]);
      lower = power_of_two(kShifted ? hn::Sub(lower, shift) : lower, spans[span].powers[0]);
      upper = power_of_two(kShifted ? hn::Sub(upper, shift) : upper, spans[span].powers[1]);
      store(hn::Add(load(totals_[row]), hn::Add(lower, upper)), totals_[row]);
      store_pairs(lower, upper, weights[span].data(), row);
    });
  }

  // It leaves room for the values' size, and for the weights that are far below the top one.
  bool are_in_range() const {
    return std::ranges::all_of(totals_, [](const auto& lanes) HWY_ATTR {
      const float total = hn::ReduceSum(kF32, load(lanes));
      return total > 0x1p-60F && total < 0x1p100F;
    });
  }

  HWY_NOINLINE void find_peaks() {
    for (auto& lanes : totals_) store(splat(kNoScore), lanes);
    for_each_score([&](size_t span, int64_t row, Floats lower, Floats upper) HWY_ATTR {
      const uint32_t seen = spans_[span].seen;
      const __m512 peaks = load(totals_[row]).raw;
      const __m512 so_far = _mm512_mask_max_ps(peaks, seen, peaks, lower.raw);
      store(Floats{_mm512_mask_max_ps(so_far, seen >> 16U, so_far, upper.raw)}, totals_[row]);
    });
    for (int64_t row = 0; row < kSide; ++row) shifts_[row] = hn::ReduceMax(kF32, load(totals_[row]));
  }

  Pairs queries_[2][2];  // By half of the channels, then by half of the queries.
  Square squares_[2];
  HWY_ALIGN float totals_[kSide][kLanes];  // Each query's is the sum of its lanes.
  float shifts_[kSide];
  std::span<const Span> spans_;
  std::array<Pairs, 2>* weights_;  // For each span, by half of the queries.
};

void attend_head(const PackedAttention& a, int64_t head, int64_t first, int64_t end) {
  const Amx amx;
  Queries queries(widen_head(a.keys[0], head));
  for (; first < end; first += kSide) queries.attend(a, head, first);
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

void voxport::kernels::attend_with_amx(const PackedAttention& attention, const ParallelFor& parallel_for) {
  using HWY_NAMESPACE::kSide;
  const int64_t pieces = parts(attention.queries, HWY_NAMESPACE::kTaskQueries);
  const auto start = [&](int64_t piece) { return parts(attention.queries, kSide) * piece / pieces * kSide; };
  parallel_for(attention.heads * pieces, [&](int64_t task) {
    HWY_NAMESPACE::attend_head(attention, task / pieces, start(task % pieces), start((task % pieces) + 1));
  });
}
#endif
