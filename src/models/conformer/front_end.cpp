#include "models/conformer/front_end.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace voxport::conformer {
namespace {

constexpr std::array<std::string_view, 3> kPaddingNames = {"none", "reflect", "zeros"};

// Each row is mirrored at its own end, not at the batch's.
Value reflected(const Value& audio, const Value& lengths, int64_t margin) {
  const Dim& batch = audio.dim(0);
  const Dim& samples = audio.dim(1);
  const Value wanted = range(samples + 2 * margin, -margin);
  const Value from_start = maximum(wanted, wanted * -1);
  const Value within_row = maximum(minimum(from_start, unsqueeze((lengths - 1) * 2, 1) - from_start), 0);
  const Value row_starts = unsqueeze(range(batch) * range(1, samples), 1);
  return gather(reshape(audio, {batch * samples}), 0, row_starts + within_row);
}

Value padded_signal(Value audio, const Mask& mask, const FrontEnd& c) {
  if (c.preemphasis != 0) audio = audio - slice(pad(audio, 1, 1, 0), 1, 0, audio.dim(1)) * c.preemphasis;
  if (c.padding == FrontEnd::Padding::none) return audio;
  if (c.padding == FrontEnd::Padding::reflect) return reflected(audio, mask.lengths, c.fft_size / 2);
  return pad(audio * squeeze(mask.real, 2), 1, c.fft_size / 2, c.fft_size / 2);
}

Value normalized(const Value& x, const Mask& mask) {
  const Value centred = mask.apply(x - mask.mean(x));
  return centred / (sqrt(sum(centred * centred, 1) / maximum(mask.counts() - 1, 1)) + 1e-5);
}

std::vector<double> widened(std::span<const float> values) { return {values.begin(), values.end()}; }

FrontEnd implied_by_sherpa_keys(const Metadata& metadata, int64_t mels) {
  if (metadata.integer_or("is_giga_am", 0) != 0) {
    const bool is_v3 = metadata.text_or("comment", "").find("v3") != std::string::npos;
    return gigaam_front_end(mels, is_v3 ? 320 : 400, /*centred=*/!is_v3);
  }
  return nemo_front_end(mels);
}

FrontEnd stated(const Metadata& metadata, int64_t mels) {
  const auto number = [&](const std::string& key) {
    const std::vector<float> values = metadata.numbers(key);
    require(values.size() == 1, "the graph's metadata has {} numbers for {}, where one belongs", values.size(), key);
    return values[0];
  };
  const int64_t fft_size = metadata.integer("front_end_fft_size", 2);
  const int64_t bins = (fft_size / 2) + 1;
  const std::vector<float> filters = metadata.numbers("front_end_filters");
  require(std::ssize(filters) == mels * bins, "the graph's metadata has {} numbers for front_end_filters, not {} x {}",
          filters.size(), mels, bins);
  const std::string& padding_name = metadata.text("front_end_padding");
  const auto* padding = std::ranges::find(kPaddingNames, padding_name);
  require(padding != kPaddingNames.end(), "the graph's metadata has '{}' for front_end_padding; expected one of {}",
          padding_name, join(kPaddingNames));
  return {.window = widened(metadata.numbers("front_end_window")),
          .fft_size = fft_size,
          .hop = metadata.integer("front_end_hop", 1, fft_size),
          .filters = Tensor::of<float>(filters, {mels, bins}),
          .padding = static_cast<FrontEnd::Padding>(padding - kPaddingNames.begin()),
          .preemphasis = number("front_end_preemphasis"),
          .guard = number("front_end_log_guard"),
          .floor = number("front_end_log_floor")};
}

}  // namespace

FrontEnd nemo_front_end(int64_t mels, int64_t frame_samples, int64_t fft_size) {
  return {.window = hann_window(frame_samples, /*periodic=*/false),
          .fft_size = fft_size,
          .hop = 160,
          .filters = make_tensor(mel_filters({.bands = mels, .fft_size = fft_size, .equal_areas = true})),
          .padding = FrontEnd::Padding::zeros,
          .preemphasis = 0.97,
          .guard = 0x1p-24,
          .normalize = true};
}

FrontEnd gigaam_front_end(int64_t mels, int64_t frame_samples, bool centred) {
  return {
      .window = hann_window(frame_samples, /*periodic=*/true),
      .fft_size = frame_samples,
      .hop = 160,
      .filters = make_tensor(mel_filters({.bands = mels, .fft_size = frame_samples, .scale = MelOptions::Scale::htk})),
      .padding = centred ? FrontEnd::Padding::reflect : FrontEnd::Padding::none,
      .floor = 1e-9};
}

void take_stored_buffers(FrontEnd& front_end, const Checkpoint& checkpoint, std::string_view scope,
                         MelExtractor extractor) {
  const bool is_nemo = extractor == MelExtractor::nemo;
  const Weights w(checkpoint);
  const int64_t mels = front_end.mels();
  const int64_t bins = front_end.filters.size(1);
  for (const auto& [name, stored] : checkpoint.tensors()) {
    if (!name.starts_with(scope)) continue;
    if (name.ends_with(is_nemo ? ".featurizer.window" : ".spectrogram.window")) {
      const Tensor window = make_tensor(w.tensor(name, {std::ssize(front_end.window)}));
      front_end.window = widened(window.values<float>());
    } else if (!is_nemo && name.ends_with(".mel_scale.fb")) {
      front_end.filters = make_tensor(w.tensor(name, {bins, mels})).transposed();
    } else if (is_nemo && name.ends_with(".featurizer.fb")) {
      front_end.filters = make_tensor(w.tensor(name, {1, mels, bins})).row(0);
    }
  }
}

std::map<std::string, std::string> to_metadata(const FrontEnd& front_end) {
  return {{"feat_dim", fmt("{}", front_end.mels())},
          {"normalize_type", front_end.normalize ? "per_feature" : ""},
          {"front_end_window", join(std::vector<float>(front_end.window.begin(), front_end.window.end()), ",")},
          {"front_end_fft_size", fmt("{}", front_end.fft_size)},
          {"front_end_hop", fmt("{}", front_end.hop)},
          {"front_end_filters", join(front_end.filters.values<float>(), ",")},
          {"front_end_padding", std::string(kPaddingNames.at(static_cast<size_t>(front_end.padding)))},
          {"front_end_preemphasis", fmt("{}", front_end.preemphasis)},
          {"front_end_log_guard", fmt("{}", front_end.guard)},
          {"front_end_log_floor", fmt("{}", front_end.floor)}};
}

bool has_front_end(const Metadata& metadata) { return metadata.has("front_end_filters"); }

FrontEnd from_metadata(const Metadata& metadata, int64_t mels) {
  FrontEnd front_end = (has_front_end(metadata) ? stated : implied_by_sherpa_keys)(metadata, mels);
  const std::string normalize = metadata.text_or("normalize_type", "");
  require(normalize.empty() || normalize == "NA" || normalize == "per_feature",
          "the graph's normalize_type is '{}', which is not supported; expected per_feature or none", normalize);
  front_end.normalize = normalize == "per_feature";
  return front_end;
}

Frames log_mels(const Value& audio, const Value& lengths, const FrontEnd& front_end) {
  const int64_t spare = front_end.fft_size - std::ssize(front_end.window);
  require(spare >= 0, "a window of {} samples does not fit a transform of {}", front_end.window.size(),
          front_end.fft_size);
  std::vector<double> window(front_end.fft_size);
  std::ranges::copy(front_end.window, window.begin() + (spare / 2));

  const Mask samples(lengths, audio.dim(1));
  const Value power = power_spectrum(padded_signal(audio, samples, front_end),
                                     {.window = window, .fft_size = front_end.fft_size, .hop = front_end.hop});
  const Value energy = linear(power, constant(front_end.filters, "mel.filters"), {}, kExact);
  const Value x =
      log(front_end.floor > 0 ? maximum(energy + front_end.guard, front_end.floor) : energy + front_end.guard);

  const int64_t margin = front_end.padding == FrontEnd::Padding::none ? 0 : front_end.fft_size / 2;
  const Value counts =
      samples.after({.stride = front_end.hop, .pad_before = margin, .pad_after = margin}, front_end.fft_size).lengths;
  // Since NeMo pads with zeros (2.5), it does not count the last frame.
  const Mask mask(front_end.padding == FrontEnd::Padding::zeros ? counts - 1 : counts, x.dim(1));
  return {front_end.normalize ? normalized(x, mask) : mask.apply(x), mask.lengths};
}

Frames encoder_input(const Value& audio, const Value& lengths, const FrontEnd& front_end) {
  const Frames features = log_mels(audio, lengths, front_end);
  return {transpose(features.values), features.lengths};
}

}  // namespace voxport::conformer
