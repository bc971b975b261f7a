// What the transcriber makes of a source's labels and warnings.

#include "pipeline/transcribe/transcriber.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::Field;

struct OneWord : Recognizer {
  RecognizerLimits limits() const override { return {.clip_seconds = 10, .batch_clips = 4, .batch_seconds = 40}; }
  RecognitionCapabilities capabilities() const override { return {}; }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    std::vector<Recognition> results;
    for (const Clip& clip : clips) {
      const double seconds = static_cast<double>(clip.samples.size()) / kRecognizerSampleRate;
      results.push_back({.phrases = {{.end = seconds, .text = "word"}}});
    }
    return results;
  }
};

// Two tracks, which speak in the given turns.
struct TwoTracks : AudioSource {
  TwoTracks(std::vector<int> speakers, std::string* asked) : turns(std::move(speakers)), language(asked) {}

  std::vector<AudioLabel> separate(std::string_view wanted) override {
    *language = wanted;
    return {{.track = 1}, {.track = 2}};
  }

  std::span<const float> read() override {
    if (turn == turns.size()) return {};
    const size_t length = speech.size() + (size_t{3} * kRecognizerSampleRate);
    block.assign(2 * length, 0);
    std::ranges::copy(speech, &block[(turns[turn++] - 1) * length]);
    return block;
  }

  double expected_duration() const override { return 0; }
  std::vector<Warning> warnings() const override { return {{1, 2, "the recording is damaged"}}; }

  std::vector<float> speech = read_audio(source_path("samples/hello.flac"), kRecognizerSampleRate);
  std::vector<int> turns;
  size_t turn = 0;
  std::vector<float> block;
  std::string* language;
};

struct SeveralTracks : testing::Test {
  Transcript transcribe(const std::vector<int>& turns, const TranscribeOptions& options = {}) {
    const Recording recording{"call", [&](Monitor&) { return std::make_unique<TwoTracks>(turns, &language); }, "fr"};
    Transcript whole;
    delivered.clear();
    Transcriber(recognizer)
        .transcribe(
            {&recording, 1}, options, monitor,
            {[&](size_t, const Transcript& part) { std::ranges::copy(part.segments, std::back_inserter(delivered)); },
             [&](const TranscribeResult& result) { whole = result.transcript; }});
    return whole;
  }

  OneWord recognizer;
  RecordingMonitor monitor;
  std::string language;
  std::vector<Segment> delivered;
};

TEST_F(SeveralTracks, AreLabelledOnlyIfMoreThanOneSpeaks) {
  const auto on = [](int track) { return Field(&Segment::track, track); };
  EXPECT_THAT(transcribe({2, 2, 1}).segments, ElementsAre(on(2), on(2), on(1)));
  EXPECT_THAT(delivered, ElementsAre(on(2), on(2), on(1)));
  EXPECT_THAT(transcribe({2, 2}).segments, ElementsAre(on(0), on(0)));
  EXPECT_THAT(delivered, ElementsAre(on(0), on(0)));
}

TEST_F(SeveralTracks, AreChosenByTheLanguageOrElseTheHint) {
  transcribe({1});
  EXPECT_EQ(language, "fr");
  transcribe({1}, {.recognition = {.language = "de"}});
  EXPECT_EQ(language, "de");
}

TEST_F(SeveralTracks, PassTheirWarningsToTheTranscript) {
  EXPECT_THAT(transcribe({1}).warnings, ElementsAre(Field(&Warning::message, "the recording is damaged")));
}

}  // namespace
}  // namespace voxport
