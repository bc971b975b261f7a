// The front of the convolution kernel: applies the input activation to frames of x, and quantizes them to 16 bits.
#if defined(VOXPORT_KERNELS_QUANTIZE_FRAMES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPORT_KERNELS_QUANTIZE_FRAMES_INL_H
#undef VOXPORT_KERNELS_QUANTIZE_FRAMES_INL_H
#else
#define VOXPORT_KERNELS_QUANTIZE_FRAMES_INL_H
#endif

#include <algorithm>

#include "kernels/convolution/convolution.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {

// One group of channels in one row of the batch: a convolution of its own.
struct Line {
  int64_t row;
  int64_t group;
};

// Frames of a line from `first` on, which may lie in the padding. An input is its level times its frame's scale.
struct Frames {
  int64_t first;
  int16_t* levels;  // [frames, padded channels]
  float* scales;
};

// Within 1e-6, plus the rounding of the angle. The polynomial is a least-squares fit over one period.
HWY_INLINE Floats sine_squared(Floats angle) {
  const Floats periods = hn::Mul(angle, splat(std::numbers::inv_pi_v<float>));
  const Floats rest = hn::Sub(periods, hn::Round(periods));
  const Floats square = hn::Mul(rest, rest);
  Floats sum = hn::MulAdd(square, splat(10.572674F), splat(-29.420835F));
  sum = hn::MulAdd(sum, square, splat(42.642225F));
  sum = hn::MulAdd(sum, square, splat(-32.465032F));
  return hn::Mul(hn::MulAdd(sum, square, splat(9.8695217F)), square);
}

// Calls `use` with a function of (x, channel, count), for the channels of a row from `first` on. It keeps the zeros
// past `count`.
template <class Use>
HWY_INLINE void with_input_activation(const InputActivation& a, int64_t channels, int64_t row, int64_t first,
                                      const Use& use) {
  const auto after = [&](auto norm) HWY_ATTR {
    if (a.snake_rate == nullptr) {
      return use([norm, slope = a.slope](Floats x, int64_t i, int64_t count) HWY_ATTR {
        x = norm(x, i, count);
        return hn::Max(x, hn::Mul(x, splat(slope)));
      });
    }
    use([norm, rate = a.snake_rate + first, gain = a.snake_gain + first](Floats x, int64_t i, int64_t count) HWY_ATTR {
      x = norm(x, i, count);
      return hn::MulAdd(sine_squared(hn::Mul(x, load(rate + i, count))), load(gain + i, count), x);
    });
  };
  if (a.norm == nullptr) return after([](Floats x, int64_t, int64_t) HWY_ATTR { return x; });
  after([factors = a.norm + (2 * row * channels) + first, channels](Floats x, int64_t i, int64_t count)
            HWY_ATTR { return hn::MulAdd(x, load(factors + i, count), load(factors + channels + i, count)); });
}

// Frames that follow each other in memory. In the padding they have no x.
struct Run {
  const float* x;
  int64_t frames;
};

inline Run run_from(const Convolution& c, Line line, int64_t frame) {
  if (frame < 0) return {nullptr, -frame};
  if (frame >= c.window.input_frames) return {nullptr, INT64_MAX};
  const bool is_past = frame < c.past_frames;
  const int64_t length = is_past ? c.past_frames : c.window.input_frames - c.past_frames;
  if (!is_past) frame -= c.past_frames;
  const int64_t offset = ((((line.row * length) + frame) * c.filters.groups) + line.group) * c.filters.channels;
  return {(is_past ? c.past : c.x) + offset, length - frame};
}

// Writes values [frames, padded channels] and each frame's sum of squares. `activation` keeps zeros.
template <class Function>
HWY_INLINE void activate_frames(PackedFilters filters, Run run, Function activation, float* values, float* sums) {
  const int64_t padded = filters.padded_channels();
  for (int64_t f = 0; f < run.frames; ++f, values += padded) {
    const float* x = run.x + (f * filters.groups * filters.channels);
    Floats squares = splat(0);
    const auto add = [&](int64_t i, int64_t count) HWY_ATTR {
      const Floats value = count > 0 ? activation(load(x + i, count), i, count) : splat(0);
      store(value, values + i);
      squares = hn::MulAdd(value, value, squares);
    };
    int64_t i = 0;
    for (; i + PackedFilters::kChannelMultiple <= filters.channels; i += PackedFilters::kChannelMultiple) {
#pragma GCC unroll 4
      for (int64_t part = 0; part < PackedFilters::kChannelMultiple; part += kLanes) add(i + part, kLanes);
    }
    for (; i < padded; i += kLanes) add(i, filters.channels - i);
    sums[f] = hn::ReduceSum(kF32, squares);
  }
}

inline void activate_frames(const Convolution& c, Line line, Run run, float* values, float* sums) {
  with_input_activation(c.first, c.filters.groups * c.filters.channels, line.row, line.group * c.filters.channels,
                        [&](auto activation) HWY_ATTR { activate_frames(c.filters, run, activation, values, sums); });
}

// Turns the sums of squares of `count` frames into the factors that round them, and writes their scales.
HWY_INLINE void choose_scales(float* numbers, int64_t count, float* scales) {
  // Below this, squares underflow.
  constexpr float kSmallestScale = 1e-18F;
  for (int64_t f = 0; f < count; f += kLanes) {
    const Floats scale = hn::MulAdd(hn::Sqrt(load(numbers + f)), splat(1 / kFilterLength), splat(kSmallestScale));
    store(scale, scales + f, count - f);
    store(hn::Div(splat(1), scale), numbers + f);
  }
}

HWY_INLINE void quantize_frame(const float* values, int64_t padded, float factor, int16_t* levels) {
  constexpr hn::CappedTag<float, PackedFilters::kChannelMultiple / 2> kHalf;
  constexpr hn::RebindToSigned<decltype(kHalf)> kWide;
  constexpr hn::Repartition<int16_t, decltype(kHalf)> kNarrow;
  constexpr int64_t kStep = hn::MaxLanes(kHalf);
  const auto rounder = hn::Set(kHalf, kRounder);
  const auto rounded = [&](int64_t i) HWY_ATTR {
    const auto shifted = hn::MulAdd(hn::LoadU(kHalf, values + i), hn::Set(kHalf, factor), rounder);
    return hn::Sub(hn::BitCast(kWide, shifted), hn::BitCast(kWide, rounder));
  };
  for (int64_t i = 0; i < padded; i += 2 * kStep)
    hn::StoreU(hn::OrderedDemote2To(kNarrow, rounded(i), rounded(i + kStep)), kNarrow, levels + i);
}

// Fills `frames` from its `begin` to its `end`, in runs that stay in the first-level cache.
inline void quantize_frames(const Convolution& c, Line line, Frames frames, int64_t begin, int64_t end) {
  constexpr int64_t kRunValues = 2048;
  thread_local hwy::AlignedVector<float> memory;
  const int64_t padded = c.filters.padded_channels();
  const int64_t longest = parts(kRunValues, padded);
  float* values = at_least(memory, longest * padded);
  HWY_ALIGN float numbers[kRunValues / PackedFilters::kChannelMultiple] = {};
  for (Run run{}; begin < end; begin += run.frames) {
    run = run_from(c, line, frames.first + begin);
    run.frames = std::min({run.frames, end - begin, longest});
    int16_t* levels = frames.levels + (begin * padded);
    if (run.x == nullptr) {
      std::fill_n(levels, run.frames * padded, 0);
      std::fill_n(frames.scales + begin, run.frames, 0.0F);
      continue;
    }
    activate_frames(c, line, run, values, numbers);
    choose_scales(numbers, run.frames, frames.scales + begin);
    for (int64_t f = 0; f < run.frames; ++f)
      quantize_frame(values + (f * padded), padded, numbers[f], levels + (f * padded));
  }
}

}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
