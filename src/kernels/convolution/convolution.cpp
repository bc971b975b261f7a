#include "kernels/convolution/convolution.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/convolution_tile-inl.h"
#include "kernels/convolution/quantize_frames-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// A tile meets a chunk of panels. That and a slab of frames stay in the second-level cache together.
constexpr int64_t kMostChunkOutputs = 6 * kPanel;
constexpr int64_t kChunkBytes = 160 << 10;
constexpr int64_t kSlabBytes = 160 << 10;

using Totals = float[kTileFrames][kMostChunkOutputs];

// The input of a few output frames, at their first tap.
struct Tile {
  const int16_t* levels;
  const float* scales;
  int64_t frames;
};

// Fills rows of kMostChunkOutputs with the sum over taps of the products times their frames' scales.
template <int64_t kFrames = kTileFrames>
HWY_NOINLINE void multiply_tile(const Convolution& c, Tile tile, const float* panel, int64_t panel_stride,
                                float* totals) {
  if constexpr (kFrames > 1) {
    if (tile.frames < kFrames) return multiply_tile<kFrames / 2>(c, tile, panel, panel_stride, totals);
  }
  const Window window = c.window;
  const int64_t padded = c.filters.padded_channels();
#pragma GCC unroll 16
  for (int64_t i = 0; i < kFrames * kTileVectors; ++i)
    store(splat(0), totals + (i / kTileVectors * kMostChunkOutputs) + (i % kTileVectors * kLanes));
  const auto* weights = reinterpret_cast<const int16_t*>(panel + kPanel);
  for (int64_t tap = 0; tap < window.taps; ++tap, weights += padded * kPanel) {
    const int64_t frame = tap * window.dilation;
    const auto add = [&](int64_t f, int64_t v, Floats sums) HWY_ATTR {
      float* total = totals + (f * kMostChunkOutputs) + (v * kLanes);
      store(hn::MulAdd(sums, splat(tile.scales[frame + (f * window.stride)]), load(total)), total);
    };
    multiply_frames<kFrames>(tile.levels + (frame * padded), window.stride * padded, padded, weights, panel_stride,
                             add);
  }
  if (tile.frames == kFrames) return;
  const int64_t done = kFrames * window.stride;
  multiply_tile<kFrames>(c, {tile.levels + (done * padded), tile.scales + done, tile.frames - kFrames}, panel,
                         panel_stride, totals + (kFrames * kMostChunkOutputs));
}

// What all frames of a chunk share, padded with zeros.
struct Chunk {
  int64_t outputs;
  HWY_ALIGN float scales[kMostChunkOutputs];
  HWY_ALIGN float bias[kMostChunkOutputs];
};

// `offset` is that of the tile's first result in y.
template <Activation kActivation>
void finish_tile(const Convolution& c, const Chunk& chunk, int64_t frames, int64_t offset, const Totals& totals) {
  static constexpr std::array<float, kMostChunkOutputs> kZeros{};
  const Floats scale = splat(c.scale);
  for (int64_t f = 0; f < frames; ++f, offset += c.filters.groups * c.filters.outputs) {
    const float* first = c.residuals[0] != nullptr ? c.residuals[0] + offset : kZeros.data();
    const float* second = c.residuals[1] != nullptr ? c.residuals[1] + offset : kZeros.data();
    float* y = c.y + offset;
    for_each_vector(chunk.outputs, [&](int64_t i, auto count) HWY_ATTR {
      Floats value = hn::MulAdd(load(totals[f] + i), load(chunk.scales + i), load(chunk.bias + i));
      if constexpr (kActivation == Activation::relu) value = hn::Max(value, splat(0));
      if constexpr (kActivation == Activation::gelu) value = gelu(value);
      store(hn::Mul(hn::Add(hn::Add(value, load(first + i, count)), load(second + i, count)), scale), y + i, count);
    });
  }
}

// Results are short pieces of rows that may be far apart, which the hardware does not foresee.
HWY_INLINE void prefetch_results(const Convolution& c, int64_t frames, int64_t offset) {
  for (int64_t f = 0; f < frames; ++f, offset += c.filters.groups * c.filters.outputs) {
    hwy::Prefetch(c.y + offset);
    for (const float* residual : c.residuals) {
      if (residual != nullptr) hwy::Prefetch(residual + offset);
    }
  }
}

// The output frames of a line from `begin` to `end`.
struct Slab {
  Line line;
  int64_t begin;
  int64_t end;
};

int64_t chunk_outputs(const PackedFilters& filters) {
  return std::clamp(kChunkBytes / filters.panel_bytes() * kPanel, kTileOutputs, kMostChunkOutputs) / kTileOutputs *
         kTileOutputs;
}

void multiply_chunk(const Convolution& c, const Slab& slab, const Frames& frames, int64_t first_output) {
  const PackedFilters& filters = c.filters;
  Chunk chunk{std::min(chunk_outputs(filters), filters.outputs - first_output)};
  const int64_t panel_count = parts(chunk.outputs, kPanel);
  const float* panels[kMostChunkOutputs / kPanel];
  for (int64_t p = 0; p < panel_count; ++p) {
    const int64_t start = filters.panel_offset(slab.line.group, (first_output / kPanel) + p);
    panels[p] = reinterpret_cast<const float*>(filters.data + start);
    std::copy_n(panels[p], kPanel, chunk.scales + (p * kPanel));
  }
  const int64_t column = (slab.line.group * filters.outputs) + first_output;
  if (c.bias != nullptr) std::copy_n(c.bias + column, chunk.outputs, chunk.bias);
  const auto finish = c.activation == Activation::relu   ? finish_tile<Activation::relu>
                      : c.activation == Activation::gelu ? finish_tile<Activation::gelu>
                                                         : finish_tile<Activation::none>;
  HWY_ALIGN Totals totals;
  for (int64_t frame = slab.begin; frame < slab.end; frame += kTileFrames) {
    const int64_t input = (frame * c.window.stride) - c.window.padding - frames.first;
    const Tile tile{frames.levels + (input * filters.padded_channels()), frames.scales + input,
                    std::min(kTileFrames, slab.end - frame)};
    const int64_t offset =
        (((slab.line.row * c.window.output_frames) + frame) * filters.groups * filters.outputs) + column;
    for (int64_t p = 0; p < panel_count; p += kTilePanels) {
      // A last panel with no neighbour stands in for it.
      const int64_t last = std::min(p + kTilePanels, panel_count) - 1;
      for (int64_t each = p; each <= last; ++each) prefetch_results(c, tile.frames, offset + (each * kPanel));
      multiply_tile(c, tile, panels[p], 2 * (panels[last] - panels[p]), &totals[0][p * kPanel]);
    }
    finish(c, chunk, tile.frames, offset, totals);
  }
}

int64_t slab_tiles(const Convolution& c) {
  const int64_t tile_bytes = kTileFrames * c.window.stride * c.filters.padded_channels() * 2;
  return std::clamp(kSlabBytes / tile_bytes, 96 / kTileFrames, 768 / kTileFrames);
}

// One of `count` nearly equal parts, in whole tiles.
Slab part_of(const Slab& whole, int64_t index, int64_t count) {
  const int64_t tiles = parts(whole.end - whole.begin, kTileFrames);
  const auto start = [&](int64_t i) { return std::min(whole.end, whole.begin + (i * tiles / count * kTileFrames)); };
  return {whole.line, start(index), start(index + 1)};
}

void run_slab(const Convolution& c, const Slab& slab, const ParallelFor& parallel_for) {
  if (slab.begin == slab.end) return;
  thread_local hwy::AlignedVector<int16_t> levels;
  thread_local hwy::AlignedVector<float> scales;
  const Window& window = c.window;
  const int64_t padded = c.filters.padded_channels();
  const int64_t count = ((slab.end - slab.begin - 1) * window.stride) + ((window.taps - 1) * window.dilation) + 1;
  const Frames frames{(slab.begin * window.stride) - window.padding, at_least(levels, count * padded),
                      at_least(scales, count)};
  const int64_t per_task = parts(16384, padded);
  parallel_for(parts(count, per_task), [&](int64_t task) {
    quantize_frames(c, slab.line, frames, task * per_task, std::min(count, (task + 1) * per_task));
  });
  const int64_t chunks = parts(c.filters.outputs, chunk_outputs(c.filters));
  const int64_t pieces = parts(slab.end - slab.begin, slab_tiles(c) * kTileFrames);
  parallel_for(pieces * chunks, [&](int64_t task) {
    multiply_chunk(c, part_of(slab, task / chunks, pieces), frames, task % chunks * chunk_outputs(c.filters));
  });
}

void run_convolution(const Convolution& c, const ParallelFor& parallel_for) {
  const int64_t lines = c.batch * c.filters.groups;
  const auto whole = [&](int64_t line) {
    return Slab{{line / c.filters.groups, line % c.filters.groups}, 0, c.window.output_frames};
  };
  // Threads share out the outputs until there are frames enough for each to have slabs of its own.
  constexpr int64_t kTaskMultiple = 16;
  const int64_t least = parts(c.window.output_frames, slab_tiles(c) * kTileFrames);
  if (lines * least < kTaskMultiple / 2) {
    for (int64_t line = 0; line < lines; ++line) run_slab(c, whole(line), parallel_for);
    return;
  }
  const int64_t multiple = parts(kTaskMultiple, lines);
  const int64_t slabs = parts(least, multiple) * multiple;
  parallel_for(lines * slabs,
               [&](int64_t task) { run_slab(c, part_of(whole(task / slabs), task % slabs, slabs), serial_for); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_convolution);

void run(const Convolution& convolution, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_convolution))(convolution, parallel_for);
}

}  // namespace voxport::kernels
#endif
