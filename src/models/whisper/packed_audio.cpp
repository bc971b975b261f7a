#include "models/whisper/packed_audio.h"

#include <algorithm>

#include "base/error.h"
#include "fusion/operators/packed_attention.h"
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

int64_t block_bytes_of(const std::vector<Tensor>& layers) {
  int64_t bytes = 0;
  for (const Tensor& layer : layers) bytes += layer.size(2);
  return bytes;
}

}  // namespace

bool PackedAudio::is_layout_of(const Session& encoder) { return !empty_padding(encoder).empty(); }

PackedAudio::PackedAudio(const Session& encoder, const Session& decoder, int64_t window_positions)
    : encoder_(&encoder),
      window_positions_(window_positions),
      encoder_padding_(empty_padding(encoder)),
      decoder_padding_(empty_padding(decoder)) {}

int64_t PackedAudio::row_bytes() const { return blocks_for(window_positions_) * block_bytes_of(decoder_padding_); }

int64_t PackedAudio::store_bytes() const {
  return fusion::merged_blocks(window_positions_) *
         (block_bytes_of(decoder_padding_) + block_bytes_of(encoder_padding_));
}

std::vector<Tensor> PackedAudio::layers_in(const Tensor& store) const {
  require(store.count() == store_bytes(), "expected {} bytes of stored padding, found {}", store_bytes(),
          store.count());
  std::vector<Tensor> layers;
  int64_t start = 0;
  for (const std::vector<Tensor>* side : {&decoder_padding_, &encoder_padding_}) {
    for (const Tensor& layer : *side) {
      const Sizes sizes = {1, fusion::merged_blocks(window_positions_), layer.size(2)};
      layers.push_back(store.rows(start, element_count(sizes)).reshaped(sizes));
      start += element_count(sizes);
    }
  }
  return layers;
}

std::vector<Tensor> PackedAudio::run(const Tensor& mel, std::vector<Tensor> into) const {
  std::vector<Tensor> inputs = {mel};
  inputs.insert(inputs.end(), encoder_padding_.begin(), encoder_padding_.end());
  return encoder_->run(std::move(inputs), std::move(into));
}

Tensor PackedAudio::record(const Tensor& mel) const {
  Tensor store = Tensor::uninitialized(DType::u8, {store_bytes()});
  const std::vector<Tensor> whole = run(mel, {});
  for (size_t i = 0; const Tensor& layer : layers_in(store))
    fusion::merge_keys(whole.at(i++), window_positions_, layer);
  return store;
}

void PackedAudio::use_store(const Tensor& store) {
  const std::vector<Tensor> layers = layers_in(store);
  const auto middle = layers.begin() + std::ssize(decoder_padding_);
  decoder_padding_.assign(layers.begin(), middle);
  encoder_padding_.assign(middle, layers.end());
}

int64_t PackedAudio::positions_for(int64_t sound) const {
  if (encoder_padding_[0].count() == 0) return window_positions_;
  return std::min(std::max(sound + kMarginPositions, kLeastPositions), window_positions_);
}

void PackedAudio::reserve(Stream& stream, int64_t positions) const {
  std::vector<Tensor> states;
  states.reserve(decoder_padding_.size() + 1);
  for (const Tensor& layer : decoder_padding_)
    states.push_back(Tensor::uninitialized(DType::u8, {stream.rows(), blocks_for(positions), layer.size(2)}));
  states.push_back(Tensor::zeros(DType::i64, {stream.rows(), kAudioRuns, 3}));
  stream.adopt(states);
}

Tensor PackedAudio::encode(Stream& stream, int64_t row, const Tensor& mel) const {
  const int64_t positions = mel.size(2) / 2;
  const int64_t blocks = blocks_for(positions);
  std::vector<Tensor> states = stream.places(row);
  std::vector<Tensor> into;
  into.reserve(decoder_padding_.size() + encoder_padding_.size());
  for (size_t i = 0; i < decoder_padding_.size(); ++i)
    into.push_back(states.at(i).row(0).rows(0, blocks).reshaped({1, blocks, states[i].size(2)}));
  // A layer is done with its own keys before the next has any, so they share their memory.
  into.insert(into.end(), encoder_padding_.size(),
              Tensor::uninitialized(DType::u8, {1, blocks, encoder_padding_.at(0).size(2)}));
  Tensor last = run(mel, std::move(into)).back();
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
