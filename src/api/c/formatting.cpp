// Writing a transcript that the caller may have made, and which is therefore checked like a file.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/options.h"
#include "base/files/text_file.h"
#include "pipeline/transcribe/transcript_format.h"

using namespace voxport;
using namespace voxport::c;

namespace {

double seconds(double time) {
  // Thirty years. Milliseconds times a line's width then fit 64 bits with room to spare.
  constexpr double kLatest = 1e9;
  if (!(time >= 0 && time <= kLatest)) fail_usage("a time in the transcript is {}; expected seconds, 0 or more", time);
  return time;
}

std::string words(const char* text) { return repair_utf8(text_of(text)); }

template <class Struct>
Struct element(const Struct* const* list, size_t index, std::string_view name) {
  if (list == nullptr || list[index] == nullptr) fail_usage("{} {} of the transcript is null", name, index);
  return read_struct(list[index], name);
}

Segment segment_of(const voxport_segment& given) {
  Segment segment{{.start = seconds(given.start), .end = seconds(given.end), .text = words(given.text)},
                  words(given.language),
                  words(given.emotion),
                  words(given.event),
                  within(given.channel, 0, kMostChannels, "a segment's channel")};
  segment.track = within(given.track, 0, kMostTracks, "a segment's track");
  segment.speaker = words(given.speaker);
  for (size_t index = 0; index < given.word_count; ++index) {
    const voxport_word word = element(given.words, index, "voxport_word");
    if (!(word.confidence >= 0 && word.confidence <= 1.001)) {
      fail_usage("a word's confidence is {}; it must be from 0 to 1", word.confidence);
    }
    segment.words.push_back(
        {words(word.text), seconds(word.start), seconds(word.end), word.confidence, word.estimated != 0});
  }
  return segment;
}

Transcript transcript_of(const voxport_transcript& given) {
  Transcript transcript{text_of(given.name), words(given.text), words(given.language), seconds(given.duration)};
  for (size_t index = 0; index < given.segment_count; ++index) {
    transcript.segments.push_back(segment_of(element(given.segments, index, "voxport_segment")));
  }
  for (size_t index = 0; index < given.warning_count; ++index) {
    const voxport_warning warning = element(given.warnings, index, "voxport_warning");
    transcript.warnings.push_back({seconds(warning.start), seconds(warning.end), words(warning.message)});
  }
  std::vector<Turn> turns;
  for (size_t index = 0; index < given.turn_count; ++index) {
    const voxport_turn turn = element(given.turns, index, "voxport_turn");
    turns.push_back({seconds(turn.start),
                     seconds(turn.end),
                     words(turn.speaker),
                     {within(turn.track, 0, kMostTracks, "a turn's track"),
                      within(turn.channel, 0, kMostChannels, "a turn's channel")}});
  }
  if (!turns.empty()) transcript.turns = std::move(turns);
  return transcript;
}

}  // namespace

voxport_status voxport_format_transcript(const voxport_transcript* transcript, const char* format,
                                         const voxport_subtitle_options* options, char** text) {
  return run_for_text(nullptr, text, [&](ApiCall&) {
    required(text, "text");
    return render(transcript_of(read_struct(required(transcript, "transcript"), "voxport_transcript")),
                  parse_transcript_format(required(format, "format")), options_of(options));
  });
}
