// Whisper's graphs, in whichever layout, behind the two things that decoding does with them.
#pragma once

#include "base/monitor.h"
#include "engine/stream.h"
#include "models/graph_source.h"

namespace voxport::whisper {

class Runner {
 public:
  explicit Runner(const GraphSource& graphs);

  const Metadata& metadata() const { return metadata_; }
  int64_t window_samples() const { return window_samples_; }
  // How many windows to decode together.
  int batch_size() const;

  // Encodes each window, padded with silence, and gives a stream with one row for each.
  Stream listen(const std::vector<std::span<const float>>& windows, const Monitor& monitor) const;
  // Feeds each row its tokens, of which all have equally many. Returns each row's logits for the next.
  static std::vector<Tensor> next_logits(Stream& stream, const std::vector<std::vector<int64_t>>& tokens);

 private:
  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> decoder_;
  Metadata metadata_;
  int64_t window_samples_;
  std::unique_ptr<Session> front_end_;
  std::vector<State> declared_states_;
};

}  // namespace voxport::whisper
