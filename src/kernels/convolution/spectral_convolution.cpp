#include "kernels/convolution/spectral_convolution.h"

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/spectral_convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolution/block_transform-inl.h"
#include "kernels/convolution/convolution_tile-inl.h"
#include "kernels/convolution/quantize_frames-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// The blocks that share each read of the weights.
constexpr int64_t kSlabBlocks = 24;
constexpr int64_t kLineFloats = 16;

// An odd number of cache lines, so that a column does not crowd into a few of the cache's sets.
constexpr int64_t pitch_for(int64_t floats) { return (parts(floats, kLineFloats) | 1) * kLineFloats; }

int64_t results_of_block(const Window& window) { return kBlockFrames + 1 - window.taps; }

int64_t blocks_of_row(const Window& window) {
  return parts(window.output_frames, results_of_block(window) * window.dilation) * window.dilation;
}

// A block's frames lie `dilation` apart, so that many blocks interleave.
struct Block {
  Block(const Window& window, int64_t index) : row(index / blocks_of_row(window)) {
    const int64_t block = index % blocks_of_row(window);
    first_result = (block / window.dilation * window.dilation * results_of_block(window)) + (block % window.dilation);
  }

  int64_t row;
  int64_t first_result;
};

// Some blocks' planes, before and after the product.
struct Slab {
  Slab(const PackedFilters& spectra, int64_t blocks)
      : level_stride(2 * pitch_for(kPlanes * spectra.padded_channels() / 2)),
        pitch(pitch_for(parts(spectra.outputs, kTileOutputs) * kTileOutputs)),
        product_stride(pitch_for(kPlanes * pitch)) {
    thread_local hwy::AlignedVector<int16_t> level_memory;
    thread_local hwy::AlignedVector<float> scale_memory;
    thread_local hwy::AlignedVector<float> product_memory;
    levels = at_least(level_memory, blocks * level_stride);
    scales = at_least(scale_memory, blocks * kPlanes);
    products = at_least(product_memory, blocks * product_stride);
  }

  int64_t level_stride;
  int64_t pitch;
  int64_t product_stride;
  int16_t* levels;  // [blocks, planes, padded channels], with blocks `level_stride` apart.
  float* scales;    // [blocks, planes]
  float* products;  // [blocks, planes, pitch], with blocks `product_stride` apart.
};

// A block's frames may lie far apart, which the hardware does not foresee. A prefetch past the end is harmless.
HWY_INLINE void prefetch(const float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += kLineFloats) hwy::Prefetch(values + i);
}

void read_frames(const SpectralConvolution& c, Block block, float* rows, int64_t pitch) {
  const int64_t channels = c.spectra.channels;
  with_input_activation(c.first, channels, block.row, 0, [&](auto activation) HWY_ATTR {
    for (int64_t f = 0; f < kBlockFrames; ++f) {
      const int64_t frame = block.first_result + (f * c.window.dilation) - c.window.padding;
      const int64_t count = frame >= 0 && frame < c.window.input_frames ? channels : 0;
      const float* x = c.x + (count > 0 ? ((block.row * c.window.input_frames) + frame) * channels : 0);
      float* row = rows + (f * pitch);
      for_each_vector(count,
                      [&](int64_t i, auto left) HWY_ATTR { store(activation(load(x + i, left), i, left), row + i); });
      std::fill(row + count, row + c.spectra.padded_channels(), 0.0F);
    }
  });
}

HWY_NOINLINE void quantize_block(const SpectralConvolution& c, int64_t index, int16_t* levels, float* scales) {
  thread_local hwy::AlignedVector<float> memory;
  const int64_t padded = c.spectra.padded_channels();
  const int64_t pitch = pitch_for(padded);
  float* rows = at_least(memory, kPlanes * pitch);
  read_frames(c, Block(c.window, index), rows, pitch);
  const std::complex<float>* roots = transform_roots().data();
  Floats squares[kPlanes];
  std::ranges::fill(squares, splat(0));
  for (int64_t i = 0; i < padded; i += kLanes) frames_to_planes(rows + i, pitch, roots, squares);
  HWY_ALIGN float numbers[kPlanes];
  for (int64_t plane = 0; plane < kPlanes; ++plane) numbers[plane] = hn::ReduceSum(kF32, squares[plane]);
  choose_scales(numbers, kPlanes, scales);
  const int64_t channels = c.spectra.channels;
  const Block ahead(c.window, index + 1);
  const float* next = c.x + (((ahead.row * c.window.input_frames) + ahead.first_result - c.window.padding) * channels);
  for (int64_t plane = 0; plane < kPlanes; ++plane) {
    if (plane < kBlockFrames) prefetch(next + (plane * c.window.dilation * channels), channels);
    quantize_frame(rows + (plane * pitch), padded, numbers[plane], levels + (plane * padded));
  }
}

// The blocks from `block` to `end`, times a tile's outputs from `panel` on.
template <int64_t kBlocks = kTileFrames>
HWY_NOINLINE void multiply_blocks(const PackedFilters& spectra, const Slab slab, int64_t plane, int64_t panel,
                                  int64_t block, int64_t end) {
  const int64_t padded = spectra.padded_channels();
  const auto* first = reinterpret_cast<const float*>(spectra.data + spectra.panel_offset(plane, panel));
  // A last panel with no neighbour stands in for it.
  const int64_t panel_floats = panel + 1 < spectra.panels() ? spectra.panel_bytes() / 4 : 0;
  for (; block + kBlocks <= end; block += kBlocks) {
    const float* scales = slab.scales + (block * kPlanes) + plane;
    float* products = slab.products + (block * slab.product_stride) + (plane * slab.pitch) + (panel * kPanel);
    const auto put = [&](int64_t b, int64_t v, Floats sums) HWY_ATTR {
      const Floats weights = load(first + (v * kLanes / kPanel * panel_floats) + (v * kLanes % kPanel));
      store(hn::Mul(hn::Mul(sums, weights), splat(scales[b * kPlanes])),
            products + (b * slab.product_stride) + (v * kLanes));
    };
    multiply_frames<kBlocks>(slab.levels + (block * slab.level_stride) + (plane * padded), slab.level_stride, padded,
                             reinterpret_cast<const int16_t*>(first + kPanel), 2 * panel_floats, put);
  }
  if constexpr (kBlocks > 1) {
    if (block < end) multiply_blocks<kBlocks / 2>(spectra, slab, plane, panel, block, end);
  }
}

HWY_NOINLINE void finish_block(const SpectralConvolution& c, int64_t index, float* rows, int64_t pitch) {
  const Window& window = c.window;
  const int64_t outputs = c.spectra.outputs;
  const Block block(window, index);
  const int64_t next = (Block(window, index + 1).first_result - block.first_result) * outputs;
  const std::complex<float>* roots = transform_roots().data();
  for (int64_t i = 0; i < outputs; i += kLanes) products_to_frames(rows + i, pitch, roots);
  const Floats scale = splat(c.scale);
  const float* bias = c.bias;
  const auto [first, second] = c.residuals;
  // The first frames have wrapped round.
  for (int64_t f = window.taps - 1, frame = block.first_result; f < kBlockFrames && frame < window.output_frames;
       ++f, frame += window.dilation) {
    const int64_t offset = ((block.row * window.output_frames) + frame) * outputs;
    float* y = c.y + offset;
    prefetch(y + next, outputs);
    if (first != nullptr) prefetch(first + offset + next, outputs);
    if (second != nullptr) prefetch(second + offset + next, outputs);
    for_each_vector(outputs, [&](int64_t i, auto count) HWY_ATTR {
      Floats value = load(rows + (f * pitch) + i);
      if (bias != nullptr) value = hn::Add(value, load(bias + i, count));
      if (first != nullptr) value = hn::Add(value, load(first + offset + i, count));
      if (second != nullptr) value = hn::Add(value, load(second + offset + i, count));
      store(hn::Mul(value, scale), y + i, count);
    });
  }
}

void run_slab(const SpectralConvolution& c, int64_t first, int64_t blocks, const ParallelFor& parallel_for) {
  const Slab slab(c.spectra, blocks);
  parallel_for(blocks, [&](int64_t b) {
    quantize_block(c, first + b, slab.levels + (b * slab.level_stride), slab.scales + (b * kPlanes));
  });
  parallel_for(kPlanes, [&](int64_t plane) {
    for (int64_t panel = 0; panel < c.spectra.panels(); panel += kTilePanels) {
      multiply_blocks(c.spectra, slab, plane, panel, 0, blocks);
    }
  });
  parallel_for(blocks,
               [&](int64_t b) { finish_block(c, first + b, slab.products + (b * slab.product_stride), slab.pitch); });
}

void run_spectral(const SpectralConvolution& c, const ParallelFor& parallel_for) {
  // Threads share out the planes until there are blocks enough for each to have slabs of its own.
  constexpr int64_t kSlabMultiple = 16;
  const int64_t blocks = c.batch * blocks_of_row(c.window);
  if (blocks < kSlabMultiple * kSlabBlocks / 2) return run_slab(c, 0, blocks, parallel_for);
  const int64_t slabs = parts(blocks, kSlabMultiple * kSlabBlocks) * kSlabMultiple;
  const int64_t tiles = parts(blocks, kTileFrames);
  const auto start = [&](int64_t slab) { return std::min(blocks, slab * tiles / slabs * kTileFrames); };
  parallel_for(slabs, [&](int64_t slab) { run_slab(c, start(slab), start(slab + 1) - start(slab), serial_for); });
}

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {

HWY_EXPORT(run_spectral);

void run(const SpectralConvolution& convolution, const ParallelFor& parallel_for) {
  dispatched(HWY_DISPATCH_TABLE(run_spectral))(convolution, parallel_for);
}

}  // namespace voxport::kernels
#endif
