#include "pipeline/speak/captions.h"

#include <cmath>

#include "pipeline/align/spelled_words.h"

namespace voxport {
namespace {

// Of a word that has several tokens, each gets its share.
TimeSpan time_of_token(const SpelledWords& spelled, std::span<const Word> words, size_t token) {
  const size_t word = spelled.word_of(token);
  const size_t first = spelled.first_tokens[word];
  const auto at = [&](size_t edge) {
    return std::lerp(words[word].start, words[word].end,
                     spelled.letters(first, edge) / spelled.letters(first, spelled.first_tokens[word + 1]));
  };
  return {at(token), at(token + 1)};
}

// What was spelled out or respelled takes the time of the words that stand for it.
std::vector<TimeSpan> times_of_written(const SpelledWords& written, const SpelledWords& said,
                                       std::span<const Word> spoken) {
  std::vector<TimeSpan> times;
  size_t heard = 0;
  for (const MatchedRun& run : match_tokens(written.tokens, said.tokens, Monitor())) {
    const size_t first = times.size();
    const double before = times.empty() ? spoken.front().start : times.back().end;
    const double start = run.heard > 0 ? time_of_token(said, spoken, heard).start : before;
    const double end = run.heard > 0 ? time_of_token(said, spoken, heard + run.heard - 1).end : before;
    const auto at = [&](size_t edge) {
      return std::lerp(start, end, written.letters(first, edge) / written.letters(first, first + run.written));
    };
    for (size_t i = 0; i < run.written; ++i) {
      times.push_back(run.written == run.heard ? time_of_token(said, spoken, heard + i)
                                               : TimeSpan{at(first + i), at(first + i + 1)});
    }
    heard += run.heard;
  }
  return times;
}

}  // namespace

void Captions::add(const ScriptLine& line, const Speech& speech, int64_t start, int rate) {
  if (!line.written.empty()) {
    end_paragraph();
    written_ = line.written;
  }
  const std::string_view text = line.utterance.text;
  const std::vector<std::string_view> words = split(text, ' ');
  const bool is_timed = speech.words.size() == words.size();
  const auto seconds = [&](double sample) { return (static_cast<double>(start) + sample) / rate; };
  const auto share = [&](const char* place) {
    return seconds(static_cast<double>(place - text.data()) * static_cast<double>(speech.samples.size()) /
                   static_cast<double>(text.size()));
  };
  for (size_t i = 0; i < words.size(); ++i) {
    spoken_.push_back({.text = std::string(words[i]),
                       .start = is_timed ? seconds(speech.words[i].start) : share(words[i].data()),
                       .end = is_timed ? seconds(speech.words[i].end) : share(words[i].data() + words[i].size()),
                       .estimated = !is_timed});
  }
}

void Captions::end_paragraph() {
  const std::vector<Word> spoken = std::exchange(spoken_, {});
  if (spoken.empty()) return;
  Spellings spellings;
  SpelledWords said;
  SpelledWords written;
  for (const Word& word : spoken) said.add(word.text, /*after_break=*/false, spellings);
  Segment paragraph{{.start = spoken.front().start, .text = written_}};
  for (const std::string_view word : split(written_, ' ')) {
    written.add(word, /*after_break=*/false, spellings);
    paragraph.words.push_back({.text = std::string(word), .confidence = 1, .estimated = spoken.front().estimated});
  }
  const std::vector<TimeSpan> times = times_of_written(written, said, spoken);
  paragraph.end = paragraph.start;
  for (size_t i = 0; i < paragraph.words.size(); ++i) {
    const size_t first = written.first_tokens[i];
    const size_t end = written.first_tokens[i + 1];
    paragraph.words[i].start = first < end ? times[first].start : paragraph.end;
    paragraph.end = paragraph.words[i].end = first < end ? times[end - 1].end : paragraph.end;
  }
  for (Segment& sentence : split_at_sentences(paragraph)) {
    sentence.starts_cue = true;
    transcript_.add(std::move(sentence));
  }
}

Transcript Captions::finish(double seconds) {
  end_paragraph();
  transcript_.duration = seconds;
  return std::move(transcript_);
}

}  // namespace voxport
