// Clips that wait for a recognizer, from any number of recordings, and the choice of which go together.
#pragma once

#include <deque>
#include <vector>

#include "pipeline/speech_clip.h"

namespace voxport {

struct QueuedClip {
  size_t recording;
  SpeechClip clip;
};

class BatchQueue {
 public:
  explicit BatchQueue(const RecognizerLimits& limits) : limits_(limits) {}

  void push(QueuedClip clip) { clips_.push_back(std::move(clip)); }
  void drop(size_t recording);

  bool empty() const { return clips_.empty(); }
  // Whether waiting for more clips would no longer make a better batch. Taking batches while it is bounds the memory.
  bool full() const;
  double seconds() const;

  // Within the recognizer's limits, in the order of arrival, and always with the oldest clip, so that none starves.
  // Its companions are the next ones for a fixed window, and otherwise those nearest to it in length.
  std::vector<QueuedClip> take_batch();

 private:
  std::vector<size_t> choose_batch() const;

  RecognizerLimits limits_;
  std::deque<QueuedClip> clips_;
};

}  // namespace voxport
