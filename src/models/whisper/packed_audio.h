// The keys and values of windows, for a layout that packs them. Only a window's first positions are its own. The rest
// are padding, whose keys and values come from a store: those of one window that held a little speech, merged.
#pragma once

#include "engine/stream.h"

namespace voxport::whisper {

class PackedAudio {
 public:
  // The speech in the store's window must end before this position, as a window's own speech does.
  static constexpr int64_t kLeastPositions = 100;
  // Silence that is still computed after the speech.
  static constexpr int64_t kMarginPositions = 25;

  static bool is_layout_of(const Session& encoder);
  // The sessions must outlive it.
  PackedAudio(const Session& encoder, const Session& decoder, int64_t window_positions);

  // Gives the store of a whole window's `mel`.
  Tensor record(const Tensor& mel) const;
  void use_store(const Tensor& store);

  // How many positions to compute for that many of sound.
  int64_t positions_for(int64_t sound) const;
  int64_t row_bytes() const;

  // Makes room in each row for that many positions.
  void reserve(Stream& stream, int64_t positions) const;
  // Returns the encoder's last output.
  Tensor encode(Stream& stream, int64_t row, const Tensor& mel) const;
  // These give `one` its only row, as Runner's functions of these names describe it.
  static void excerpt(Stream& one, Stream& stream, int64_t row, Stream::Positions part, int64_t filled);
  void without_audio(Stream& one) const;

  // The decoder's inputs after its tokens.
  const std::vector<Tensor>& decoder_padding() const { return decoder_padding_; }

 private:
  // Views of a store, in the order of the encoder's outputs.
  std::vector<Tensor> layers_in(const Tensor& store) const;
  int64_t store_bytes() const;
  std::vector<Tensor> run(const Tensor& mel, std::vector<Tensor> into) const;

  const Session* encoder_;
  int64_t window_positions_;
  std::vector<Tensor> encoder_padding_;
  std::vector<Tensor> decoder_padding_;
};

}  // namespace voxport::whisper
