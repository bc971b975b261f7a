// The diarization error rate, strictly: with no collar around the turns, and with overlapping speech scored.
#pragma once

#include "pipeline/speakers/turns.h"

namespace voxport {

// In seconds, of which two speakers at once fill two.
struct SpeakerErrors {
  double speech = 0;  // In the reference.
  double missed = 0;
  double false_alarm = 0;
  double confusion = 0;

  double share(double seconds) const { return speech > 0 ? seconds / speech : (seconds > 0 ? 1 : 0); }
  double rate() const { return share(missed + false_alarm + confusion); }
  SpeakerErrors& operator+=(const SpeakerErrors& more);
};

// Under the pairing of speakers that gives the fewest.
SpeakerErrors speaker_errors(std::span<const Turn> reference, std::span<const Turn> found);

// In the order in which they first speak.
std::vector<std::string> speakers_of(std::span<const Turn> turns);

}  // namespace voxport
