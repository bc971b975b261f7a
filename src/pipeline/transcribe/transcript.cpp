#include "pipeline/transcribe/transcript.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/utf8.h"
#include "text/unicode/characters.h"
#include "text/unicode/sentences.h"

namespace voxport {

// In a conversation on two channels, a shorter pause is already room for the other speaker.
double ending_pause(AudioLabel label) { return label == AudioLabel() ? 2 : 0.7; }

std::vector<Segment> split_segment(const Segment& whole, const std::function<bool(size_t word)>& starts_part) {
  const std::vector<size_t> offsets = word_offsets(whole);
  if (offsets.empty()) return {whole};
  const std::vector<Word>& words = whole.words;
  Segment blank = whole;
  blank.words = std::vector<Word>();
  blank.text = std::string();
  std::vector<Segment> parts;
  size_t first = 0;
  for (size_t end = 1; end <= words.size(); ++end) {
    if (end < words.size() && !starts_part(end)) continue;
    if (end < words.size()) blank.cue_lines.clear();
    const size_t from = first == 0 ? 0 : offsets[first];
    const size_t to = end < words.size() ? offsets[end] : whole.text.size();
    Segment& part = parts.emplace_back(blank);
    part.text = trim(std::string_view(whole.text).substr(from, to - from));
    part.words.assign(words.begin() + static_cast<ptrdiff_t>(first), words.begin() + static_cast<ptrdiff_t>(end));
    part.start = part.words.front().start;
    part.end = part.words.back().end;
    // The first part has the tokens of all.
    if (blank.decoding) blank.decoding->tokens.clear();
    first = end;
  }
  return parts;
}

std::vector<Segment> split_at_sentences(const Segment& whole) {
  const std::vector<size_t> offsets = word_offsets(whole);
  std::set<size_t> sentence_starts;
  for (const std::string_view sentence : split_sentences(whole.text))
    sentence_starts.insert(sentence.data() - whole.text.data());
  const auto starts_part = [&](size_t word) {
    return sentence_starts.contains(offsets[word]) ||
           whole.words[word].start - whole.words[word - 1].end >= ending_pause(whole.label());
  };
  return split_segment(whole, starts_part);
}

void Transcript::add(Segment segment) {
  append_text(text, segment.text);
  segments.push_back(std::move(segment));
}

std::vector<Segment> segments_of(const SpeechClip& clip, Recognition recognition, AudioLabel label) {
  std::vector<Segment> segments;
  for (Phrase& phrase : recognition.phrases) {
    const Segment whole{clip.place(std::move(phrase)),
                        recognition.language,
                        recognition.emotion,
                        recognition.event,
                        label.channel,
                        label.track};
    std::ranges::move(split_at_sentences(whole), std::back_inserter(segments));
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

std::string label_prefix(const Segment& segment) {
  return label_prefix(segment.label()) + (segment.speaker.empty() ? "" : one_line(segment.speaker) + ": ");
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

std::string format_duration(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 3600) return fmt("{}:{:02}", whole / 60, whole % 60);
  return fmt("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }

}  // namespace voxport
