#include "models/qwen3/codec/speaker_encoder.h"

#include <algorithm>

#include "base/error.h"
#include "models/qwen3/codec/names.h"
#include "nn/layers.h"
#include "nn/spectrum.h"

namespace voxport::qwen3 {
namespace {

// The makers' code fixes the front end, whatever the config says.
constexpr int64_t kSampleRate = 24000;
constexpr int64_t kFftSize = 1024;
constexpr int64_t kHop = 256;
constexpr int64_t kMels = 128;
// Of a dilated kernel, in frames. No tensor's shape bounds it, and a recording must be longer.
constexpr int64_t kMaxSpan = 1024;

struct Layer {
  int64_t channels;
  int64_t kernel = 1;
  int64_t dilation = 1;

  int64_t reach() const { return dilation * (kernel / 2); }
};

std::vector<int64_t> sizes_or(const Config& setting, std::vector<int64_t> sizes) {
  if (!setting) return sizes;
  sizes.clear();
  for (const Config& item : setting.items()) sizes.push_back(item.size());
  return sizes;
}

// The released configs state only enc_dim and sample_rate, and rely on these defaults.
struct Settings {
  explicit Settings(const Config& config)
      : width(config["enc_dim"].size_or(1024)),
        attention_width(config["enc_attention_channels"].size_or(128)),
        gate_width(config["enc_se_channels"].size_or(128)),
        scale(config["enc_res2net_scale"].size_or(8)) {
    config["sample_rate"].expect({"24000"});
    config["mel_dim"].expect({"128"});
    const std::vector<int64_t> channels = sizes_or(config["enc_channels"], {512, 512, 512, 512, 1536});
    const std::vector<int64_t> kernels = sizes_or(config["enc_kernel_sizes"], {5, 3, 3, 3, 1});
    const std::vector<int64_t> dilations = sizes_or(config["enc_dilations"], {1, 2, 3, 4, 1});
    require(channels.size() >= 3 && kernels.size() == channels.size() && dilations.size() == channels.size(),
            "{} must list the channels, kernel size and dilation of each of three or more layers", config.where());
    for (size_t i = 0; i < channels.size(); ++i) {
      require(kernels[i] % 2 == 1 && kernels[i] * dilations[i] <= kMaxSpan,
              "{} has a kernel of {} with a dilation of {}; expected an odd one that spans {} frames at most",
              config.where(), kernels[i], dilations[i], kMaxSpan);
      layers.push_back({channels[i], kernels[i], dilations[i]});
    }
  }

  int64_t width;
  int64_t attention_width;
  int64_t gate_width;
  int64_t scale;
  // The first convolution, the Res2Net blocks, and the convolution that joins their outputs.
  std::vector<Layer> layers;
};

Value log_mels(const Value& audio) {
  constexpr int64_t kPadding = (kFftSize - kHop) / 2;
  const Value power =
      power_spectrum(pad(audio, 1, kPadding, kPadding, op::PadMode::reflect),
                     {.window = hann_window(kFftSize, /*periodic=*/true), .fft_size = kFftSize, .hop = kHop});
  const Value filters = mel_filters({.bands = kMels,
                                     .fft_size = kFftSize,
                                     .sample_rate = kSampleRate,
                                     .high = kSampleRate / 2.0,
                                     .equal_areas = true});
  return log(maximum(linear(sqrt(power + 1e-9), filters), 1e-5));
}

Value time_delay(const Value& x, const Weights& w, const Layer& layer) {
  const Value padded = pad(x, 1, layer.reach(), layer.reach(), op::PadMode::reflect);
  return relu(conv1d(padded, w["conv"], layer.channels, layer.kernel, {.window = {.dilation = layer.dilation}}));
}

// Each slice of the channels but the first passes a layer, together with what the slice before it became.
Value res2net(const Value& x, const Weights& w, const Layer& layer, int64_t scale) {
  std::vector<Value> slices = split(x, 2, scale);
  for (int64_t i = 1; i < scale; ++i) {
    slices[i] = time_delay(i == 1 ? slices[i] : slices[i] + slices[i - 1], w["blocks"][i - 1],
                           {layer.channels / scale, layer.kernel, layer.dilation});
  }
  return concat(slices, 2);
}

Value res2net_block(const Value& x, const Weights& w, const Layer& layer, const Settings& c) {
  Value y = time_delay(x, w["tdnn1"], {layer.channels});
  y = time_delay(res2net(y, w["res2net_block"], layer, c.scale), w["tdnn2"], {layer.channels});
  const Value squeezed = relu(conv1d(mean(y, 1), w["se_block.conv1"], c.gate_width, 1));
  return x + y * sigmoid(conv1d(squeezed, w["se_block.conv2"], layer.channels, 1));
}

// Each channel's mean, then its deviation, [batch, 1, 2 channels], by a given average over the frames.
template <class Average>
Value statistics(const Value& x, const Average& average) {
  const Value centre = average(x);
  return concat({centre, sqrt(maximum(average(square(x - centre)), 1e-12))}, 2);
}

Value attentive_pooling(const Value& x, const Weights& w, const Settings& c) {
  const Value overall = statistics(x, [](const Value& values) { return mean(values, 1); });
  const Value context = concat({x, broadcast(overall, overall.shape_with(1, x.dim(1)))}, 2);
  const Value scores =
      conv1d(tanh(time_delay(context, w["tdnn"], {c.attention_width})), w["conv"], x.dim(2).fixed(), 1);
  const Value shares = transpose(softmax(transpose(scores)));
  return statistics(x, [&](const Value& values) { return sum(values * shares, 1); });
}

Value embed(const Value& audio, const Weights& w, const Settings& c) {
  Value x = time_delay(log_mels(audio), w["blocks"][0], c.layers.front());
  std::vector<Value> outputs;
  for (int64_t i = 1; i + 1 < std::ssize(c.layers); ++i) {
    x = outputs.emplace_back(res2net_block(x, w["blocks"][i], c.layers[i], c));
  }
  x = time_delay(concat(outputs, 2), w["mfa"], c.layers.back());
  return squeeze(conv1d(attentive_pooling(x, w["asp"], c), w["fc"], c.width, 1), 1);
}

}  // namespace

Graph speaker_encoder_graph(const Weights& w, const Config& config) {
  const Settings c(config);
  Graph graph(kSpeakerEncoderGraph);
  const Value audio = graph.input("audio", DType::f32, {Dim::named("batch"), Dim::named("samples")});
  graph.output("speaker_embedding", embed(audio, w, c));
  // Reflecting needs more frames than it adds.
  const int64_t reach = std::ranges::max(c.layers, {}, &Layer::reach).reach();
  graph.metadata() = {{kSampleRateKey, fmt("{}", kSampleRate)},
                      {kFewestSamplesKey, fmt("{}", std::max((reach + 1) * kHop, kFftSize))}};
  // Rounded weights are known to bring long silences.
  graph.keep_fp32();
  return graph;
}

}  // namespace voxport::qwen3
