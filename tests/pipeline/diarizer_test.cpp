// The speaker pipeline on networks whose answers are known. A sample's value is the number of the person who speaks.
#include "pipeline/speakers/diarizer.h"

#include <cmath>
#include <random>

#include "models/tasks/recognizer.h"
#include "pipeline/speakers/error_rate.h"
#include "pipeline/transcribe/attribution.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr int64_t kVoiceSize = 24;  // That of the fixture's PLDA.
constexpr int kSamplesInSecond = kRecognizerSampleRate;

// It hears speech, and never a change of speaker. A negative sample is two who speak at once.
struct DeafSegmenter : SpeakerSegmenter {
  const SegmentationWindow& window() const override { return own; }
  std::vector<Tensor> segment(std::span<const std::span<const float>> windows) const override {
    std::vector<Tensor> all;
    for (const std::span<const float> samples : windows) {
      const std::span<float> scores = all.emplace_back(Tensor::zeros(DType::f32, {own.frames(), 3})).values<float>();
      for (int64_t frame = 0; frame < own.frames(); ++frame) {
        const size_t middle = (frame * own.frame_step) + (own.frame_samples / 2);
        if (middle < samples.size() && samples[middle] != 0) scores[(3 * frame) + (samples[middle] > 0 ? 1 : 2)] = 1;
      }
    }
    return all;
  }

  SegmentationWindow own{160000, 270, 991, 2, {0b00, 0b01, 0b11}};
};

// A feature is a pulse on its person's axis, of which the trunk takes the height, so the mean does not matter.
struct AxisEmbedder : SpeakerEmbedder {
  EmbedderSizes sizes() const override { return {640, 640, 2, kVoiceSize}; }
  Tensor features(std::span<const float> samples) const override {
    Tensor features = Tensor::zeros(DType::f32, {std::ssize(samples) / 640, kVoiceSize});
    for (int64_t row = 0; row < features.size(0); row += 2)
      features.values<float>()[(row * kVoiceSize) + std::lrint(std::fabs(samples[row * 640]))] = 1;
    return features;
  }
  Tensor frames(const Tensor& features) const override {
    Tensor frames = Tensor::zeros(DType::f32, {(features.size(0) + 1) / 2, kVoiceSize});
    const std::span<const float> from = features.values<float>();
    const std::span<float> to = frames.values<float>();
    for (int64_t i = 0; i < features.size(0) / 2 * kVoiceSize; ++i) {
      const int64_t even = i + (i / kVoiceSize * kVoiceSize);
      to[i] = from[even] - from[even + kVoiceSize];
    }
    return frames;
  }
  Tensor embed(const Tensor& frames, const Tensor& weights) const override {
    std::vector<float> all;
    for (int64_t row = 0; row < weights.size(0); ++row) {
      Embedding sum(kVoiceSize);
      const Tensor shares = weights.row(row);
      for (int64_t frame = 0; const float weight : shares.values<float>())
        add_scaled(sum, frames.values<float>().subspan(kVoiceSize * frame++, kVoiceSize), weight);
      std::ranges::copy(normalized(sum, 5), std::back_inserter(all));
    }
    return Tensor::of<float>(all, {weights.size(0), kVoiceSize});
  }
};

struct Part {
  int person;  // 0 is silence.
  double seconds;
};

class Diarizing : public testing::Test {
 public:
  // The turns that were given go to `truth`.
  Diarization run(const std::vector<std::vector<Part>>& lanes, const SpeakerOptions& options = {}) {
    std::vector<AudioLabel> labels;
    for (size_t lane = 1; lane <= lanes.size(); ++lane)
      labels.push_back({.channel = lanes.size() > 1 ? static_cast<int>(lane) : 0});
    const SpeakerRequest request(diarizer, options, monitor);
    SpeakerStream stream(request, labels);
    truth.clear();
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      double time = 0;
      for (const auto [person, seconds] : lanes[lane]) {
        stream.add(lane, std::vector(std::lrint(seconds * kSamplesInSecond), static_cast<float>(person)), monitor);
        if (person != 0) truth.push_back({time, time + seconds, std::to_string(std::abs(person))});
        time += seconds;
      }
    }
    return stream.finish(monitor);
  }

  DeafSegmenter segmenter;
  AxisEmbedder embedder;
  Diarizer diarizer{segmenter, embedder, ClusteringModel::read(fixture("speakers") / "pipeline")};
  RecordingMonitor monitor;
  std::vector<Turn> truth;
};

TEST_F(Diarizing, FindsTheChangesThatTheSegmenterMisses) {
  std::mt19937 random(1);
  for (const int people : {1, 2, 5, 8}) {
    std::vector<Part> parts;
    for (int turn = 0; turn < 3 * people; ++turn) {
      parts.push_back({1 + (turn % people), 2.5 + (static_cast<double>(random() % 600) / 100)});
      if (random() % 4 == 0) parts.push_back({0, random() % 2 == 0 ? 0.5 : 40});
    }
    const Diarization found = run({parts});
    EXPECT_EQ(speakers_of(found.turns).size(), people);
    EXPECT_EQ(found.turns.at(0).speaker, "Speaker 1");
    EXPECT_LT(speaker_errors(truth, found.turns).rate(), 0.03) << people;
  }
}

TEST_F(Diarizing, PeopleKeepTheirNamesFromOneBlockOfAnHourToTheNext) {
  std::vector<Part> parts;
  parts.reserve(500);
  for (int turn = 0; turn < 500; ++turn) parts.push_back({turn < 450 ? 1 + (turn % 3) : 3 + (turn % 2), 4});
  const Diarization found = run({parts});
  EXPECT_EQ(speakers_of(found.turns).size(), 4);
  EXPECT_LT(speaker_errors(truth, found.turns).rate(), 0.03);
}

TEST_F(Diarizing, KeepsToACountUnlessThereAreTooFewVoices) {
  const std::vector<Part> three = {{1, 12}, {2, 11}, {3, 3}, {1, 9}};
  EXPECT_EQ(speakers_of(run({three}, {.count = 2}).turns).size(), 2);
  EXPECT_EQ(speakers_of(run({three}, {.most = 1}).turns).size(), 1);
  EXPECT_THAT(run({three}, {.least = 2, .most = 3}).warnings, testing::IsEmpty());
  const Diarization found = run({{{1, 25}}}, {.count = 4});
  EXPECT_THAT(speakers_of(found.turns), ElementsAre("Speaker 1"));
  EXPECT_EQ(found.warnings.at(0).message, "4 speakers were asked for, but only 1 could be told apart");
  EXPECT_THAT(error_of([] { SpeakerOptions{.least = 3, .most = 2}.check(); }), HasSubstr("is above"));
}

TEST_F(Diarizing, SilenceAndMomentsAreNoError) {
  for (const double seconds : {0.0, 0.001, 1.0, 70.0}) EXPECT_THAT(run({{{0, seconds}}}).turns, testing::IsEmpty());
  EXPECT_THAT(run({{{1, 0.001}}}).turns, testing::IsEmpty());
  const std::vector<Turn> turns = run({{{1, 1}}}).turns;
  ASSERT_EQ(turns.size(), 1);
  EXPECT_NEAR(turns[0].end, 1, 0.02);
}

TEST_F(Diarizing, SomebodyWhoIsNeverAloneIsASpeakerUnlessItIsOnlyAMoment) {
  const std::vector<Part> interrupted = {{1, 8}, {-1, 1.5}, {1, 8}};
  const Diarization found = run({interrupted});
  ASSERT_EQ(found.turns.size(), 2);
  EXPECT_NEAR(found.turns[1].start, 8, 0.05);
  EXPECT_EQ(found.exclusive.size(), 1);
  EXPECT_EQ(run({interrupted}, {.count = 1}).turns.size(), 1);
  EXPECT_EQ(run({{{1, 8}, {-1, 0.2}, {1, 8}}}).turns.size(), 1);
}

TEST_F(Diarizing, LanesShareTheirSpeakers) {
  const Diarization found = run({{{1, 6}, {0, 18}}, {{0, 7}, {2, 6}, {0, 1}, {1, 10}}}, {.lettered = true});
  std::vector<std::string> turns;
  turns.reserve(found.turns.size());
  for (const Turn& turn : found.turns) turns.push_back(fmt("{}{}", turn.speaker, turn.label.channel));
  EXPECT_THAT(turns, ElementsAre("A1", "B2", "A2"));
}

Segment evenly_spoken(std::string_view text, double start) {
  Segment segment{{.start = start, .end = start, .text = std::string(text)}};
  for (const std::string_view word : split(text, ' ')) {
    segment.words.push_back({std::string(word), segment.end, segment.end + 0.3});
    segment.end += 0.3;
  }
  return segment;
}

std::vector<std::string> attributed(const std::vector<Segment>& segments, const std::vector<Turn>& turns) {
  std::vector<std::string> lines;
  for (const Segment& segment : with_speakers(segments, turns, "nobody"))
    lines.push_back(label_prefix(segment) + segment.text);
  return lines;
}

TEST(Attribution, AChangeMovesAWordToTheEndOfASentenceButNoFurther) {
  const std::vector<Segment> segments = {evenly_spoken("Is it you? Yes it is me and nobody else", 0)};
  for (const double change : {0.65, 0.9, 1.15}) {
    EXPECT_THAT(attributed(segments, {{0, change, "A"}, {change, 3, "B"}}),
                ElementsAre("A: Is it you?", "B: Yes it is me and nobody else"));
  }
  EXPECT_THAT(attributed(segments, {{0, 2.1, "A"}, {2.1, 3, "B"}}),
              ElementsAre("A: Is it you? Yes it is me", "B: and nobody else"));
  // A flicker inside a sentence.
  EXPECT_EQ(attributed(segments, {{0, 1.5, "A"}, {1.5, 1.8, "B"}, {1.8, 3, "A"}}).size(), 1);
}

TEST(Attribution, EveryWordGetsASpeaker) {
  Segment wordless = evenly_spoken("No times.", 20);
  wordless.words.clear();
  EXPECT_THAT(
      attributed({evenly_spoken("Early.", 0), evenly_spoken("Between.", 8), wordless}, {{2, 3, "A"}, {9, 10, "B"}}),
      ElementsAre("A: Early.", "B: Between.", "B: No times."));
  EXPECT_THAT(attributed({evenly_spoken("Hm.", 0)}, {}), ElementsAre("nobody: Hm."));
}

}  // namespace
}  // namespace voxport
