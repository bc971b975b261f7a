#include "pipeline/transcribe/transcript.h"

#include <algorithm>
#include <cmath>

#include "base/utf8.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

// In seconds. In a conversation a shorter pause is already room for the other speaker.
constexpr double kSegmentEndingPause = 2;
constexpr double kTurnEndingPause = 0.7;

void add_split(const Segment& whole, double pause, std::vector<Segment>& segments) {
  const std::vector<size_t> offsets = word_offsets(whole);
  if (offsets.empty()) return segments.push_back(whole);
  const std::vector<Word>& words = whole.words;
  size_t first = 0;
  for (size_t end = 1; end <= words.size(); ++end) {
    if (end < words.size() && words[end].start - words[end - 1].end < pause) continue;
    const size_t from = first == 0 ? 0 : offsets[first];
    const size_t to = end < words.size() ? offsets[end] : whole.text.size();
    Segment& part = segments.emplace_back(whole);
    part.text = trim(std::string_view(whole.text).substr(from, to - from));
    part.words.assign(words.begin() + static_cast<ptrdiff_t>(first), words.begin() + static_cast<ptrdiff_t>(end));
    part.start = part.words.front().start;
    part.end = part.words.back().end;
    first = end;
  }
}

}  // namespace

void Transcript::add(Segment segment) {
  append_text(text, segment.text);
  segments.push_back(std::move(segment));
}

std::vector<Segment> segments_of(const SpeechClip& clip, Recognition recognition, AudioLabel label) {
  std::vector<Segment> segments;
  for (Phrase& phrase : recognition.phrases) {
    add_split({clip.place(std::move(phrase)), recognition.language, recognition.emotion, recognition.event,
               label.channel, label.track},
              label == AudioLabel() ? kSegmentEndingPause : kTurnEndingPause, segments);
  }
  return segments;
}

Warning missed_speech(const SpeechClip& clip, TimeSpan span) {
  const auto [start, end] = clip.place(span);
  return {start, end, fmt("the speech from {:.1f} s to {:.1f} s gave no words", start, end)};
}

void keep_to_script(Segment& segment, std::optional<ChineseScript>& script) {
  const bool chinese = segment.language == "zh" || segment.language == "yue";
  if (!script && chinese) script = script_of_text(segment.text);
  // Japanese shares characters with Chinese, and has forms of its own.
  if (!script || (!chinese && !segment.language.empty())) return;
  const std::vector<size_t> offsets = word_offsets(segment);
  const std::string before = std::exchange(segment.text, in_script(segment.text, *script));
  // A character's neighbours may decide its form, so the words are taken from the whole.
  const std::u32string after = to_code_points(segment.text);
  const bool in_place = !offsets.empty() && after.size() == to_code_points(before).size();
  for (size_t i = 0; i < segment.words.size(); ++i) {
    std::string& word = segment.words[i].text;
    word = in_place
               ? to_utf8(after.substr(to_code_points(before.substr(0, offsets[i])).size(), to_code_points(word).size()))
               : in_script(word, *script);
  }
}

std::string label_prefix(AudioLabel label) {
  if (label.track > 0 && label.channel > 0) return fmt("[{}.{}] ", label.track, label.channel);
  return label == AudioLabel() ? "" : fmt("[{}] ", std::max(label.track, label.channel));
}

std::vector<size_t> word_offsets(const Phrase& phrase) {
  std::vector<size_t> offsets;
  size_t reached = 0;
  for (const Word& word : phrase.words) {
    const size_t offset = phrase.text.find(word.text, reached);
    if (offset == std::string::npos || word.text.empty()) return {};
    offsets.push_back(offset);
    reached = offset + word.text.size();
  }
  return offsets;
}

bool needs_space(std::string_view before, std::string_view after) {
  if (before.empty() || after.empty()) return false;
  return !takes_no_space(last_code_point(before)) || !takes_no_space(first_code_point(after));
}

void append_text(std::string& text, std::string_view more) {
  if (needs_space(text, more)) text += ' ';
  text += more;
}

std::string one_line(std::string_view text) {
  std::string line = repair_utf8(text);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return line;
}

int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }

}  // namespace voxport
