#include "pipeline/transcribe/sentence_joiner.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/utf8.h"
#include "text/unicode/characters.h"
#include "text/unicode/punctuation.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// Anything longer is more likely text that lacks its punctuation.
constexpr double kLongestSentenceSeconds = 30;

// "Mr." does not end one.
bool is_finished(const Segment& segment) {
  if (!ends_sentence(segment.text)) return false;
  const std::string followed = segment.text + " The";
  return split_sentences(followed).back() == "The";
}

// With punctuation, or with both capitals and small letters.
bool looks_written(std::string_view text) {
  const auto characters = to_code_points(text);
  const auto has = [&](bool (*test)(char32_t)) { return std::ranges::any_of(characters, test); };
  return has(is_sentence_mark) || has(is_clause_mark) ||
         (has([](char32_t c) { return to_lower(c) != c; }) && has([](char32_t c) { return to_upper(c) != c; }));
}

bool goes_on_in(const Segment& first, const Segment& next) {
  const auto kind = [](const Segment& s) { return std::tie(s.speaker, s.language, s.emotion, s.event); };
  return !is_finished(first) && kind(first) == kind(next) && first.words.empty() == next.words.empty() &&
         next.start - first.end < ending_pause(first.label()) && next.end - first.start <= kLongestSentenceSeconds;
}

void append_segment(Segment& first, Segment next) {
  append_text(first.text, next.text);
  std::ranges::move(next.words, std::back_inserter(first.words));
  first.end = std::max(first.end, next.end);
  if (first.decoding && next.decoding)
    std::ranges::copy(next.decoding->tokens, std::back_inserter(first.decoding->tokens));
}

}  // namespace

// Only the end of a sentence gathers its parts, so the segments of a model without punctuation stay as they are.
void SentenceJoiner::add(Segment segment) {
  writes_sentences_ = writes_sentences_ || looks_written(segment.text);
  if (!writes_sentences_) return ready_.push_back(std::move(segment));
  auto last = held_.insert(held_.end(), std::move(segment));
  if (!ends_sentence(last->text)) return;
  while (true) {
    const auto before = std::ranges::find(std::reverse_iterator(last), held_.rend(), last->label(), &Segment::label);
    if (before == held_.rend() || !goes_on_in(*before, *last)) return;
    const ptrdiff_t place = held_.rend() - before - 1;
    append_segment(*before, std::move(*last));
    held_.erase(last);
    last = held_.begin() + place;
  }
}

std::vector<Segment> SentenceJoiner::take(double settled) {
  const auto may_go_on = [&](const Segment& first) {
    double end = first.end;
    for (const Segment& next : held_) {
      if (settled > first.start + kLongestSentenceSeconds) return false;
      if (next.label() != first.label()) continue;
      if (is_finished(next) || next.start - end >= ending_pause(first.label())) return false;
      end = next.end;
    }
    return settled < end + ending_pause(first.label());
  };
  std::vector<Segment> taken = std::exchange(ready_, {});
  for (; !held_.empty() && !may_go_on(held_.front()); held_.pop_front()) taken.push_back(std::move(held_.front()));
  return taken;
}

}  // namespace voxport
