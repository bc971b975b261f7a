#include "pipeline/align/aligner.h"

#include <algorithm>
#include <utility>

#include "pipeline/align/spelled_words.h"
#include "pipeline/transcribe/attribution.h"
#include "text/unicode/breaks.h"
#include "text/unicode/punctuation.h"

namespace voxport {
namespace {

// A passage of fewer letters, which is about three words, is a slip and not worth a warning.
constexpr double kLeastPassageLetters = 10;
constexpr double kSecondsOfLetter = 0.07;
constexpr double kBreakingPause = 0.3;
// Of the shorter of the two.
constexpr double kLeastMatchedShare = 0.2;

// The tokens from `first` up to `end`.
struct TokenRange {
  size_t first;
  size_t end;
};

struct TokenTime {
  TimeSpan span;
  double confidence = 0;
  enum class Source : uint8_t { heard, estimated, unsaid } source = Source::unsaid;
};

class Aligner {
 public:
  Aligner(std::span<const GivenPassage> text, const Transcript& heard) : text_(text), transcript_(heard) {
    Spellings spellings;
    for (const GivenPassage& passage : text) {
      bool after_break = true;
      for (const std::string_view word : split_words(passage.text)) {
        written_.add(word, std::exchange(after_break, ends_sentence(word)), spellings);
        written_words_.push_back(word);
      }
      passage_ends_.push_back(written_words_.size());
    }
    for (const Segment& segment : heard.segments) {
      for (const Word& word : segment.words) heard_words_.push_back(&word);
    }
    std::ranges::stable_sort(heard_words_, {}, &Word::start);
    for (const Word* before = nullptr; const Word* word : heard_words_) {
      heard_.add(word->text,
                 before == nullptr || ends_sentence(before->text) || word->start - before->end >= kBreakingPause,
                 spellings);
      before = word;
    }
    times_.resize(written_.tokens.size());
  }

  Transcript run(const Monitor& monitor) {
    require(!heard_.tokens.empty(), "no speech was heard in it");
    const std::vector<MatchedRun> runs = match_tokens(written_.tokens, heard_.tokens, monitor);
    require_likeness(runs);
    TokenRange written{};
    TokenRange heard{};
    for (const MatchedRun& run : runs) {
      written = {written.end, written.end + run.written};
      heard = {heard.end, heard.end + run.heard};
      run.kind == MatchedRun::Kind::apart ? time_apart(written, heard) : time_together(written, heard, run.kind);
    }
    Transcript result{.file = transcript_.file, .language = transcript_.language, .duration = transcript_.duration};
    result.warnings = std::move(warnings_);
    for (size_t passage = 0; passage < text_.size(); ++passage) add_passage(passage, result);
    return result;
  }

 private:
  using Source = TokenTime::Source;

  void require_likeness(std::span<const MatchedRun> runs) const {
    size_t same = 0;
    for (const MatchedRun& run : runs) same += run.kind == MatchedRun::Kind::same ? run.written : 0;
    const size_t shorter = std::min(written_.tokens.size(), heard_.tokens.size());
    require(
        same > 0 && static_cast<double>(same) >= kLeastMatchedShare * static_cast<double>(shorter),
        "the text is not what the model hears, which starts \"{}\"; check that the two belong together, and that the "
        "model writes the text's language and script (`model` names another)",
        quotation(heard_, {0, heard_.tokens.size()}));
  }

  // Its first and last words.
  std::string quotation(const SpelledWords& side, TokenRange tokens) const {
    constexpr size_t kShown = 8;
    const size_t first = side.word_of(tokens.first);
    const size_t end = side.word_of(tokens.end - 1) + 1;
    std::string text;
    for (size_t word = first; word < end; ++word) {
      if (word == first + kShown && word + kShown < end) {
        text += " ...";
        word = end - kShown;
      }
      append_text(text, &side == &heard_ ? heard_words_[word]->text : written_words_[word]);
    }
    return one_line(text);
  }

  // A word's time is shared among its tokens by their letters.
  TimeSpan heard_span(size_t token) const {
    const size_t index = heard_.word_of(token);
    const Word& word = *heard_words_[index];
    const size_t first = heard_.first_tokens[index];
    const double pace = (word.end - word.start) / heard_.letters(first, heard_.first_tokens[index + 1]);
    return {word.start + (pace * heard_.letters(first, token)), word.start + (pace * heard_.letters(first, token + 1))};
  }

  TimeSpan heard_span(TokenRange tokens) const {
    return {heard_span(tokens.first).start, heard_span(tokens.end - 1).end};
  }

  TimeSpan pause_before(size_t token) const {
    const double start = token == 0 ? 0 : heard_span(token - 1).end;
    return {start, std::max(start, token == heard_.tokens.size() ? transcript_.duration : heard_span(token).start)};
  }

  void spread(TokenRange written, TimeSpan span, Source source) {
    const double pace = span.length() / written_.letters(written.first, written.end);
    const auto time = [&](size_t token) { return span.start + (pace * written_.letters(written.first, token)); };
    for (size_t token = written.first; token < written.end; ++token)
      times_[token] = {{time(token), time(token + 1)}, 0, source};
  }

  // Words that were not heard go into the pause where they belong, next to the rest of their sentence.
  void put_in_pause(TokenRange written, TimeSpan pause, Source source) {
    const double length = std::min(pause.length(), kSecondsOfLetter * written_.letters(written.first, written.end));
    const bool leads = written.end < times_.size() && !written_.tokens[written.end].after_break &&
                       written_.tokens[written.first].after_break;
    spread(written, leads ? TimeSpan{pause.end - length, pause.end} : TimeSpan{pause.start, pause.start + length},
           source);
  }

  void time_together(TokenRange written, TokenRange heard, MatchedRun::Kind kind) {
    if (written.first == written.end) return;
    if (heard.first == heard.end) return put_in_pause(written, pause_before(heard.first), Source::estimated);
    if (written.end - written.first != heard.end - heard.first)
      return spread(written, heard_span(heard), Source::estimated);
    for (size_t i = 0; written.first + i < written.end; ++i) {
      const Word& word = *heard_words_[heard_.word_of(heard.first + i)];
      times_[written.first + i] = {heard_span(heard.first + i), kind == MatchedRun::Kind::same ? word.confidence : 0,
                                   word.estimated ? Source::estimated : Source::heard};
    }
  }

  void warn(TimeSpan span, std::string message) { warnings_.push_back({span.start, span.end, std::move(message)}); }

  void time_apart(TokenRange written, TokenRange heard) {
    const double text = written_.letters(written.first, written.end);
    const double speech = heard_.letters(heard.first, heard.end);
    if (std::max(text, speech) < kLeastPassageLetters) return time_together(written, heard, MatchedRun::Kind::changed);
    const TimeSpan pause = pause_before(heard.first);
    const TimeSpan span = speech > 0 ? heard_span(heard) : pause;
    // Of like length, one is more likely a correction of the other than something else.
    if (2 * std::min(text, speech) >= std::max(text, speech)) {
      warn(span,
           fmt(R"(from {:.1f} s to {:.1f} s the text has "{}", but "{}" was heard; its times there are estimates)",
               span.start, span.end, quotation(written_, written), quotation(heard_, heard)));
      return spread(written, span, Source::estimated);
    }
    if (speech >= kLeastPassageLetters) {
      warn(span, fmt(R"(the speech from {:.1f} s to {:.1f} s is not in the text: "{}")", span.start, span.end,
                     quotation(heard_, heard)));
    }
    if (text < kLeastPassageLetters) {
      if (text > 0) put_in_pause(written, pause, Source::estimated);
      return;
    }
    // The recognizer may have said that it missed speech there.
    const auto missed = std::ranges::find_if(transcript_.warnings, [&](const Warning& warning) {
      const double seconds = std::min(warning.end, pause.end) - std::max(warning.start, pause.start);
      return 2 * seconds >= kSecondsOfLetter * text;
    });
    if (missed != transcript_.warnings.end())
      return spread(written, {std::max(missed->start, pause.start), std::min(missed->end, pause.end)},
                    Source::estimated);
    warn({pause.start, pause.start},
         fmt(R"(this text, which belongs at {:.1f} s, was not said: "{}")", pause.start, quotation(written_, written)));
    put_in_pause(written, pause, Source::unsaid);
  }

  // Unless none of it was said.
  void add_passage(size_t index, Transcript& result) const {
    const size_t first = index == 0 ? 0 : passage_ends_[index - 1];
    const size_t end = passage_ends_[index];
    const std::span<const TokenTime> all = times_;
    const auto times_of = [&](size_t from, size_t to) {
      return all.subspan(written_.first_tokens[from], written_.first_tokens[to] - written_.first_tokens[from]);
    };
    const std::span<const TokenTime> times = times_of(first, end);
    if (!times.empty() && std::ranges::count(times, Source::unsaid, &TokenTime::source) == std::ssize(times)) return;
    Segment segment;
    segment.text = text_[index].text;
    segment.language = transcript_.language;
    segment.speaker = text_[index].speaker;
    segment.cue_lines = text_[index].cue_lines;
    segment.start = segment.end =
        std::max(result.segments.empty() ? 0 : result.segments.back().end, times.empty() ? 0 : times[0].span.start);
    for (size_t word = first; word < end; ++word) {
      Word& timed = segment.words.emplace_back(std::string(written_words_[word]), segment.end, segment.end, 0, true);
      if (const std::span<const TokenTime> own = times_of(word, word + 1); !own.empty()) {
        timed.start = std::max(timed.start, own.front().span.start);
        segment.end = timed.end = std::max(timed.start, own.back().span.end);
        timed.confidence = std::ranges::min(own, {}, &TokenTime::confidence).confidence;
        timed.estimated = std::ranges::count(own, Source::heard, &TokenTime::source) < std::ssize(own);
      }
    }
    const auto follows_pause = [&](size_t word) {
      return segment.cue_lines.empty() && segment.words[word].start - segment.words[word - 1].end >= ending_pause({});
    };
    for (Segment& part : split_segment(segment, follows_pause)) result.add(std::move(part));
  }

  std::span<const GivenPassage> text_;
  const Transcript& transcript_;
  SpelledWords written_;
  SpelledWords heard_;
  std::vector<std::string_view> written_words_;
  std::vector<const Word*> heard_words_;
  std::vector<size_t> passage_ends_;  // In words.
  std::vector<TokenTime> times_;      // Of the written tokens.
  std::vector<Warning> warnings_;
};

// The speakers that were found take the place of any that the text names.
void copy_speakers(const Transcript& heard, Transcript& aligned) {
  std::vector<Turn> turns;
  for (const Segment& segment : heard.segments) {
    const double start = std::max(segment.start, turns.empty() ? 0 : turns.back().end);
    if (start < segment.end) turns.push_back({start, segment.end, segment.speaker});
  }
  aligned.segments = with_speakers(aligned.segments, turns, heard.segments.at(0).speaker);
  aligned.turns = heard.turns;
}

}  // namespace

Transcript align(std::span<const GivenPassage> text, const Transcript& heard, Monitor& monitor) {
  Transcript aligned = Aligner(text, heard).run(monitor);
  if (heard.turns) copy_speakers(heard, aligned);
  for (const Warning& warning : aligned.warnings) monitor.note(fmt("{}: {}", heard.file, warning.message));
  aligned.warnings.insert(aligned.warnings.end(), heard.warnings.begin(), heard.warnings.end());
  std::ranges::stable_sort(aligned.warnings, {}, &Warning::start);
  return aligned;
}

TranscribeFunction aligning(TranscribeFunction recognize, std::span<const GivenPassage> text) {
  return [recognize = std::move(recognize), text](std::span<const Recording> recordings, TranscribeOptions options,
                                                  Monitor& monitor, const TranscribeListener& listener) {
    options.recognition.word_times = true;
    const auto finished = [&](TranscribeResult result) {
      try {
        if (result.fault == Fault::none) result.transcript = align(text, result.transcript, monitor);
      } catch (const Error& error) {
        monitor.throw_if_cancelled();
        const std::string& name = recordings[result.index].name;
        result = {result.index, {.file = name}, fmt("cannot align {}: {}", name, error.what()), Fault::audio};
      }
      if (listener.segments_ready && !result.transcript.segments.empty())
        listener.segments_ready(result.index, result.transcript);
      listener.finished(std::move(result));
    };
    recognize(recordings, options, monitor, {.finished = finished});
  };
}

}  // namespace voxport
