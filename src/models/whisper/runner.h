// Whisper's graphs, in whichever layout, behind the few things that decoding does with them.
#pragma once

#include <optional>

#include "engine/stream.h"
#include "models/tasks/graph_source.h"
#include "models/whisper/alignment.h"

namespace voxport::whisper {

// What a run of the decoder gives for one row.
struct DecoderOutput {
  Tensor logits;   // [vocabulary]
  Tensor queries;  // [alignment heads, head size], or none.
};

class Runner {
 public:
  explicit Runner(const GraphSource& graphs);

  const Metadata& metadata() const { return metadata_; }
  int64_t window_samples() const { return window_samples_; }
  // How many rows to decode together.
  int batch_size() const;

  // Null if the graphs give no queries and keys to align.
  const Aligner* aligner() const { return aligner_ ? &*aligner_ : nullptr; }

  Stream start(int64_t rows) const;
  // Encodes a window, padded with silence, for that row. Returns the alignment heads' keys [positions, heads, size], or
  // none.
  Tensor encode(Stream& stream, int64_t row, std::span<const float> window) const;
  // A stream of one row that attends to only a part of that row's window, which is repeated in place of the rest of its
  // first `filled` positions. The padding stays, as the decoder expects it.
  Stream excerpt(const Stream& stream, int64_t row, Stream::Positions part, int64_t filled) const;
  // A stream of one row whose cross-attention keys and values are all zero.
  Stream start_without_audio() const;
  // Feeds each row its tokens, of which all have equally many.
  std::vector<DecoderOutput> step(Stream& stream, const std::vector<std::vector<int64_t>>& tokens) const;

 private:
  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> decoder_;
  Metadata metadata_;
  int64_t window_samples_;
  std::unique_ptr<Session> front_end_;
  std::vector<State> declared_states_;
  std::optional<Aligner> aligner_;
};

}  // namespace voxport::whisper
