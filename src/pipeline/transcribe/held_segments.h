// The segments of a recording on their way out. They wait for what they lack: their speakers, whether their track is
// to be named, and the rest of their sentence.
#pragma once

#include "pipeline/transcribe/sentence_joiner.h"

namespace voxport {

class HeldSegments {
 public:
  // Tracks are labelled only if several hold speech, so the first to speak is held until another does or all end.
  void wait_for_second_track() { has_several_tracks_ = false; }
  // Speakers are known only at a recording's end.
  void wait_for_speakers() { awaits_speakers_ = true; }
  void set_speakers(std::vector<Turn> exclusive, std::string fallback);
  // Words that are waited for go out at once.
  void hurry() { hurries_ = true; }

  // Takes the next segments, in order, and gives those that are ready. None that is still to come starts before
  // `settled`, which is infinite at the end: then all are ready, with whatever they have.
  std::vector<Segment> pass(std::vector<Segment> segments, double settled);

 private:
  std::vector<Segment> held_;
  SentenceJoiner sentences_;
  std::optional<std::vector<Turn>> turns_;
  std::string fallback_;
  bool awaits_speakers_ = false;
  bool has_several_tracks_ = true;
  bool hurries_ = false;
};

}  // namespace voxport
