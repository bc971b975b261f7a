#include "pipeline/transcriber.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "pipeline/evaluation.h"
#include "pipeline/speech_detector.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::IsEmpty;

constexpr int kRate = kRecognizerSampleRate;

// Says what a test tells it to, by default each clip's first sample in hundredths.
struct ScriptedRecognizer : Recognizer {
  RecognizerLimits limits() const override { return own_limits; }

  void check(const RecognitionOptions& options) const override {
    if (options.language == "xx") fail_usage("no such language");
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    batch_sizes.push_back(clips.size());
    std::vector<Recognition> results;
    for (const Clip& clip : clips) {
      const Phrase phrase{.end = static_cast<double>(clip.samples.size()) / kRate, .text = say(clip)};
      results.push_back({.phrases = {phrase}, .language = clip.recording->options.language});
    }
    return results;
  }

  RecognizerLimits own_limits{.clip_seconds = 10, .batch_clips = 4, .batch_seconds = 40};
  std::function<std::string(const Clip&)> say = [](const Clip& clip) {
    return std::to_string(std::lround(100 * clip.samples[0]));
  };
  mutable std::vector<size_t> batch_sizes;
};

struct ProgressMonitor : RecordingMonitor {
  void progress(std::string_view /*task*/, double done, double total, Unit /*unit*/) override {
    reports.emplace_back(done, total);
  }

  std::vector<std::pair<double, double>> reports;
};

struct Pipeline : testing::Test {
  Recording steady(double seconds, float level) {
    storage.emplace_back(std::lround(seconds * kRate), level);
    return Recording::from_samples(fmt("level {}", level), storage.back(), kRate);
  }

  std::vector<TranscribeResult> run(const std::vector<Recording>& recordings,
                                    const TranscribeOptions& options = {.vad = false}) {
    std::vector<TranscribeResult> results;
    transcriber.transcribe(recordings, options, monitor, [&](TranscribeResult result) {
      EXPECT_EQ(result.index, results.size());
      batches_at_delivery.push_back(recognizer.batch_sizes.size());
      results.push_back(std::move(result));
    });
    return results;
  }

  std::vector<Segment> speech_in(const std::vector<float>& samples) {
    return run({Recording::from_samples("audio", samples, kRate)}, {}).at(0).transcript.segments;
  }

  static std::vector<std::string> texts(const std::vector<TranscribeResult>& results) {
    std::vector<std::string> lines;
    lines.reserve(results.size());
    for (const TranscribeResult& result : results) lines.push_back(result.transcript.text + result.error);
    return lines;
  }

  std::shared_ptr<Engine> engine = Engine::open();
  ScriptedRecognizer recognizer;
  Transcriber transcriber{recognizer, *engine};
  ProgressMonitor monitor;
  TemporaryFolder folder;
  fs::path hello = source_path("samples/hello.flac");
  std::vector<std::vector<float>> storage;
  std::vector<size_t> batches_at_delivery;
};

TEST_F(Pipeline, BatchesAcrossRecordingsAndDeliversInOrder) {
  const auto results =
      run({steady(2, 0.01F), steady(8, 0.02F), steady(0, 0), steady(2.1, 0.03F), steady(1.0 / kRate, 0.04F)});
  EXPECT_THAT(texts(results), ElementsAre("1", "2", "", "3", "4"));
  EXPECT_THAT(recognizer.batch_sizes, ElementsAre(2, 1, 1));
  EXPECT_THAT(batches_at_delivery, ElementsAre(1, 2, 2, 2, 3));
  EXPECT_EQ(results[3].transcript.duration, 2.1);
}

TEST_F(Pipeline, PutsClipsBackInOrderAndReportsProgress) {
  std::vector<float> samples;
  for (const int seconds : {9, 7, 9, 7, 9}) {
    samples.resize(samples.size() + ((seconds * kRate) - (kRate / 2)), 0.5F);
    samples.resize(samples.size() + (kRate / 2), 0);
  }
  const Transcript transcript = run({Recording::from_samples("long", samples, kRate)}).at(0).transcript;
  EXPECT_THAT(recognizer.batch_sizes, ElementsAre(3, 2));
  double reached = 0;
  for (const Segment& segment : transcript.segments)
    EXPECT_NEAR(segment.start, std::exchange(reached, segment.end), 1e-9);
  EXPECT_NEAR(reached, 41, 1e-9);
  EXPECT_TRUE(std::ranges::is_sorted(monitor.reports));
  EXPECT_EQ(std::ranges::count(monitor.reports, std::pair(41.0, 41.0)), 1);
  EXPECT_EQ(monitor.reports.back(), std::pair(41.0, 41.0));
}

TEST_F(Pipeline, HoldsLittleOfAnEndlessSourceAndStopsWhenCancelled) {
  struct Endless : AudioSource {
    explicit Endless(double& counter) : seconds(&counter) {}
    std::span<const float> read() override {
      ++*seconds;
      return second;
    }
    double expected_duration() const override { return 0; }

    double* seconds;
    std::vector<float> second = std::vector<float>(kRate, 0.5F);
  };
  double read = 0;
  double recognized = 0;
  recognizer.say = [&](const Clip& clip) {
    EXPECT_LT(read - recognized, 200);
    recognized += static_cast<double>(clip.samples.size()) / kRate;
    monitor.cancel = recognized > 600;
    return "words";
  };
  const Recording endless{"endless", [&](Monitor&) { return std::make_unique<Endless>(read); }};
  EXPECT_EQ(error_of([&] { run({endless}); }), "cancelled");
  EXPECT_LT(recognized, 640);
}

TEST_F(Pipeline, OneBadRecordingDoesNotStopTheOthers) {
  recognizer.say = [](const Clip& clip) {
    require(clip.samples[0] > 0, "the model broke");
    return "fine";
  };
  const auto results =
      run({steady(9, 0.1F), Recording::from_file(folder / "absent.wav"), steady(400, -0.5F), steady(9, 0.1F)});
  EXPECT_THAT(texts(results), ElementsAre("fine", AllOf(HasSubstr("absent.wav"), HasSubstr("No such file")),
                                          "cannot transcribe level -0.5: the model broke", "fine"));
}

TEST_F(Pipeline, RefusesABadOptionButIgnoresABadHint) {
  EXPECT_EQ(error_of([&] { run({}, {.recognition = {.language = "xx"}}); }), "no such language");
  std::vector<Recording> recordings{steady(1, 0), steady(1, 0)};
  recordings[0].language_hint = "de";
  recordings[1].language_hint = "xx";
  const auto results = run(recordings);
  EXPECT_EQ(results[0].transcript.language, "de");
  EXPECT_EQ(results[1].transcript.language + results[1].error, "");
  EXPECT_EQ(run(recordings, {.recognition = {.language = "fr"}})[0].transcript.language, "fr");
}

TEST_F(Pipeline, KeepsClipsWithinFullScale) { EXPECT_THAT(texts(run({steady(1, -20'000)})), ElementsAre("-100")); }

TEST_F(Pipeline, FindsSpeechAtAnyLevelAndNoneInNoise) {
  recognizer.own_limits.clip_seconds = 30;
  const std::vector<float> speech = read_audio(hello, kRate);
  const double length = static_cast<double>(speech.size()) / kRate;
  for (const float gain : {1.0F, 0.03F, 0.005F, 32768.0F}) {
    SCOPED_TRACE(gain);
    std::vector<float> samples(size_t{7} * kRate);
    for (const float sample : speech) samples.push_back(gain * sample);
    samples.resize(samples.size() + (size_t{5} * kRate));
    const std::vector<Segment> segments = speech_in(samples);
    ASSERT_EQ(segments.size(), 1);
    EXPECT_NEAR(segments[0].start, 6.7, 0.3);
    EXPECT_NEAR(segments[0].end, 7.4 + length, 0.4);
  }
  for (const float deviation : {0.0F, 0.001F, 0.1F}) {
    const Tensor noise = random_tensor({int64_t{10} * kRate}, 1, deviation + 1e-30F);
    EXPECT_THAT(speech_in({noise.values<float>().begin(), noise.values<float>().end()}), IsEmpty()) << deviation;
  }
}

TEST_F(Pipeline, DetectsTheSameInOneCallAsInMany) {
  const std::unique_ptr<Session> model = engine->load_bytes(silero_vad_model());
  const std::vector<float> speech = read_audio(hello, kRate);
  SpeechDetector detector(*model);
  std::vector<float> pieces = detector.detect(std::span(speech).first(21 * kSpeechFrameSamples));
  for (const float probability : detector.detect(std::span(speech).subspan(21 * kSpeechFrameSamples)))
    pieces.push_back(probability);
  EXPECT_LT(relative_difference(Tensor::of(pieces), Tensor::of(SpeechDetector(*model).detect(speech))), 1e-4);
}

TEST_F(Pipeline, ReadsAManifestHoweverItWasSaved) {
  const std::string lines =
      "\r\n{\"audio_filepath\": \"a b.wav\", \"text\": \"one\", \"offset\": 1.5, \"duration\": 2, \"lang\": "
      "\"de-DE\"}\r\n"
      "{\"audio_filepath\": \"x.wav\", \"text\": null}\r\n \r\n{\"audio_filepath\": \"/b.wav\", \"text\": \"\"}";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : lines) utf16 += {letter, '\0'};
  for (const std::string& content : {lines, "\xEF\xBB\xBF" + lines, utf16}) {
    monitor.notes.clear();
    const std::vector<ManifestItem> items = read_manifest(folder.write("set/list.jsonl", content), monitor);
    ASSERT_EQ(items.size(), 2);
    EXPECT_EQ(items[0].file, folder / "set/a b.wav");
    EXPECT_EQ(fmt("{} {} {} {}", items[0].text, items[0].range.offset, items[0].range.duration.value_or(0),
                  items[0].language),
              "one 1.5 2 de");
    EXPECT_EQ(items[1].file, "/b.wav");
    EXPECT_FALSE(items[1].range.duration);
    EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("skipping 1 line")));
  }
}

TEST_F(Pipeline, NamesTheLineOfABadManifest) {
  const auto refusal = [&](const std::string& line) {
    return error_of([&] { read_manifest(folder.write("list.jsonl", "\n" + line), monitor); });
  };
  EXPECT_THAT(refusal("a.wav,hello"), HasSubstr("list.jsonl, line 2: expected one JSON object"));
  EXPECT_THAT(refusal(R"({"text": "a"})"), HasSubstr("line 2: \"audio_filepath\" is missing"));
  EXPECT_THAT(refusal(R"({"audio_filepath": "a"})"), HasSubstr("line 2: \"text\" is missing"));
  EXPECT_THAT(refusal(R"({"audio_filepath": "a", "text": 5})"), HasSubstr("a string for \"text\", found number"));
  EXPECT_THAT(refusal(R"({"audio_filepath": "a", "text": "", "offset": -1})"), HasSubstr("\"offset\", found -1"));
  EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(refusal(""), HasSubstr("lists no recording"));
}

TEST_F(Pipeline, ScoresACorpusAsAWhole) {
  recognizer.say = [](const Clip&) { return "The cat, sat."; };
  const std::vector<ManifestItem> items{{hello, {.duration = 1}, "THE CAT SAT"},
                                        {folder / "absent.wav", {}, "not counted"},
                                        {hello, {.offset = 0.5, .duration = 0.5}, "the bat sat on it"}};
  const auto report = nlohmann::json::parse(to_json(evaluate(transcriber, items, {.vad = false}, monitor)));
  EXPECT_DOUBLE_EQ(report["wer"], 3.0 / 8);
  EXPECT_DOUBLE_EQ(report["cer"], 7.0 / 28);
  EXPECT_DOUBLE_EQ(report["audio_seconds"], 1.5);
  EXPECT_GT(report["compute_seconds"].get<double>(), 0);
  EXPECT_EQ(report["failures"].get<int>(), 1);
  EXPECT_EQ(report["items"][0]["reference"].get<std::string>(), "THE CAT SAT");
  EXPECT_EQ(report["items"][0]["hypothesis"].get<std::string>(), "The cat, sat.");
  EXPECT_THAT(error_of([&] { evaluate(transcriber, {&items[1], 1}, {}, monitor); }), HasSubstr("absent.wav"));
}

TEST(Transcript, JoinsWithSpacesExceptBetweenScriptsThatUseNone) {
  std::string text;
  for (const char* more : {"Hello.", "", "你好。", "こんにちは", "안녕", "하세요"}) append_text(text, more);
  EXPECT_EQ(text, "Hello. 你好。こんにちは 안녕 하세요");
}

TEST(Transcript, IsWrittenInEachFormat) {
  const Transcript transcript{
      .file = "caf\xE9.wav",
      .text = "Hi. \"a\"\t<b> &\n\n--> c",
      .language = "en",
      .duration = 3700,
      .segments = {{{0.5, 59.9996, "Hi.", {{"Hi", 0.5}}}, "", "happy"}, {{3661.25, 3661.25, "\"a\"\t<b> &\n\n--> c"}}}};
  const auto written = [&](const char* name) { return render(transcript, transcript_format(name).value()); };
  EXPECT_EQ(written("TXT"), "Hi. \"a\" <b> &  --> c\n");
  EXPECT_EQ(
      written("srt"),
      "1\n00:00:00,500 --> 00:01:00,000\nHi.\n\n2\n01:01:01,250 --> 01:01:01,251\n\"a\" <\u2060b> &  --\u2060> c\n\n");
  EXPECT_EQ(written("vtt"),
            "WEBVTT\n\n00:00:00.500 --> 00:01:00.000\nHi.\n\n"
            "01:01:01.250 --> 01:01:01.251\n\"a\" &lt;b&gt; &amp;  --&gt; c\n\n");
  EXPECT_EQ(written("tsv"), "start\tend\ttext\n500\t60000\tHi.\n3661250\t3661250\t\"\"\"a\"\" <b> &  --> c\"\n");
  EXPECT_EQ(written("jsonl"),
            "{\"file\":\"caf\uFFFD.wav\","
            R"("text":"Hi. \"a\"\t<b> &\n\n--> c","language":"en","duration":3700.0,"segments":[)"
            R"({"start":0.5,"end":60.0,"text":"Hi.","emotion":"happy","tokens":[{"piece":"Hi","start":0.5}]},)"
            R"({"start":3661.25,"end":3661.25,"text":"\"a\"\t<b> &\n\n--> c"}]})"
            "\n");
  EXPECT_TRUE(nlohmann::json::parse(written("json")) == nlohmann::json::parse(written("jsonl")));
  EXPECT_FALSE(transcript_format("doc"));
  EXPECT_EQ(render({}, TranscriptFormat::vtt), "WEBVTT\n\n");
}

}  // namespace
}  // namespace voxport
