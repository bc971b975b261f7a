// Clips that wait for a recognizer, from any number of callers and recordings, and the choice of which go together.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "pipeline/audio/speech_clip.h"

namespace voxport {

// What the clips of one recording, or of one of its channels, share. Its functions are called on any thread.
struct Track {
  const void* caller = nullptr;  // Callers take turns, however many tracks each has.
  RecordingContext context;
  std::function<bool()> wanted;
  std::function<void(const SpeechClip&, ClipResult)> recognized;
  std::function<void(std::string)> failed;
  bool is_live = false;

  // The scheduler's: a clip that detects the language for the later ones has to finish before they start.
  enum class Stage : uint8_t { fresh, detecting_language, open };
  Stage stage = Stage::fresh;
  int clips_without_language = 0;
};

struct QueuedClip {
  bool can_start() const { return detects_language || track->stage == Track::Stage::open; }

  std::shared_ptr<Track> track;
  SpeechClip clip;
  bool detects_language = false;
};

class BatchQueue {
 public:
  explicit BatchQueue(const RecognizerLimits& limits, int workers = 1) : limits_(limits), workers_(workers) {}

  void push(QueuedClip clip) { clips_.push_back(std::move(clip)); }
  void drop_unwanted();
  // Puts the caller's clips behind all the others.
  void end_turn(const void* caller);

  // After the clip that was to detect the track's language. If it found none, as in babble, the next few try in turn.
  void end_language_detection(Track& track);

  // While a copy of it is held, other clips than live ones run one at a time, so that no live one waits long.
  std::shared_ptr<const void> reserve_for_live() const { return live_; }

  size_t size() const { return clips_.size(); }
  bool can_start() const;
  // False once more clips would make no better batches, which bounds the memory. Every caller has room for one.
  bool has_room(const void* caller) const;

  // Within the recognizer's limits and always with the first clip, whose caller's turn it ends. Its companions are
  // each caller's next for a fixed window, and otherwise those nearest to it in length. Takes no more than its share
  // of what could go to `idle_workers`.
  std::vector<QueuedClip> take_batch(int idle_workers = 1);

 private:
  std::vector<size_t> candidates() const;
  std::vector<size_t> choose_batch(int idle_workers) const;

  RecognizerLimits limits_;
  int workers_;
  std::vector<QueuedClip> clips_;
  std::shared_ptr<const void> live_ = std::make_shared<char>();
};

}  // namespace voxport
