// Live sessions on a model whose words are known. They are here to run under ThreadSanitizer too.
#include <random>
#include <thread>

#include "pipeline/live/session.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::ElementsAre;
using Kind = LiveEvent::Kind;

constexpr int kLiveRate = kRecognizerSampleRate;
constexpr int kWordSamples = 4800;

// A word is 0.3 s of samples that all hold its number.
std::vector<float> numbered_words(int first, int count) {
  std::vector<float> samples;
  for (int word = first; word < first + count; ++word)
    samples.insert(samples.end(), kWordSamples, static_cast<float>(word) / 2048);
  return samples;
}

std::string numbers_from(int first, int count) {
  std::string text;
  for (int word = first; word < first + count; ++word) append_text(text, std::to_string(word));
  return text;
}

// Like a CTC model, it takes no guide. It gets a word wrong that the end of an unfinished clip cuts off, and of one
// that is cut in two it gives only the larger part.
struct NumberRecognizer : Recognizer {
  RecognizerLimits limits() const override { return {.clip_seconds = 20, .batch_clips = 4, .batch_seconds = 80}; }
  RecognitionCapabilities capabilities() const override { return {}; }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const override {
    while (is_held && !monitor.cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    monitor.throw_if_cancelled();
    require(!is_broken, "the model broke");
    largest_batch = std::max<size_t>(largest_batch, clips.size());
    std::vector<Recognition> results;
    for (const Clip& clip : clips) {
      longest_clip = std::max<size_t>(longest_clip, clip.samples.size());
      Phrase phrase{.end = static_cast<double>(clip.samples.size()) / kLiveRate};
      for (size_t first = 0, end = 0; first < clip.samples.size(); first = end) {
        while (end < clip.samples.size() && clip.samples[end] == clip.samples[first]) ++end;
        if (2 * (end - first) < kWordSamples + (first == 0 ? 1 : 0)) continue;
        const bool is_cut =
            end - first < kWordSamples && first > 0 && clip.guide != nullptr && clip.guide->is_unfinished;
        const std::string text = is_cut ? "wrong" : std::to_string(std::lround(2048 * clip.samples[first]));
        phrase.words.push_back({text, static_cast<double>(first) / kLiveRate, static_cast<double>(end) / kLiveRate, 1});
        append_text(phrase.text, text);
      }
      results.push_back({.phrases = phrase.text.empty() ? std::vector<Phrase>() : std::vector{phrase}});
    }
    return results;
  }

  std::atomic<bool> is_held = false;
  std::atomic<bool> is_broken = false;
  mutable std::atomic<size_t> largest_batch = 0;
  mutable std::atomic<size_t> longest_clip = 0;
};

std::vector<std::string> texts_of(const std::vector<LiveEvent>& events, Kind kind) {
  std::vector<std::string> texts;
  for (const LiveEvent& event : events) {
    if (event.kind == kind) texts.push_back(event.segment.text);
  }
  return texts;
}

struct Live : testing::Test {
  // In blocks of random lengths, with the model keeping up. Returns the events, and keeps each word's delay.
  std::vector<LiveEvent> speak(LiveSession& session, std::span<const float> samples) {
    std::vector<LiveEvent> all;
    while (!samples.empty()) {
      const size_t count = std::min<size_t>(samples.size(), 1 + (random() % 2000));
      for (session.push(samples.first(count), kLiveRate); !session.is_idle();) session.wait(LiveSession::kMoment);
      samples = samples.subspan(count);
      for (LiveEvent& event : session.take_events()) {
        if (event.kind == Kind::words && !event.segment.words.empty())
          delays.push_back(session.seconds() - event.segment.words[0].end);
        all.push_back(std::move(event));
      }
    }
    session.finish(Monitor());
    std::ranges::move(session.take_events(), std::back_inserter(all));
    return all;
  }

  NumberRecognizer recognizer;
  Transcriber transcriber{recognizer};
  LiveOptions without_vad{{.vad = false}};
  std::mt19937 random{1};
  std::vector<double> delays;
};

TEST_F(Live, SpeechThatNeverPausesGivesEachWordOnceAndSoonFromShortClips) {
  LiveSession session(transcriber, without_vad);
  const std::vector<LiveEvent> events = speak(session, numbered_words(1, 150));
  EXPECT_THAT(texts_of(events, Kind::utterance), ElementsAre(numbers_from(1, 150)));
  EXPECT_EQ(join(texts_of(events, Kind::words), ""), numbers_from(1, 150));
  EXPECT_LT(std::ranges::max(delays), 2);
  EXPECT_LT(recognizer.longest_clip, 11 * kLiveRate);
  EXPECT_TRUE(std::ranges::any_of(events, [](const LiveEvent& event) { return event.tentative.ends_with("wrong"); }));
}

TEST_F(Live, AModelThatFallsBehindLosesNothingAndFillsTheSession) {
  LiveSession session(transcriber, without_vad);
  session.push(numbered_words(1, 10), kLiveRate);
  while (!session.is_idle()) session.wait(LiveSession::kMoment);
  recognizer.is_held = true;
  for (int first = 11; first <= 510; first += 10) session.push(numbered_words(first, 10), kLiveRate);
  EXPECT_TRUE(session.is_full());
  recognizer.is_held = false;
  session.finish(Monitor());
  // The longest that an utterance may be is 500 words.
  const std::vector<std::string> texts = texts_of(session.take_events(), Kind::utterance);
  EXPECT_EQ(texts.size(), 2);
  EXPECT_EQ(join(texts, " "), numbers_from(1, 510));
  EXPECT_LE(recognizer.longest_clip, 20 * kLiveRate);
}

TEST_F(Live, SessionsShareBatches) {
  recognizer.is_held = true;
  std::deque<LiveSession> sessions;
  for (int first = 1; first < 40; first += 10)
    sessions.emplace_back(transcriber, without_vad).push(numbered_words(first, 10), kLiveRate);
  recognizer.is_held = false;
  for (int first = 1; LiveSession& session : sessions) {
    while (!session.is_idle()) session.wait(LiveSession::kMoment);
    EXPECT_THAT(texts_of(speak(session, {}), Kind::utterance), ElementsAre(numbers_from(first, 10)));
    first += 10;
  }
  EXPECT_GT(recognizer.largest_batch, 1);
}

TEST_F(Live, ADiscardedUtteranceLeavesThoseBeforeAndAfterIt) {
  LiveSession session(transcriber, without_vad);
  recognizer.is_held = true;
  session.push(numbered_words(1, 5), kLiveRate);
  session.end_utterance();
  session.push(numbered_words(6, 5), kLiveRate);
  session.discard_utterance();
  recognizer.is_held = false;
  const std::vector<LiveEvent> events = speak(session, numbered_words(11, 5));
  EXPECT_THAT(texts_of(events, Kind::utterance), ElementsAre(numbers_from(1, 5), numbers_from(11, 5)));
  EXPECT_NEAR(events.back().segment.start, 3, 0.001);
}

TEST_F(Live, ASessionMayGoDuringAPassAndAFailureIsThrown) {
  recognizer.is_held = true;
  LiveSession(transcriber, without_vad).push(numbered_words(1, 10), kLiveRate);
  transcriber.wait_for_unwanted();
  recognizer.is_held = false;
  recognizer.is_broken = true;
  LiveSession session(transcriber, without_vad);
  EXPECT_EQ(error_of([&] { speak(session, numbered_words(1, 10)); }), "the model broke");
  EXPECT_THAT(error_of([&] { LiveSession(transcriber, {{.speakers = {.diarize = true}}}); }), HasSubstr("speakers"));
}

TEST(LiveEndpoints, APauseEndsAnUtteranceAndSilenceIsNotKept) {
  const std::vector<float> speech = read_audio(source_path("samples/hello.flac"), kLiveRate);
  for (const auto& [pause, utterances] : {std::pair(0.7, 2), std::pair(5.0, 1)}) {
    std::deque<SpeechRun> runs;
    std::vector<LiveEvent> events;
    Endpointer endpointer({.pause = pause}, runs, events);
    for (const int seconds : {10, 3}) {
      endpointer.push(std::vector<float>(static_cast<size_t>(seconds) * kLiveRate));
      endpointer.push(speech);
    }
    endpointer.push(std::vector<float>(size_t{6} * kLiveRate));
    ASSERT_EQ(events.size(), 2 * utterances);
    EXPECT_NEAR(events[0].segment.start, 10.3, 0.3);
    EXPECT_EQ(events.back().kind, Kind::speech_stopped);
    ASSERT_EQ(runs.size(), 2);
    EXPECT_EQ(runs[0].ends_utterance, utterances == 2);
    EXPECT_TRUE(runs[1].ends_utterance);
    EXPECT_LT(runs[1].seconds(), 5);
  }
}

TEST(LiveWords, ThoseThatAreKnownAreFoundHoweverTheyAreSpelled) {
  const auto words = [](std::string_view text, double time = 0) {
    LiveWords all;
    for (const std::string_view word : split(text, ' ')) all.push_back({{std::string(word), time, time += 0.25}});
    return all;
  };
  EXPECT_EQ(repeated_words(words("no no"), words("No, no, no, no")), 2);
  EXPECT_EQ(repeated_words(words("any one came"), words("anyone came in")), 2);
  EXPECT_EQ(repeated_words(words("their horse"), words("th there hoarse ran", -0.25)), 3);
  EXPECT_EQ(repeated_words({}, words("a b")), 0);
  EXPECT_EQ(repeated_words(words("a b"), {}), 0);
}

}  // namespace
}  // namespace voxport
