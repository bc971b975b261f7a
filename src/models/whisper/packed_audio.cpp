#include "models/whisper/packed_audio.h"

#include <algorithm>

#include "base/error.h"
#include "fusion/operators/packed_attention.h"
#include "models/tasks/graph_source.h"
#include "models/whisper/graphs/tuned_layout.h"

namespace voxport::whisper {
namespace {

// Of a row's own keys: the first, the end, and for how many positions they stand.
using Runs = std::array<std::array<int64_t, 3>, kAudioRuns>;

Tensor as_tensor(const Runs& runs) {
  Tensor tensor = Tensor::uninitialized(DType::i64, {1, kAudioRuns, 3});
  for (int64_t i = 0; i < kAudioRuns; ++i) std::ranges::copy(runs[i], tensor.row(0).row(i).values<int64_t>().begin());
  return tensor;
}

int64_t blocks_for(int64_t positions) { return fusion::key_blocks(positions).fixed(); }

// With no blocks.
std::vector<Tensor> empty_padding(const Session& session) {
  std::vector<Tensor> layers;
  for (const Port& port : session.inputs()) {
    if (!port.name.starts_with(kPaddingPort)) continue;
    require(port.sizes.size() == 3, "{} needs three axes", port.name);
    layers.push_back(Tensor::uninitialized(DType::u8, {1, 0, port.sizes[2]}));
  }
  return layers;
}

int64_t merged_positions(int64_t positions, int64_t stride) { return (positions + stride - 1) / stride; }

}  // namespace

bool PackedAudio::is_layout_of(const Session& encoder) { return !empty_padding(encoder).empty(); }

PackedAudio::PackedAudio(const Session& encoder, const Session& decoder, int64_t window_positions)
    : encoder_(&encoder),
      window_positions_(window_positions),
      first_merged_layer_(Metadata(encoder.metadata()).integer(kFirstMergedLayer)),
      encoder_padding_(empty_padding(encoder)),
      decoder_padding_(empty_padding(decoder)) {}

int64_t PackedAudio::row_bytes() const {
  int64_t bytes = 0;
  for (const Tensor& layer : decoder_padding_) bytes += blocks_for(window_positions_) * layer.size(2);
  return bytes;
}

std::vector<Sizes> PackedAudio::packed_sizes(int64_t positions, int64_t stride) const {
  std::vector<Sizes> sizes;
  sizes.reserve(decoder_padding_.size() + encoder_padding_.size());
  for (const Tensor& layer : decoder_padding_) sizes.push_back({1, blocks_for(positions), layer.size(2)});
  for (int64_t index = 0; const Tensor& layer : encoder_padding_)
    sizes.push_back(
        {1, blocks_for(merged_positions(positions, index++ < first_merged_layer_ ? 1 : stride)), layer.size(2)});
  return sizes;
}

int64_t PackedAudio::store_bytes() const {
  int64_t bytes = 0;
  for (const Sizes& sizes : packed_sizes(window_positions_, kMergingStride)) bytes += element_count(sizes);
  return bytes;
}

std::vector<Tensor> PackedAudio::layers_in(const Tensor& store) const {
  require(store.count() == store_bytes(), "expected {} bytes of stored padding, found {}", store_bytes(),
          store.count());
  std::vector<Tensor> layers;
  int64_t start = 0;
  for (const Sizes& sizes : packed_sizes(window_positions_, kMergingStride)) {
    layers.push_back(store.rows(start, element_count(sizes)).reshaped(sizes));
    start += element_count(sizes);
  }
  return layers;
}

std::vector<Tensor> PackedAudio::run(const Tensor& mel, int64_t stride, std::vector<Tensor> into) const {
  std::vector<int64_t> starts;
  for (int64_t start = 0; start < mel.size(2) / 2; start += stride) starts.push_back(start);
  std::vector<Tensor> inputs = {mel, Tensor::of(std::vector{stride}), Tensor::of(starts)};
  inputs.insert(inputs.end(), encoder_padding_.begin(), encoder_padding_.end());
  return encoder_->run(std::move(inputs), std::move(into));
}

Tensor PackedAudio::record(const Tensor& mel) const {
  Tensor store = Tensor::uninitialized(DType::u8, {store_bytes()});
  run(mel, kMergingStride, layers_in(store));
  return store;
}

void PackedAudio::use_store(const Tensor& store) {
  const std::vector<Tensor> layers = layers_in(store);
  const auto middle = layers.begin() + std::ssize(decoder_padding_);
  decoder_padding_.assign(layers.begin(), middle);
  encoder_padding_.assign(middle, layers.end());
  has_store_ = true;
}

int64_t PackedAudio::positions_for(int64_t sound) const {
  const int64_t wanted = std::max(sound + kMarginPositions, kLeastPositions);
  return std::min(merged_positions(wanted, kMergingStride) * kMergingStride, window_positions_);
}

void PackedAudio::reserve(Stream& stream, int64_t positions) const {
  std::vector<Tensor> states;
  states.reserve(decoder_padding_.size() + 1);
  for (const Tensor& layer : decoder_padding_)
    states.push_back(Tensor::uninitialized(DType::u8, {stream.rows(), blocks_for(positions), layer.size(2)}));
  states.push_back(Tensor::zeros(DType::i64, {stream.rows(), kAudioRuns, 3}));
  stream.adopt(states);
}

Tensor PackedAudio::encode(Stream& stream, int64_t row, const Tensor& mel, bool whole) const {
  const int64_t positions = mel.size(2) / 2;
  const int64_t stride = whole ? 1 : kMergingStride;
  std::vector<Tensor> states = stream.places(row);
  // A layer of the encoder is done with its own keys before the next has any, so they share their memory.
  const Tensor own = Tensor::uninitialized(DType::u8, {1, blocks_for(positions), encoder_padding_.at(0).size(2)});
  std::vector<Tensor> into;
  for (const Sizes& sizes : packed_sizes(positions, stride)) {
    const Tensor& place = into.size() < decoder_padding_.size() ? states.at(into.size()) : own;
    into.push_back(place.row(0).rows(0, sizes[1]).reshaped(sizes));
  }
  Tensor last = run(mel, stride, std::move(into)).back();
  states.back() = as_tensor({{{0, positions, positions}}});
  stream.set(row, states);
  return last;
}

void PackedAudio::excerpt(Stream& one, Stream& stream, int64_t row, Stream::Positions part, int64_t filled) {
  std::vector<Tensor> states = stream.places(row);
  const int64_t own = states.back().values<int64_t>()[1];
  states.back() = as_tensor({{{part.first, part.first + part.count, filled}, {filled, own, own - filled}}});
  one.adopt(states);
}

void PackedAudio::without_audio(Stream& one) const {
  one.set_zeros(1);
  std::vector<Tensor> states = one.places(0);
  states.back() = as_tensor({{{0, 1, window_positions_}}});
  one.adopt(states);
}

}  // namespace voxport::whisper
