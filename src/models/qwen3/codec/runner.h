// Runs the codec's graphs: codes to samples as they come, and a recording to codes or to a speaker's vector.
#pragma once

#include <span>

#include "models/tasks/graph_source.h"

namespace voxport::qwen3 {

// Where one stream stands. Its tensors are never changed, so a copy is cheap and goes on by itself.
struct DecoderState {
  std::vector<Tensor> latent;
  std::vector<Tensor> wave;
  std::vector<int64_t> open_block;  // The codes that have come since `latent`.
};

// However a stream's frames are divided among the calls, the samples are those of a single pass. Several threads may
// use one decoder, each with its own state.
class CodecDecoder {
 public:
  explicit CodecDecoder(const GraphSource& graphs);

  int64_t sample_rate() const { return sample_rate_; }
  int64_t frame_samples() const { return frame_samples_; }
  int64_t groups() const { return groups_; }

  DecoderState start() const { return start_; }
  // `codes` are whole frames, one after another. Each call reads all the weights, which pays from about eight frames.
  std::vector<float> decode(DecoderState& state, std::span<const int64_t> codes) const;
  // Leaves the state that `decode` would, but makes only the samples of the last few frames, and drops them.
  void skip(DecoderState& state, std::span<const int64_t> codes) const;

 private:
  Tensor as_frames(std::span<const int64_t> codes) const;
  Tensor next_latents(DecoderState& state, const Tensor& frames) const;

  std::unique_ptr<Session> latent_;
  std::unique_ptr<Session> wave_;
  int64_t sample_rate_ = 0;
  int64_t frame_samples_ = 0;
  int64_t groups_ = 0;
  int64_t codebook_size_ = 0;
  int64_t context_frames_ = 0;
  DecoderState start_;
};

// These take audio at the decoder's sample rate, and load their graph for the one call.
// Whole frames of codes, one after another.
std::vector<int64_t> encode_audio(const GraphSource& graphs, std::span<const float> audio);
std::vector<float> embed_speaker(const GraphSource& graphs, std::span<const float> audio);

}  // namespace voxport::qwen3
