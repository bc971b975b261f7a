// The committed words of a session's present utterance, and the events that report them.
#pragma once

#include <map>

#include "pipeline/live/committer.h"
#include "pipeline/live/events.h"

namespace voxport {

class UtteranceText {
 public:
  // It appends to `events`, which must outlive it. `language` is the tag that was asked for, if any.
  UtteranceText(std::string_view language, std::vector<LiveEvent>& events)
      : script_(script_of_tag(language)), events_(&events) {}

  // `tags` has the language of the words, and any emotion and event.
  void add(int64_t utterance, const LiveWords& committed, const LiveWords& tentative, const Recognition& tags);
  // `end` stands for the times of one that has no words.
  void finish(int64_t utterance, double end);
  void discard();

  // The one in which the session has had the most seconds of words; empty at first.
  std::string usual_language() const;

 private:
  // Those words after the text so far.
  Segment continuation(LiveWords words, const Recognition& tags);

  std::optional<ChineseScript> script_;
  std::vector<LiveEvent>* events_;
  Segment whole_;
  std::string tentative_;
  std::map<std::string, double> seconds_by_language_;
};

}  // namespace voxport
