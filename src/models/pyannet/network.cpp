#include "models/pyannet/network.h"

#include <algorithm>
#include <cmath>

#include "models/common/config_bounds.h"
#include "models/common/pyannote_files.h"
#include "models/tasks/recognizer.h"
#include "nn/recurrent.h"

namespace voxport::pyannet {
namespace {

// SincNet's sizes are constants of the makers' code.
constexpr int64_t kBands = 40;
constexpr int64_t kHalfTaps = 125;
constexpr int64_t kSincTaps = (2 * kHalfTaps) + 1;
constexpr int64_t kChannels = 60;
constexpr int64_t kTaps = 5;
constexpr int64_t kPool = 3;
constexpr double kSlope = 0.01;

// [2 bands, 1, taps]: an even band-pass filter for each pair of cut-offs, and then an odd one.
Value sinc_filters(const Weights& w) {
  const std::array parts = {w.tensor("low_hz_", {kBands, 1}), w.tensor("band_hz_", {kBands, 1}),
                            w.tensor("n_", {1, kHalfTaps}), w.tensor("window_", {kHalfTaps})};
  // In floats, as the makers' are: the angles are large enough for their rounding to show.
  const auto make = [parts] {
    const std::array tensors = {make_tensor(parts[0]), make_tensor(parts[1]), make_tensor(parts[2]),
                                make_tensor(parts[3])};
    const auto at = [&](size_t part, int64_t index) { return tensors[part].values<float>()[index]; };
    Tensor filters = Tensor::zeros(DType::f32, {2 * kBands, 1, kSincTaps});
    for (int64_t band = 0; band < kBands; ++band) {
      const float low = 50 + std::fabs(at(0, band));
      const float high = std::min(low + 50 + std::fabs(at(1, band)), 8000.0F);
      const std::span<float> even = filters.row(band).values<float>();
      const std::span<float> odd = filters.row(kBands + band).values<float>();
      even[kHalfTaps] = 1;
      for (int64_t tap = 0; tap < kHalfTaps; ++tap) {
        const float n = at(2, tap);
        const float gain = at(3, tap) / (n * (high - low));
        even[tap] = even[kSincTaps - 1 - tap] = (std::sin(high * n) - std::sin(low * n)) * gain;
        odd[tap] = (std::cos(low * n) - std::cos(high * n)) * gain;
        odd[kSincTaps - 1 - tap] = -odd[tap];
      }
    }
    return filters;
  };
  return constant(DType::f32, {2 * kBands, 1, kSincTaps}, make, "sincnet.conv1d.0.weight");
}

Value normalized(const Value& x, const Weights& w) {
  const Sizes channels = {x.dim(2).fixed()};
  const Value gain = w.tensor("weight", channels);
  return instance_norm(x, {}, {}, gain, w.tensor("bias", channels), 1e-5F);
}

Value sincnet(const Value& audio, const Weights& w, const Settings& c) {
  const auto pooled = [&](const Value& x, int64_t layer) {
    return leaky_relu(normalized(max_pool(x, kPool), w["norm1d"][layer]), kSlope);
  };
  const Value filters = sinc_filters(w["conv1d"][0]["filterbank"]);
  Value x = normalized(audio, w["wav_norm1d"]);
  x = pooled(abs(conv1d(x, filters, {}, {.stride = c.stride}, /*groups=*/1, kExact)), 0);
  for (const int64_t layer : {1, 2}) x = pooled(conv1d(x, w["conv1d"][layer], kChannels, kTaps), layer);
  return x;
}

// Each set of `size` more speakers from `first` on, joined to `chosen`.
void add_sets(uint8_t chosen, int64_t first, int64_t speakers, int64_t size, std::vector<uint8_t>& sets) {
  if (size == 0) return sets.push_back(chosen);
  for (int64_t next = first; next < speakers; ++next)
    add_sets(chosen | (1U << next), next + 1, speakers, size - 1, sets);
}

}  // namespace

Settings::Settings(const Checkpoint& checkpoint) {
  const Config settings = pyannote_settings(checkpoint);
  settings["lstm"]["bidirectional"].expect({"true"});
  settings["lstm"]["monolithic"].expect({"true"});
  stride = integer_within(settings["sincnet"]["stride"], 1, kSincTaps, 10);
  lstm_width = settings["lstm"]["hidden_size"].size_or(128);
  lstm_layers = settings["lstm"]["num_layers"].size_or(2);
  linear_width = settings["linear"]["hidden_size"].size_or(128);
  linear_layers = integer_within(settings["linear"]["num_layers"], 0, 100, 2);

  const Config task = checkpoint.inner_settings()["pyannote.audio"]["specifications"];
  require(static_cast<bool>(task["powerset_max_classes"]),
          "it scores each speaker apart, as the models before segmentation-3.0 do; only powerset models are supported");
  window = std::lrint(number_within(task["duration"], 1, 60) * kRecognizerSampleRate);
  require(window >= frame_samples() + frame_step(), "{} is shorter than two frames", task["duration"].where());
  speakers = std::ssize(task["classes"].items());
  require(speakers <= kMostSpeakers, "{} has more than {} speakers", task["classes"].where(), kMostSpeakers);
  most_at_once = integer_within(task["powerset_max_classes"], 1, speakers);
}

int64_t Settings::frame_step() const { return stride * kPool * kPool * kPool; }

int64_t Settings::frame_samples() const {
  const int64_t filtered = ((((kPool + kTaps - 1) * kPool) + kTaps - 1) * kPool);
  return ((filtered - 1) * stride) + kSincTaps;
}

std::vector<uint8_t> powerset(int64_t speakers, int64_t most_at_once) {
  std::vector<uint8_t> sets;
  for (int64_t size = 0; size <= most_at_once; ++size) add_sets(0, 0, speakers, size, sets);
  return sets;
}

Value log_probabilities(const Value& audio, const Weights& w, const Settings& c) {
  Value x = sincnet(audio, w["sincnet"], c);
  x = bidirectional_lstm(x, w["lstm"], c.lstm_width, c.lstm_layers, {.lowest = Precision::int8, .widened = true});
  for (int64_t layer = 0; layer < c.linear_layers; ++layer) {
    const Tolerance tolerance{.lowest = Precision::int8, .outliers = true};
    x = leaky_relu(linear(x, w["linear"][layer], c.linear_width, {.tolerance = tolerance}), kSlope);
  }
  const int64_t classes = std::ssize(powerset(c.speakers, c.most_at_once));
  return log_softmax(linear(x, w["classifier"], classes, {.tolerance = kExact}));
}

}  // namespace voxport::pyannet
