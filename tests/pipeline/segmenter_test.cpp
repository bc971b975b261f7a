#include "pipeline/audio/segmenter.h"

#include <numeric>
#include <random>

#include "support/support.h"

namespace voxport {
namespace {

using testing::DoubleNear;
using testing::IsEmpty;

constexpr int64_t kFrame = kSpeechFrameSamples;
constexpr double kFrameSeconds = static_cast<double>(kFrame) / kRecognizerSampleRate;
constexpr RecognizerLimits kVariable{.clip_seconds = 20};
constexpr RecognizerLimits kFixed{.clip_seconds = 30, .fixed_window = true};

// A recording and what a perfect detector says of it.
struct Soundtrack {
  Soundtrack& add(double seconds, float level, float probability) {
    probabilities.resize(probabilities.size() + std::lround(seconds / kFrameSeconds), probability);
    samples.resize(probabilities.size() * kFrame, level);
    return *this;
  }
  Soundtrack& speech(double seconds, float level = 0.5F) { return add(seconds, level, 1); }
  Soundtrack& pause(double seconds) { return add(seconds, 0, 0); }

  std::vector<SpeechClip> cut(const RecognizerLimits& limits, bool vad = true, size_t step_frames = 100) const {
    Segmenter segmenter(limits);
    std::vector<SpeechClip> clips;
    double promised = 0;
    for (size_t frame = 0; frame < probabilities.size(); frame += step_frames) {
      const size_t frames = std::min(step_frames, probabilities.size() - frame);
      const std::span<const float> rest = std::span(samples).subspan(frame * kFrame);
      for (SpeechClip& clip : segmenter.push(rest.first(std::min<size_t>(rest.size(), frames * kFrame)),
                                             std::span(probabilities).subspan(frame, vad ? frames : 0))) {
        EXPECT_GE(clip.start(), promised);
        clips.push_back(std::move(clip));
      }
      promised = segmenter.next_start();
    }
    for (SpeechClip& clip : segmenter.finish()) clips.push_back(std::move(clip));
    return clips;
  }

  std::vector<float> samples;
  std::vector<float> probabilities;
};

std::vector<double> lengths(const std::vector<SpeechClip>& clips) {
  std::vector<double> seconds;
  seconds.reserve(clips.size());
  for (const SpeechClip& clip : clips) seconds.push_back(clip.seconds());
  return seconds;
}

auto about(double seconds) { return DoubleNear(seconds, 0.1); }

TEST(Segmenter, GivesNothingForSilenceOrAClick) {
  EXPECT_THAT(Soundtrack().cut(kVariable), IsEmpty());
  EXPECT_THAT(Soundtrack().pause(40).speech(kFrameSeconds).pause(5).add(3, 0.1F, 0.4F).cut(kFixed), IsEmpty());
}

TEST(Segmenter, PadsAnUtteranceAndKeepsItWhole) {
  const std::vector<SpeechClip> clips = Soundtrack().pause(5).speech(2).pause(0.9).speech(2).pause(60).cut(kVariable);
  ASSERT_THAT(lengths(clips), ElementsAre(about(5.9)));
  ASSERT_EQ(clips[0].pieces.size(), 1);
  EXPECT_THAT(clips[0].place(Phrase{.start = 0, .end = 1}).start, about(4.5));
}

TEST(Segmenter, EndsAClipAtALongPauseUnlessThereIsAWindowToFill) {
  const Soundtrack script = Soundtrack().speech(3).pause(10).speech(4).pause(1.5).speech(1);
  EXPECT_THAT(lengths(script.cut(kVariable)), ElementsAre(about(3.5), about(6.5)));
  EXPECT_THAT(lengths(script.cut(kFixed)), ElementsAre(about(10)));
  EXPECT_THAT(lengths(script.cut(kVariable, /*vad=*/false)), ElementsAre(about(19.5)));
}

TEST(Segmenter, CutsInALongLatePause) {
  const Soundtrack script = Soundtrack().speech(3).pause(1).speech(10).pause(0.8).speech(3.2).pause(0.2).speech(8);
  EXPECT_THAT(lengths(script.cut(kVariable)), ElementsAre(about(14.4), about(11.8)));
  const Soundtrack longer = Soundtrack().speech(17).pause(1).speech(10).pause(0.4).speech(8);
  EXPECT_THAT(lengths(longer.cut(kFixed)), ElementsAre(about(28.2), about(8.2)));
}

TEST(Segmenter, CutsWhereTheDetectorOnlyWavers) {
  const Soundtrack script = Soundtrack().speech(12).add(0.35, 0.5F, 0.6F).speech(12);
  EXPECT_THAT(lengths(script.cut(kVariable)), ElementsAre(about(12.2), about(12.2)));
}

TEST(Segmenter, CutsAtTheQuietestPointWhenThereIsNoPause) {
  const Soundtrack script = Soundtrack().speech(15).speech(kFrameSeconds, 0).speech(2).speech(0.3, 0.1F).speech(8);
  for (const bool vad : {true, false})
    EXPECT_THAT(lengths(script.cut(kVariable, vad)), ElementsAre(about(17.2), about(8.15)));
  EXPECT_THAT(lengths(Soundtrack().speech(20.1).cut(kVariable)), ElementsAre(about(19.1), about(1)));
}

TEST(Segmenter, TakesARecordingOfExactlyTheLimitWhole) {
  Soundtrack script = Soundtrack().speech(30.01);
  script.samples.resize(size_t{30} * kRecognizerSampleRate);
  EXPECT_THAT(lengths(script.cut(kFixed)), ElementsAre(30));
}

TEST(Segmenter, FillsFixedWindows) {
  Soundtrack script;
  for (int sentence = 0; sentence < 50; ++sentence) script.speech(2).pause(0.3).speech(2.7).pause(4);
  // 300 s with the pauses shortened.
  EXPECT_LE(script.cut(kFixed).size(), 11);
}

constexpr RecognizerLimits kLevelled{.clip_seconds = 30, .fixed_window = true, .skips_soft_speech = true};

TEST(Segmenter, RaisesSoftSpeechButNotTheNoiseAroundIt) {
  const Soundtrack script =
      Soundtrack().add(0.5, 1e-4F, 0).speech(2, 0.02F).speech(3).speech(2, 0.001F).add(0.4, 1e-4F, 0);
  const std::vector<float> samples = script.cut(kLevelled).at(0).samples;
  const auto at = [&](double seconds) { return samples.at(std::lround(seconds * kRecognizerSampleRate)); };
  EXPECT_EQ(at(0.1), 1e-4F);
  EXPECT_NEAR(at(1.5), 0.5, 1e-3);
  EXPECT_EQ(at(4), 0.5F);
  EXPECT_NEAR(at(6.5), 0.03, 1e-4);
  EXPECT_EQ(at(7.8), 1e-4F);
  EXPECT_LT(std::ranges::max(samples), 0.501F);
  EXPECT_EQ(script.cut(kFixed).at(0).samples, script.samples);
  EXPECT_EQ(script.cut(kLevelled, /*vad=*/false).at(0).samples, script.samples);
}

TEST(Segmenter, LeavesOrdinarySpeechAsItIs) {
  const Soundtrack script = Soundtrack().speech(2).speech(0.4, 0.02F).speech(2, 0.2F).add(1, 0.01F, 0.3F).speech(1);
  EXPECT_EQ(script.cut(kLevelled).at(0).samples, script.samples);
}

TEST(Segmenter, NeitherLosesNorRepeatsSpeechHoweverItArrives) {
  std::mt19937 generator(1);
  std::exponential_distribution<double> length(0.7);
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const RecognizerLimits limits{.clip_seconds = 0.5 + length(generator), .fixed_window = trial % 2 == 0};
    const bool vad = trial % 3 != 0;
    Soundtrack script;
    for (int turn = 0; turn < 5; ++turn) script.pause(length(generator)).speech(0.1 + length(generator));
    script.samples.resize(script.samples.size() - (generator() % kFrame));
    std::iota(script.samples.begin(), script.samples.end(), 0.0F);

    const std::vector<SpeechClip> clips = script.cut(limits, vad, 1 + (generator() % 20));
    EXPECT_EQ(lengths(clips), lengths(script.cut(limits, vad, 10'000)));
    std::vector<bool> covered(script.probabilities.size());
    int64_t reached = 0;
    for (const SpeechClip& clip : clips) {
      EXPECT_LE(clip.seconds(), limits.clip_seconds);
      std::vector<float> rebuilt;
      for (const SpeechClip::Piece& piece : clip.pieces) {
        ASSERT_GE(piece.source_start, reached);
        ASSERT_EQ(piece.clip_start, rebuilt.size());
        reached = piece.source_start + piece.length;
        rebuilt.insert(rebuilt.end(), script.samples.begin() + piece.source_start, script.samples.begin() + reached);
        for (int64_t sample = piece.source_start; sample < reached; sample += kFrame) covered[sample / kFrame] = true;
      }
      EXPECT_TRUE(rebuilt == clip.samples);
    }
    for (size_t frame = 0; frame < covered.size(); ++frame) {
      ASSERT_TRUE(covered[frame] || (vad && script.probabilities[frame] == 0)) << frame;
    }
  }
}

TEST(SpeechClip, PutsPhrasesOnTheRecordingsClockAndLeavesGapsEmpty) {
  // The seam is at 4 s of the clip.
  const SpeechClip clip = Soundtrack().pause(7).speech(3).pause(10).speech(3).cut(kFixed).at(0);
  const auto span = [&](double start, double end) {
    const Phrase phrase = clip.place(Phrase{.start = start, .end = end});
    return std::vector{phrase.start, phrase.end};
  };
  EXPECT_THAT(span(0.5, 3.5), ElementsAre(about(7), about(10)));
  EXPECT_THAT(span(0.5, 4.4), ElementsAre(about(7), about(10.5)));
  EXPECT_THAT(span(3.7, 30), ElementsAre(about(19.5), about(23)));
  const Phrase both = clip.place(Phrase{.start = 1, .end = 6, .words = {{"a", 1, 4.2}, {"b", 3.9, 5}}});
  EXPECT_THAT(both.end, about(21.5));
  EXPECT_THAT((std::vector{both.words[0].start, both.words[0].end, both.words[1].start, both.words[1].end}),
              ElementsAre(about(7.5), about(10.5), about(19.5), about(20.5)));
}

}  // namespace
}  // namespace voxport
