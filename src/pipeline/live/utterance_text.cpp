#include "pipeline/live/utterance_text.h"

#include <algorithm>

#include "base/utf8.h"

namespace voxport {

Segment UtteranceText::continuation(LiveWords words, const Recognition& tags) {
  Segment segment{{.start = whole_.end, .end = whole_.end}, tags.language, tags.emotion, tags.event};
  if (words.empty()) return segment;
  words[0].follows_space = words[0].follows_space && needs_space(whole_.text, words[0].text);
  for (LiveWord& word : words) {
    word.text = repair_utf8(word.text);
    // Each hypothesis has times of its own.
    word.start = std::max(word.start, segment.end);
    word.end = segment.end = std::max(word.start, word.end);
    segment.words.push_back(static_cast<const Word&>(word));
  }
  segment.start = words[0].start;
  segment.text = text_of(words);
  keep_to_script(segment, script_);
  return segment;
}

void UtteranceText::add(int64_t utterance, const LiveWords& committed, const LiveWords& tentative,
                        const Recognition& tags) {
  Segment more = continuation(committed, tags);
  if (!more.words.empty()) seconds_by_language_[more.language] += more.end - more.start;
  if (whole_.words.empty() && !more.words.empty()) {
    whole_ = more;
  } else {
    whole_.text += more.text;
    whole_.words.insert(whole_.words.end(), more.words.begin(), more.words.end());
    whole_.end = more.end;
  }
  // What may still change must not choose the script.
  const std::optional<ChineseScript> script = script_;
  const std::string before = std::exchange(tentative_, continuation(tentative, tags).text);
  script_ = script;
  if (!more.words.empty() || tentative_ != before)
    events_->push_back({LiveEvent::Kind::words, utterance, std::move(more), tentative_});
}

void UtteranceText::finish(int64_t utterance, double end) {
  if (whole_.words.empty()) whole_.start = whole_.end = end;
  events_->push_back({LiveEvent::Kind::utterance, utterance, whole_});
  discard();
}

std::string UtteranceText::usual_language() const {
  const auto most = std::ranges::max_element(seconds_by_language_, {}, [](const auto& entry) { return entry.second; });
  return most == seconds_by_language_.end() ? "" : most->first;
}

void UtteranceText::discard() {
  whole_ = {{.end = whole_.end}};
  tentative_.clear();
}

}  // namespace voxport
