#include "api/c/results.h"

#include <map>
#include <mutex>

#include "base/files/text_file.h"

namespace voxport::c {
namespace {

struct Outstanding {
  std::mutex mutex;
  std::map<const void*, Results> by_root;
};

// Never destroyed: the host's static objects may hold results.
Outstanding& outstanding() {
  static auto* const all = new Outstanding;
  return *all;
}

// A model's tokens can spell any bytes.
std::string c_text(std::string_view text) {
  return replace_all(repair_utf8(text), std::string_view("\0", 1), "\uFFFD");
}

}  // namespace

char** Results::list(const std::vector<std::string>& values) {
  std::vector<char*> texts;
  texts.reserve(values.size() + 1);
  for (const std::string& value : values) texts.push_back(text(c_text(value)));
  texts.push_back(nullptr);
  return keep(std::move(texts))->data();
}

voxport_segment* Results::segment(const Segment& value) {
  std::vector<const voxport_word*> words;
  words.reserve(value.words.size() + 1);
  for (const Word& word : value.words) {
    words.push_back(keep(voxport_word{sizeof(voxport_word), text(c_text(word.text)), word.start, word.end,
                                      word.confidence, word.estimated ? 1 : 0}));
  }
  words.push_back(nullptr);
  return keep(voxport_segment{.size = sizeof(voxport_segment),
                              .text = text(c_text(value.text)),
                              .start = value.start,
                              .end = value.end,
                              .words = keep(std::move(words))->data(),
                              .word_count = value.words.size(),
                              .language = text(value.language),
                              .emotion = text(value.emotion),
                              .event = text(value.event),
                              .channel = value.channel,
                              .track = value.track,
                              .speaker = text(c_text(value.speaker))});
}

voxport_transcript* Results::transcript(const Transcript& value) {
  std::vector<const voxport_segment*> segments;
  segments.reserve(value.segments.size() + 1);
  for (const Segment& each : value.segments) segments.push_back(segment(each));
  segments.push_back(nullptr);
  std::vector<const voxport_warning*> warnings;
  warnings.reserve(value.warnings.size() + 1);
  for (const auto& [start, end, message] : value.warnings) {
    warnings.push_back(keep(voxport_warning{sizeof(voxport_warning), text(c_text(message)), start, end}));
  }
  warnings.push_back(nullptr);
  std::vector<const voxport_turn*> turns;
  for (const auto& [start, end, speaker, label] : value.turns.value_or(std::vector<Turn>()))
    turns.push_back(
        keep(voxport_turn{sizeof(voxport_turn), text(c_text(speaker)), start, end, label.channel, label.track}));
  const size_t turn_count = turns.size();
  turns.push_back(nullptr);
  return keep(voxport_transcript{.size = sizeof(voxport_transcript),
                                 .name = text(value.file),
                                 .text = text(c_text(value.text)),
                                 .language = text(value.language),
                                 .duration = value.duration,
                                 .segments = keep(std::move(segments))->data(),
                                 .segment_count = value.segments.size(),
                                 .warnings = keep(std::move(warnings))->data(),
                                 .warning_count = value.warnings.size(),
                                 .turns = keep(std::move(turns))->data(),
                                 .turn_count = turn_count});
}

voxport_live_event** Results::events(const std::vector<LiveEvent>& values) {
  std::vector<voxport_live_event*> all;
  all.reserve(values.size() + 1);
  for (const LiveEvent& value : values) {
    all.push_back(keep(voxport_live_event{.size = sizeof(voxport_live_event),
                                          .type = text(std::string(name_of(value.kind))),
                                          .utterance = value.utterance,
                                          .segment = segment(value.segment),
                                          .tentative = text(c_text(value.tentative))}));
  }
  all.push_back(nullptr);
  return keep(std::move(all))->data();
}

voxport_speech* Results::speech(std::string bytes, const SpeakReport& report) {
  const size_t count = bytes.size();
  return keep(voxport_speech{.size = sizeof(voxport_speech),
                             .bytes = text(std::move(bytes)),
                             .byte_count = count,
                             .warnings = list(report.warnings()),
                             .skipped = report.skipped ? 1 : 0});
}

void Results::keep_until_freed(const void* root) {
  const std::scoped_lock lock(outstanding().mutex);
  outstanding().by_root[root].kept_.swap(kept_);
}

void hand_over_text(std::string text, char** result) {
  if (result == nullptr) return;
  Results results;
  *result = results.hand_over(results.text(std::move(text)));
}

}  // namespace voxport::c

void voxport_free(void* result) {
  const std::scoped_lock lock(voxport::c::outstanding().mutex);
  voxport::c::outstanding().by_root.erase(result);
}
