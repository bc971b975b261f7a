// The text of several utterances as one, for a client that does not take each apart.
#pragma once

#include "pipeline/live/events.h"

namespace voxport {

class JoinedText {
 public:
  // Of a `words` event. Returns what it adds.
  std::string add(const LiveEvent& event) {
    std::string more = continuation(event, event.segment.text);
    if (!more.empty()) utterance_ = event.utterance;
    text_ += more;
    return more;
  }

  // An utterance's first words have no space before them.
  std::string continuation(const LiveEvent& event, const std::string& words) const {
    return event.utterance != utterance_ && needs_space(text_, words) ? " " + words : words;
  }

  // The utterances that follow are another session's, whose numbers start again.
  void renumber() { utterance_ = 0; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  int64_t utterance_ = 0;
};

}  // namespace voxport
