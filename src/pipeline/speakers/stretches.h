// The speech of a window, cut into stretches that each hold one voice.
#pragma once

#include "models/tasks/speaker_embedder.h"
#include "models/tasks/speaker_segmenter.h"
#include "pipeline/clustering/vectors.h"

namespace voxport {

// What one of a window's speakers says, or a part of it where the voice changes.
struct Stretch {
  int local_speaker = 0;
  // In the segmenter's frames of the window.
  int64_t first = 0;
  int64_t end = 0;
  bool is_whole = true;
  Embedding voice;
  double seconds = 0;  // Behind the embedding, if nobody else speaks then.
  double overlapped_seconds = 0;
};

struct SegmentedWindow {
  int64_t first_frame = 0;        // Of the segmenter's, on the recording's clock.
  std::vector<uint8_t> speaking;  // For each frame, a bit for each of the window's speakers.
  std::vector<Stretch> stretches;
};

// The cosine that two voices would have if each had been heard for very long.
double voice_similarity(std::span<const float> first, double first_seconds, std::span<const float> second,
                        double second_seconds);

// The segmenter often takes two people for one where the second follows at once, and the embeddings on both sides of
// such a change show it. `frames` are the embedder's, from the window's start.
std::vector<Stretch> find_stretches(std::span<const uint8_t> speaking, const SegmentationWindow& window,
                                    const Tensor& frames, const SpeakerEmbedder& embedder);

}  // namespace voxport
