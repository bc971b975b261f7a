#include "nn/hifigan.h"

#include <algorithm>
#include <ranges>

#include "nn/phase_filters.h"

namespace voxport {
namespace {

constexpr int64_t kOuterKernel = 7;
// PyTorch's default, which the original has before its last layer whatever the config says.
constexpr double kLastSlope = 0.01;

Value centred_conv(const Value& x, const Weights& w, int64_t outputs, int64_t kernel, int64_t dilation,
                   const HifiGanConfig& c) {
  const int64_t reach = dilation * (kernel / 2);
  return conv1d(x, w, outputs, kernel,
                {.window = {.pad_before = reach, .pad_after = reach, .dilation = dilation},
                 .bias = outputs > 1 || w.has("bias"),
                 .tolerance = c.tolerance});
}

int64_t taps_of(const HifiGanConfig::Stage& stage) { return (stage.kernel + stage.rate - 1) / stage.rate; }

Value upsample(const Value& x, const Weights& w, const HifiGanConfig::Stage& stage, const HifiGanConfig& c) {
  const int64_t inputs = x.dim(2).fixed();
  const Value weight = w.tensor("weight", {inputs, inputs / 2, stage.kernel});
  return transposed_conv(x, weight, w.tensor("bias", {inputs / 2}), stage.rate, (stage.kernel - stage.rate) / 2,
                         c.tolerance);
}

// `activated` is leaky_relu(x), which the blocks of a stage share.
Value residual_block(Value x, Value activated, const Weights& w, const HifiGanConfig::Block& block,
                     const HifiGanConfig& c) {
  const int64_t channels = x.dim(2).fixed();
  for (int64_t i = 0; i < std::ssize(block.dilations); ++i) {
    Value branch =
        centred_conv(activated, w[c.is_light ? "convs" : "convs1"][i], channels, block.kernel, block.dilations[i], c);
    if (!c.is_light) branch = centred_conv(leaky_relu(branch, c.slope), w["convs2"][i], channels, block.kernel, 1, c);
    x = x + branch;
    activated = leaky_relu(x, c.slope);
  }
  return x;
}

}  // namespace

int64_t HifiGanConfig::hop() const {
  int64_t samples = 1;
  for (const Stage& stage : stages) samples *= stage.rate;
  return samples;
}

int64_t HifiGanConfig::context_frames() const {
  int64_t widest = 0;
  for (const Block& block : blocks) {
    int64_t reach = 0;
    for (const int64_t dilation : block.dilations) reach += (dilation + (is_light ? 0 : 1)) * (block.kernel / 2);
    widest = std::max(widest, reach);
  }
  int64_t reach = kOuterKernel / 2;
  for (const Stage& stage : stages | std::views::reverse) {
    reach = ((reach + widest + stage.rate - 1) / stage.rate) + taps_of(stage);
  }
  return reach + (kOuterKernel / 2);
}

Value hifigan(const Value& spectrogram, const Weights& w, const HifiGanConfig& c, const Value& speaker) {
  Value x = centred_conv(spectrogram, w["conv_pre"], c.channels, kOuterKernel, 1, c);
  if (speaker) x = x + speaker;
  int64_t block_index = 0;
  for (int64_t i = 0; i < std::ssize(c.stages); ++i) {
    x = upsample(leaky_relu(x, c.slope), w[w.has("ups") ? "ups" : "upsampler"][i], c.stages[i], c);
    const Value activated = leaky_relu(x, c.slope);
    Value total;
    for (const HifiGanConfig::Block& block : c.blocks) {
      const Value result = residual_block(x, activated, w["resblocks"][block_index++], block, c);
      total = total ? total + result : result;
    }
    x = total * (1.0 / static_cast<double>(c.blocks.size()));
  }
  return squeeze(tanh(centred_conv(leaky_relu(x, kLastSlope), w["conv_post"], 1, kOuterKernel, 1, c)), 2);
}

}  // namespace voxport
