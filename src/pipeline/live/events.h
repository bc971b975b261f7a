// What a live session reports.
#pragma once

#include <string_view>

#include "pipeline/transcribe/transcript.h"

namespace voxport {

// The first two kinds come as soon as the samples show them, so they may pass the words of an earlier utterance.
struct LiveEvent {
  enum class Kind : uint8_t { speech_started, speech_stopped, words, utterance, warning };

  Kind kind = Kind::words;
  int64_t utterance = 0;  // From 1.
  // The times count from the session's first sample. `words` has the newly committed ones, if any, and its text starts
  // with the space before them. `utterance` has all, which may be none. A `warning` has its message as the text.
  Segment segment;
  // For `words`: what seems to follow them, in place of the last such text. It too starts with its space.
  std::string tentative;
};

std::string_view name_of(LiveEvent::Kind kind);

// One line.
std::string to_json(const LiveEvent& event);

}  // namespace voxport
