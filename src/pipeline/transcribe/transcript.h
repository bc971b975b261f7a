// What was said in one recording.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "audio/source.h"
#include "pipeline/audio/speech_clip.h"
#include "pipeline/speakers/turns.h"
#include "text/unicode/chinese.h"

namespace voxport {

// A phrase whose times, its words' too, are seconds on the recording's own clock.
struct Segment : Phrase {
  AudioLabel label() const { return {track, channel}; }

  // Empty where the model does not say.
  std::string language;
  std::string emotion;
  std::string event;
  int channel = 0;  // From 1, if the channels were kept apart.
  int track = 0;    // From 1, if several tracks are on the timeline.
  std::string speaker;
  std::vector<std::string> cue_lines;  // If it was a cue of the subtitles that were aligned, which it then stays.
  bool starts_cue = false;             // It shares none with the segment before it.
};

struct Transcript {
  void add(Segment segment);

  std::string file;
  std::string text;
  std::string language;  // The one spoken longest; empty where the model does not say.
  double duration = 0;
  std::vector<Segment> segments;           // By their starts.
  std::vector<Warning> warnings;           // The same.
  std::optional<std::vector<Turn>> turns;  // The same, if the speakers were asked for.
  bool is_only_turns = false;              // No words were asked for.
};

// In seconds: a pause that ends a segment with this label.
double ending_pause(AudioLabel label);
// Cut before each word for whose index `starts_part` is true. Whole, if its words are not known.
std::vector<Segment> split_segment(const Segment& whole, const std::function<bool(size_t word)>& starts_part);

// Between its sentences, and at its long pauses.
std::vector<Segment> split_at_sentences(const Segment& whole);

// A clip's result on the recording's clock, split in that way.
std::vector<Segment> segments_of(const SpeechClip& clip, Recognition recognition, AudioLabel label);
// For speech in that part of the clip which gave no words.
Warning missed_speech(const SpeechClip& clip, TimeSpan span);
// Rewrites the text and the words. If `script` is not set, the first Chinese segment that shows a script sets it.
void keep_to_script(Segment& segment, std::optional<ChineseScript>& script);

// As in "[2] " for a track or a channel, and "[2.1] " for both; empty for neither.
std::string label_prefix(AudioLabel label);
// The same, and then as in "Ann: " if it has a speaker.
std::string label_prefix(const Segment& segment);

// Where each word starts in the phrase's text; empty unless all are there, in order.
std::vector<size_t> word_offsets(const Phrase& phrase);

// False where both sides of the seam are in scripts that use no spaces, or one is empty.
bool needs_space(std::string_view before, std::string_view after);
void append_text(std::string& text, std::string_view more);
// Valid UTF-8. A line break would end a cue or a row, a tab a field, and an escape would control the terminal.
std::string one_line(std::string_view text);

// As in "1:05" and "2:01:05".
std::string format_duration(double seconds);
int64_t milliseconds(double seconds);
inline double rounded(double number) { return static_cast<double>(milliseconds(number)) / 1000; }

}  // namespace voxport
