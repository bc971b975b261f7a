// Whisper's graphs, in whichever layout, behind the few things that decoding does with them.
#pragma once

#include <optional>

#include "engine/stream.h"
#include "models/tasks/graph_source.h"
#include "models/whisper/alignment.h"
#include "models/whisper/step.h"

namespace voxport::whisper {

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
  Tensor listen(Stream& stream, int64_t row, std::span<const float> window) const;
  // A stream of one row that hears only a part of that row's window, which is repeated in place of the rest of its
  // first `filled` positions. The padding stays, as the decoder expects it.
  Stream excerpt(const Stream& stream, int64_t row, Stream::Positions part, int64_t filled) const;
  // A stream of one row that hears nothing at all, not even silence.
  Stream deaf() const;
  // Feeds each row its tokens, of which all have equally many.
  std::vector<Step> step(Stream& stream, const std::vector<std::vector<int64_t>>& tokens) const;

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
