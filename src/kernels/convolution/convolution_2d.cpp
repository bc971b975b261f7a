#include "kernels/convolution/convolution_2d.h"

#include <cmath>

#include "base/error.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/convolution_2d.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linear/multiply_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockColumns = 32;
constexpr int64_t kPanel = Filters2d::kPanel;
constexpr int64_t kBlockOutputs = Filters2d::kBlockOutputs;
constexpr float kLargestLevel = 127;

// The quantized input of one block of columns, with zeros where it is padded. An input is level * scale.
struct Patch {
  uint8_t* levels;
  int64_t row_bytes;
  float scale;
};

struct alignas(64) BlockSums {
  int32_t sums[2][kBlockColumns][kPanel];
};

Patch quantize_patch(const Convolution2d& c, const float* x, int64_t first_output) {
  thread_local hwy::AlignedVector<uint8_t> memory;
  constexpr int64_t kLine = 64;
  const int64_t channels = c.filters.channels;
  const int64_t columns = ((kBlockColumns - 1) * c.across.stride) + c.across.taps;
  const int64_t rows = ((c.down.output_frames - 1) * c.down.stride) + c.down.taps;
  const int64_t start = (first_output * c.across.stride) - c.across.padding;
  const int64_t first = std::max<int64_t>(start, 0);
  const int64_t count = (std::min(start + columns, c.across.input_frames) - first) * channels;
  // A window that is narrower than its stride skips rows.
  const auto for_each_row = [&](const auto& visit) HWY_ATTR {
    for (int64_t row = c.down.padding; row < std::min(rows, c.down.padding + c.down.input_frames); ++row) {
      if (row % c.down.stride < c.down.taps && count > 0)
        visit(row, x + ((((row - c.down.padding) * c.across.input_frames) + first) * channels));
    }
  };
  Floats largest = splat(kLeastScale);
  for_each_row([&](int64_t /*row*/, const float* from) HWY_ATTR {
    for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR { largest = hn::Max(largest, load(from + i, lanes)); });
  });

  // The last step of a row reads past it, against weights of zero.
  const int64_t row_bytes = (parts(columns * channels, kLine) + 1) * kLine;
  const Patch patch{at_least(memory, rows * row_bytes), row_bytes, hn::ReduceMax(kF32, largest) / kLargestLevel};
  std::fill_n(patch.levels, rows * row_bytes, 0);
  const Floats factor = splat(1 / patch.scale);
  for_each_row([&](int64_t row, const float* from) HWY_ATTR {
    constexpr hn::Rebind<uint8_t, decltype(kI32)> kLevels;
    uint8_t* to = patch.levels + (row * row_bytes) + ((first - start) * channels);
    for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
      hn::StoreU(hn::DemoteTo(kLevels, hn::NearestInt(hn::Mul(load(from + i, lanes), factor))), kLevels, to + i);
    });
  });
  return patch;
}

// One row of a block's outputs, for two panels. `levels` is the input under its first tap.
#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR
void multiply_block(const Convolution2d& c, const Patch& patch, const uint8_t* levels, int64_t panel, BlockSums& to) {
  using Steps = int8_t[Filters2d::kStepMultiple][Filters2d::kStepBytes];
  const Filters2d filters = c.filters;
  const int64_t stride = c.across.stride * filters.channels;
  const int64_t tiles = parts(filters.steps(), Filters2d::kStepMultiple);
  Amx::clear_four();
  for (int64_t row = 0; row < filters.rows; ++row, levels += patch.row_bytes) {
    const auto* first = reinterpret_cast<const Steps*>(filters.data + filters.offset(panel, row));
    const auto* second = reinterpret_cast<const Steps*>(filters.data + filters.offset(panel + 1, row));
    for (int64_t tile = 0; tile < tiles; ++tile) {
      Amx::load<4>(levels + (tile * Amx::kRowBytes), stride);
      Amx::load<6>(first[tile]);
      Amx::add_signed_product<0, 4, 6>();
      Amx::load<7>(second[tile]);
      Amx::add_signed_product<2, 4, 7>();
      Amx::load<5>(levels + (tile * Amx::kRowBytes) + (Amx::kRows * stride), stride);
      Amx::add_signed_product<1, 5, 6>();
      Amx::add_signed_product<3, 5, 7>();
    }
  }
  Amx::store_four(reinterpret_cast<std::array<int32_t, Amx::kRows * kPanel>(&)[2][2]>(to));
}
#else
HWY_INLINE Ints add_products(Ints levels, SignedBytes weights, Ints sum) {
  if constexpr (kHasDotProduct) return add_dot_product(hn::BitCast(kU8, levels), weights, sum);
  const Shorts pairs = hn::SatWidenMulPairwiseAdd(kI16, hn::BitCast(kU8, levels), weights);
  return hn::Add(sum, hn::WidenMulPairwiseAdd(kI32, pairs, hn::Set(kI16, 1)));
}

// What the registers hold at once.
constexpr int64_t kColumns = kLanes == 8 ? 4 : 8;
constexpr int64_t kVectors = 2;

HWY_NOINLINE void multiply_columns(const Convolution2d& c, const Patch& patch, const uint8_t* levels,
                                   const int8_t* weights, int32_t* to) {
  const Filters2d filters = c.filters;
  const int64_t stride = c.across.stride * filters.channels;
  // A wide vector is a whole panel.
  const int64_t next_vector = kLanes == kPanel ? filters.rows * filters.row_bytes() : kLanes * Filters2d::kStepInputs;
  Ints sums[kColumns * kVectors];
#pragma GCC unroll 16
  // NOLINTNEXTLINE(modernize-loop-convert): GCC would keep the sums in memory.
  for (int64_t i = 0; i < kColumns * kVectors; ++i) sums[i] = hn::Zero(kI32);
  for (int64_t row = 0; row < filters.rows; ++row, levels += patch.row_bytes, weights += filters.row_bytes()) {
    const auto* inputs = reinterpret_cast<const int8_t*>(levels);
#pragma GCC unroll 2
    for (int64_t step = 0; step < filters.steps(); ++step, inputs += Filters2d::kStepInputs) {
      const int8_t* from = weights + (step * Filters2d::kStepBytes);
      const hn::Vec<decltype(kI8)> loaded[kVectors] = {hn::LoadU(kI8, from), hn::LoadU(kI8, from + next_vector)};
#pragma GCC unroll 16
      for (int64_t i = 0; i < kColumns * kVectors; i += kVectors) {
        const Ints step_levels = broadcast_step(inputs + (i / kVectors * stride));
        sums[i] = add_products(step_levels, loaded[0], sums[i]);
        sums[i + 1] = add_products(step_levels, loaded[1], sums[i + 1]);
        keep_in_register(sums[i]);
        keep_in_register(sums[i + 1]);
      }
    }
  }
  constexpr int64_t kNextSums = kLanes == kPanel ? kBlockColumns * kPanel : kLanes;
#pragma GCC unroll 16
  for (int64_t i = 0; i < kColumns * kVectors; ++i)
    hn::Store(sums[i], kI32, to + (i / kVectors * kPanel) + (i % kVectors * kNextSums));
}

void multiply_block(const Convolution2d& c, const Patch& patch, const uint8_t* levels, int64_t panel, BlockSums& to) {
  for (int64_t output = 0; output < kBlockOutputs; output += kVectors * kLanes) {
    const auto* weights =
        reinterpret_cast<const int8_t*>(c.filters.data + c.filters.offset(panel + (output / kPanel), 0));
    for (int64_t column = 0; column < kBlockColumns; column += kColumns) {
      multiply_columns(c, patch, levels + (column * c.across.stride * c.filters.channels),
                       weights + (output % kPanel * Filters2d::kStepInputs),
                       &to.sums[output / kPanel][column][output % kPanel]);
    }
  }
}
#endif

// `offset` is that of the block's first result in y.
HWY_INLINE void finish_block(const Convolution2d& c, const BlockSums& block, float scale, int64_t first_output,
                             int64_t columns, int64_t offset) {
  const int64_t outputs = c.filters.outputs;
  const Floats least = splat(c.relu ? 0 : -INFINITY);
  for_each_vector(std::min(kBlockOutputs, outputs - first_output), [&](int64_t i, auto lanes) HWY_ATTR {
    const Floats scales =
        hn::Mul(load(reinterpret_cast<const float*>(c.filters.data) + first_output + i), splat(scale));
    const Floats bias = c.bias != nullptr ? load(c.bias + first_output + i, lanes) : splat(0);
    const float* residual = c.residual;
    float* y = c.y;
    for (int64_t column = 0, at = offset + i; column < columns; ++column, at += outputs) {
      const Ints sums = hn::Load(kI32, &block.sums[i / kPanel][column][i % kPanel]);
      Floats value = hn::MulAdd(hn::ConvertTo(kF32, sums), scales, bias);
      if (residual != nullptr) value = hn::Add(value, load(residual + at, lanes));
      store(hn::Max(value, least), y + at, lanes);
    }
  });
}

// Results are short pieces of rows far apart, which the hardware does not foresee.
HWY_INLINE void prefetch_block(const Convolution2d& c, int64_t columns, int64_t offset) {
  for (int64_t column = 0; column < columns; ++column, offset += c.filters.outputs) {
    for (const int64_t at : {offset, offset + kPanel}) {
      __builtin_prefetch(c.y + at, /*rw=*/0, /*locality=*/2);
      if (c.residual != nullptr) __builtin_prefetch(c.residual + at, /*rw=*/0, /*locality=*/2);
    }
  }
}

void convolve_block(const Convolution2d& c, int64_t image, int64_t first_column) {
  [[maybe_unused]] const Multiplier multiplier;
  const int64_t image_size = c.down.input_frames * c.across.input_frames * c.filters.channels;
  const Patch patch = quantize_patch(c, c.x + (image * image_size), first_column);
  const int64_t columns = std::min(kBlockColumns, c.across.output_frames - first_column);
  BlockSums sums;
  for (int64_t output = 0; output < c.filters.outputs; output += kBlockOutputs) {
    for (int64_t row = 0; row < c.down.output_frames; ++row) {
      const int64_t position = (((image * c.down.output_frames) + row) * c.across.output_frames) + first_column;
      const int64_t offset = (position * c.filters.outputs) + output;
      prefetch_block(c, columns, offset);
      multiply_block(c, patch, patch.levels + (row * c.down.stride * patch.row_bytes), output / kPanel, sums);
      finish_block(c, sums, patch.scale, output, columns, offset);
    }
  }
}

void run_convolution_2d(const Convolution2d& c, const ParallelFor& parallel_for) {
  const int64_t blocks = parts(c.across.output_frames, kBlockColumns);
  parallel_for(c.batch * blocks,
               [&](int64_t task) { convolve_block(c, task / blocks, task % blocks * kBlockColumns); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_convolution_2d);

void pack_filters(std::span<const float> weights, const Filters2d& shape, std::span<char> packed) {
  std::ranges::fill(packed, 0);
  const int64_t taps = shape.rows * shape.columns;
  for (int64_t output = 0; output < shape.outputs; ++output) {
    const std::span<const float> filter = weights.subspan(output * shape.channels * taps, shape.channels * taps);
    float scale = kLeastScale;
    for (const float weight : filter) {
      require(std::isfinite(weight), "it holds a NaN or an infinity; the checkpoint is damaged");
      scale = std::max(scale, std::fabs(weight) / INT8_MAX);
    }
    hwy::CopyBytes<sizeof(float)>(&scale, &packed[output * sizeof(float)]);
    for (int64_t i = 0; i < std::ssize(filter); ++i) {
      const int64_t input = (i % shape.columns * shape.channels) + (i / taps);
      const int64_t step = shape.offset(output / Filters2d::kPanel, i % taps / shape.columns) +
                           (input / Filters2d::kStepInputs * Filters2d::kStepBytes);
      packed[step + (output % Filters2d::kPanel * Filters2d::kStepInputs) + (input % Filters2d::kStepInputs)] =
          static_cast<char>(std::lrint(filter[i] / scale));
    }
  }
}

void run(const Convolution2d& convolution, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_convolution_2d), UsesAmx::yes)(convolution, parallel_for);
}

}  // namespace voxport::kernels
#endif
