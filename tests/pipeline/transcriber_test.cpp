#include "pipeline/transcribe/transcriber.h"

#include <sys/stat.h>

#include <cmath>
#include <future>
#include <nlohmann/json.hpp>
#include <semaphore>

#include "base/files/output.h"
#include "pipeline/jobs/input_files.h"
#include "pipeline/transcribe/evaluation.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::IsEmpty;

constexpr int kRate = kRecognizerSampleRate;

Recording endless(std::atomic<int>& seconds_read) {
  struct Endless : AudioSource {
    explicit Endless(std::atomic<int>& counter) : seconds(&counter) {}
    std::span<const float> read() override {
      ++*seconds;
      return second;
    }
    double expected_duration() const override { return 0; }

    std::atomic<int>* seconds;
    std::vector<float> second = std::vector<float>(kRate, 0.5F);
  };
  return {"endless", [&](Monitor&) { return std::make_unique<Endless>(seconds_read); }};
}

// Says what a test tells it to, by default each clip's first sample in hundredths.
struct ScriptedRecognizer : Recognizer {
  RecognizerLimits limits() const override { return own_limits; }

  RecognitionCapabilities capabilities() const override {
    return {{.options = {"prompt"}, .languages = {"de", "en", "fr", "zh"}}};
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    ++running;
    EXPECT_TRUE(eventually([&] { return !held; }));
    --running;
    const std::scoped_lock lock(mutex);
    batch_sizes.push_back(clips.size());
    std::vector<Recognition> results;
    for (const Clip& clip : clips) {
      const Phrase phrase{.end = static_cast<double>(clip.samples.size()) / kRate, .text = say(clip)};
      results.push_back({.phrases = {phrase}, .language = clip.recording->options.language});
    }
    return results;
  }

  // Batches wait until they are released.
  void hold() { held = true; }
  void release() { held = false; }

  RecognizerLimits own_limits{.clip_seconds = 10, .batch_clips = 4, .batch_seconds = 40};
  std::function<std::string(const Clip&)> say = [](const Clip& clip) {
    return std::to_string(std::lround(100 * clip.samples[0]));
  };
  std::atomic<bool> held = false;
  mutable std::atomic<int> running = 0;
  mutable std::mutex mutex;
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
    std::string text;
    const auto segments_ready = [&](size_t index, const Transcript& part) {
      EXPECT_EQ(index, results.size());
      append_text(text, part.text);
    };
    const auto finished = [&](TranscribeResult result) {
      EXPECT_EQ(result.index, results.size());
      EXPECT_TRUE(std::exchange(text, {}) == result.transcript.text || !result.error.empty());
      results.push_back(std::move(result));
    };
    transcriber().transcribe(recordings, options, monitor, {segments_ready, finished});
    return results;
  }

  // A call on a thread of its own, which gives its texts and errors joined.
  std::future<std::string> start(const std::vector<Recording>& recordings, const std::string& prompt) {
    return std::async(std::launch::async, [=, &shared = transcriber()] {
      Monitor quiet;
      std::string text;
      shared.transcribe(
          recordings, {.recognition = {.prompt = prompt}, .vad = false}, quiet,
          {.finished = [&](const TranscribeResult& result) { text += result.transcript.text + result.error; }});
      return text;
    });
  }

  // Made on first use, since it keeps the limits that the recognizer has then.
  const Transcriber& transcriber() {
    if (!made) made.emplace(recognizer, workers);
    return *made;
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

  ScriptedRecognizer recognizer;
  int workers = 1;
  std::optional<Transcriber> made;
  ProgressMonitor monitor;
  TemporaryFolder folder;
  fs::path hello = source_path("samples/hello.flac");
  std::vector<std::vector<float>> storage;
};

TEST_F(Pipeline, DeliversRecordingsInOrder) {
  const auto results =
      run({steady(2, 0.01F), steady(8, 0.02F), steady(0, 0), steady(2.1, 0.03F), steady(1.0 / kRate, 0.04F)});
  EXPECT_THAT(texts(results), ElementsAre("1", "2", "", "3", "4"));
  EXPECT_EQ(results[3].transcript.duration, 2.1);
}

TEST_F(Pipeline, PutsClipsBackInOrderAndReportsProgress) {
  workers = 3;
  std::vector<float> samples;
  for (const int seconds : {9, 7, 9, 7, 9}) {
    samples.resize(samples.size() + ((seconds * kRate) - (kRate / 2)), 0.5F);
    samples.resize(samples.size() + (kRate / 2), 0);
  }
  const Transcript transcript = run({Recording::from_samples("long", samples, kRate)}).at(0).transcript;
  EXPECT_EQ(transcript.segments.size(), 5);
  double reached = 0;
  for (const Segment& segment : transcript.segments)
    EXPECT_NEAR(segment.start, std::exchange(reached, segment.end), 1e-9);
  EXPECT_NEAR(reached, 41, 1e-9);
  EXPECT_TRUE(std::ranges::is_sorted(std::views::keys(monitor.reports)));
  EXPECT_EQ(std::ranges::count(monitor.reports, std::pair(41.0, 41.0)), 1);
  EXPECT_EQ(monitor.reports.back(), std::pair(41.0, 41.0));
}

TEST_F(Pipeline, ClipsHaveTheModelsUsualLengthUnlessTheUserChoosesAnotherThatItTakes) {
  recognizer.own_limits.usual_clip_seconds = 7;
  const auto longest_clip = [&](std::optional<double> wanted) {
    size_t longest = 0;
    recognizer.say = [&](const Clip& clip) {
      longest = std::max(longest, clip.samples.size());
      return "words";
    };
    run({steady(9.5, 0.5F)}, {.vad = false, .clip_seconds = wanted});
    return static_cast<double>(longest) / kRate;
  };
  EXPECT_THAT(longest_clip({}), AllOf(testing::Gt(4.5), testing::Le(7)));
  EXPECT_LE(longest_clip(5), 5);
  EXPECT_EQ(longest_clip(10), 9.5);
  EXPECT_THAT(error_of([&] { longest_clip(11); }), HasSubstr("at most 10 s"));
}

TEST_F(Pipeline, HoldsLittleOfAnEndlessSourceAndStopsWhenCancelled) {
  std::atomic<int> read = 0;
  double recognized = 0;
  recognizer.say = [&](const Clip& clip) {
    EXPECT_LT(read - recognized, 250);
    recognized += static_cast<double>(clip.samples.size()) / kRate;
    return "words";
  };
  const TranscribeListener listener{
      .segments_ready = [&](size_t, const Transcript& part) { monitor.cancel = part.duration > 600; }};
  EXPECT_EQ(error_of([&] { transcriber().transcribe({{endless(read)}}, {.vad = false}, monitor, listener); }),
            "cancelled");
  EXPECT_EQ(transcriber().load().waiting_clips, 0);
  made.reset();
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
  EXPECT_EQ(results[1].fault, Fault::audio);
  EXPECT_EQ(results[2].fault, Fault::model);
}

TEST_F(Pipeline, RefusesABadOptionButIgnoresABadHint) {
  EXPECT_THAT(error_of([&] { run({}, {.recognition = {.language = "xx"}}); }), testing::HasSubstr("language 'xx'"));
  std::vector<Recording> recordings{steady(1, 0), steady(1, 0)};
  recordings[0].language_hint = "de";
  recordings[1].language_hint = "xx";
  const auto results = run(recordings);
  EXPECT_EQ(results[0].transcript.language, "de");
  EXPECT_EQ(results[1].transcript.language + results[1].error, "");
  EXPECT_EQ(run(recordings, {.recognition = {.language = "fr"}, .vad = false})[0].transcript.language, "fr");
  // Silence is in no language.
  EXPECT_EQ(run(recordings, {.recognition = {.language = "fr"}})[0].transcript.language, "");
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

TEST_F(Pipeline, NotesAManifestsUnknownLanguages) {
  read_manifest(folder.write("list.jsonl", R"({"audio_filepath": "a", "text": "", "lang": "eng"})"), monitor);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("unknown \"lang\" 'eng'")));
  EXPECT_EQ(list_recordings(folder / "list.jsonl").at(0).language, "");
}

TEST_F(Pipeline, NamesTheLineOfABadManifest) {
  const auto refusal = [&](const std::string& line) {
    return error_of([&] { read_manifest(folder.write("list.jsonl", "\n" + line), monitor); });
  };
  EXPECT_THAT(refusal("a.wav,hello"), HasSubstr("list.jsonl: line 2: expected one JSON object"));
  EXPECT_THAT(refusal(R"({"audio_filepath": "a", "text": "", "duration": NaN})"), HasSubstr("\"duration\": NaN}'"));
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
  const auto report = nlohmann::json::parse(to_json(evaluate(transcriber(), items, {.vad = false}, monitor)));
  EXPECT_DOUBLE_EQ(report["wer"], 3.0 / 8);
  EXPECT_DOUBLE_EQ(report["cer"], 7.0 / 28);
  EXPECT_DOUBLE_EQ(report["audio_seconds"], 1.5);
  EXPECT_GT(report["compute_seconds"].get<double>(), 0);
  EXPECT_EQ(report["failures"].get<int>(), 1);
  EXPECT_EQ(report["items"][0]["reference"].get<std::string>(), "THE CAT SAT");
  EXPECT_EQ(report["items"][0]["hypothesis"].get<std::string>(), "The cat, sat.");
  EXPECT_THAT(error_of([&] { evaluate(transcriber(), {&items[1], 1}, {}, monitor); }), HasSubstr("absent.wav"));
}

TEST_F(Pipeline, GivesChannelsAsOneTimeline) {
  recognizer.own_limits.clip_seconds = 30;
  const std::vector<float> speech = read_audio(hello, kRate);
  // The left channel speaks first and last, and the right one between.
  std::string content;
  for (const int channel : {0, 1, 0}) {
    for (const float sample : speech) {
      std::array<int16_t, 2> frame{};
      frame.at(channel) = static_cast<int16_t>(sample * 32767);
      content.append(reinterpret_cast<const char*>(frame.data()), sizeof frame);
    }
    content.append(size_t{4} * kRate, '\0');
  }
  const fs::path file = folder.write("call.raw", content);
  const auto result_of = [&](int channel) {
    return run({Recording::from_file(file, {}, {.channel = channel, .raw_rate = kRate, .raw_channels = 2})}, {}).at(0);
  };
  const auto on = [](int channel) { return testing::Field(&Segment::channel, channel); };
  EXPECT_THAT(result_of(kEachChannel).transcript.segments, ElementsAre(on(1), on(2), on(1)));
  EXPECT_THAT(result_of(2).transcript.segments, ElementsAre(on(0)));
  EXPECT_THAT(result_of(3).error, AllOf(HasSubstr("channel 3"), HasSubstr("only 2")));
}

TEST_F(Pipeline, HearsAnUtteranceWhileItsPipeIsStillOpen) {
  recognizer.own_limits = {.clip_seconds = 30, .fixed_window = true};
  std::string content;
  for (const float sample : read_audio(hello, kRate)) {
    const auto number = static_cast<int16_t>(sample * 32767);
    content.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  content.append(size_t{3} * kRate, '\0');
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  std::counting_semaphore<> delivered(0);
  const std::jthread writer([&] {
    OutputFile pipe(folder / "pipe");
    for (int utterance = 0; utterance < 2; ++utterance) {
      pipe.write(content);
      EXPECT_TRUE(delivered.try_acquire_for(kPatience));
    }
  });
  std::vector<double> starts;
  transcriber().transcribe({{Recording::from_file(folder / "pipe", {}, {.raw_rate = kRate})}}, {}, monitor,
                           {.segments_ready =
                                [&](size_t, const Transcript& part) {
                                  starts.push_back(part.segments.at(0).start);
                                  delivered.release();
                                },
                            .finished = [](const TranscribeResult& result) { EXPECT_EQ(result.transcript.text, ""); },
                            .keeps_segments = false});
  EXPECT_THAT(starts,
              ElementsAre(DoubleNear(0, 0.1), DoubleNear(static_cast<double>(content.size()) / 2 / kRate, 0.6)));
}

TEST_F(Pipeline, RefusesWhatLastsLongerThanTheLimit) {
  std::atomic<int> read = 0;
  const auto results = run({steady(61, 0.01F), endless(read), steady(59, 0.01F)}, {.vad = false, .max_seconds = 60});
  EXPECT_EQ(results[0].error, "cannot transcribe level 0.01: it is longer than the limit of 60 s");
  EXPECT_EQ(results[1].fault, Fault::too_long);
  EXPECT_LT(read, 70);
  EXPECT_EQ(results[2].fault, Fault::none);
}

TEST_F(Pipeline, CallsShareABatchAndKeepTheirOptions) {
  recognizer.say = [](const Clip& clip) { return clip.recording->options.prompt; };
  recognizer.hold();
  auto first = start({steady(5, 0)}, "first");
  ASSERT_TRUE(eventually([&] { return recognizer.running == 1; }));
  auto second = start({steady(5, 0)}, "second");
  auto third = start({steady(5, 0)}, "third");
  ASSERT_TRUE(eventually([&] { return transcriber().load().waiting_clips == 2; }));
  recognizer.release();
  EXPECT_EQ(first.get() + second.get() + third.get(), "firstsecondthird");
  EXPECT_THAT(recognizer.batch_sizes, ElementsAre(1, 2));
}

TEST_F(Pipeline, AShortCallGoesBeforeTheRestOfALongOne) {
  std::vector<std::string> order;
  recognizer.own_limits.batch_clips = 1;
  recognizer.say = [&](const Clip& clip) { return order.emplace_back(clip.recording->options.prompt); };
  recognizer.hold();
  auto long_call = start({steady(100, 0.1F)}, "long");
  ASSERT_TRUE(eventually([&] { return recognizer.running == 1 && transcriber().load().waiting_clips == 4; }));
  auto short_call = start({steady(1, 0)}, "short");
  ASSERT_TRUE(eventually([&] { return transcriber().load().waiting_clips == 5; }));
  recognizer.release();
  long_call.wait();
  short_call.wait();
  EXPECT_EQ(order.at(1), "short");
}

TEST_F(Pipeline, CancellingACallDropsOnlyItsOwnWork) {
  struct Leaving : Monitor {
    bool cancelled() const override { return left; }
    std::atomic<bool> left = false;
  } leaving;
  recognizer.hold();
  auto staying = start({steady(5, 0.01F)}, "");
  ASSERT_TRUE(eventually([&] { return recognizer.running == 1; }));
  const std::vector recordings{steady(100, 0.02F)};
  auto cancelled = std::async(std::launch::async, [&] {
    return error_of([&] { transcriber().transcribe(recordings, {.vad = false}, leaving, {}); });
  });
  ASSERT_TRUE(eventually([&] { return transcriber().load().waiting_clips > 0; }));
  leaving.left = true;
  EXPECT_EQ(cancelled.get(), "cancelled");
  EXPECT_EQ(transcriber().load().waiting_clips, 0);
  recognizer.release();
  EXPECT_EQ(staying.get(), "1");
  EXPECT_THAT(recognizer.batch_sizes, ElementsAre(1));
}

TEST_F(Pipeline, ABadClipSparesItsNeighbourInTheBatch) {
  recognizer.say = [](const Clip& clip) {
    require(clip.samples[0] > 0, "the model broke");
    return "fine";
  };
  recognizer.hold();
  auto first = start({steady(5, 0.1F)}, "");
  ASSERT_TRUE(eventually([&] { return recognizer.running == 1; }));
  auto bad = start({steady(5, -0.5F)}, "");
  auto good = start({steady(5, 0.1F)}, "");
  ASSERT_TRUE(eventually([&] { return transcriber().load().waiting_clips == 2; }));
  recognizer.release();
  EXPECT_EQ(first.get(), "fine");
  EXPECT_EQ(bad.get(), "cannot transcribe level -0.5: the model broke");
  EXPECT_EQ(good.get(), "fine");
  EXPECT_THAT(recognizer.batch_sizes, ElementsAre(1, 2, 1, 1));
}

TEST_F(Pipeline, RunsBatchesSideBySide) {
  workers = 3;
  recognizer.hold();
  auto call = start({steady(9, 0.01F), steady(4, 0.02F), steady(1, 0.03F), steady(2, 0.04F)}, "");
  EXPECT_TRUE(eventually([&] { return recognizer.running == 3; }));
  recognizer.release();
  EXPECT_EQ(call.get(), "1234");
}

TEST_F(Pipeline, TheFirstClipAloneDecidesTheLanguageUnderAnyLoad) {
  workers = 4;
  recognizer.own_limits = {.clip_seconds = 1, .fixed_window = true, .batch_clips = 3, .batch_seconds = 3};
  // Like Whisper, it detects where it has to; unlike it, it then spoils the context of every later clip.
  recognizer.say = [](const Clip& clip) {
    std::string& language = clip.recording->detected_language;
    if (!language.empty()) return std::exchange(language, "spoiled");
    return language = std::to_string(std::lround(100 * clip.samples[0]));
  };
  std::vector<std::future<std::string>> calls;
  for (int number = 1; number <= 8; ++number) {
    Recording recording = steady(12, 0.5F);
    storage.back()[0] = static_cast<float>(number) / 100;
    calls.push_back(start({recording, recording}, ""));
  }
  for (int number = 1; number <= 8; ++number) {
    EXPECT_THAT(calls[number - 1].get(), testing::MatchesRegex(fmt("[{} ]+", number)));
  }
}

using Batches = std::vector<std::vector<size_t>>;

// `callers` has a letter for each clip.
Batches batches(const RecognizerLimits& limits, const std::vector<double>& seconds, std::string_view callers) {
  static constexpr std::array<char, 2> kCallers{};
  BatchQueue queue(limits);
  for (size_t index = 0; index < seconds.size(); ++index) {
    queue.push(
        {std::make_shared<Track>(Track{.caller = &kCallers.at(callers[index] - 'a'), .stage = Track::Stage::open}),
         {.samples = std::vector<float>(std::lround(seconds[index] * kRate)), .track = index}});
  }
  Batches result;
  while (queue.can_start()) {
    result.emplace_back();
    for (const QueuedClip& queued : queue.take_batch()) result.back().push_back(queued.clip.track);
  }
  return result;
}

TEST(BatchQueue, GroupsLikeLengthsWithinTheLimitsAndTakesCallersInTurn) {
  const std::vector<double> seconds{2, 9, 2.2, 10, 1.9, 9.5, 2.1, 25};
  const RecognizerLimits variable{.batch_clips = 3, .batch_seconds = 20};
  const RecognizerLimits fixed{.fixed_window = true, .batch_clips = 3, .batch_seconds = 90};
  EXPECT_EQ(batches(variable, seconds, "aaaaaaaa"), (Batches{{0, 4, 6}, {1, 5}, {2}, {3}, {7}}));
  EXPECT_EQ(batches(variable, seconds, "aaaaaaab"), (Batches{{0, 4, 6}, {7}, {1, 5}, {2}, {3}}));
  EXPECT_EQ(batches(fixed, seconds, "aaaaaaaa"), (Batches{{0, 1, 2}, {3, 4, 5}, {6, 7}}));
  EXPECT_EQ(batches(fixed, seconds, "aaaaaaab"), (Batches{{0, 1, 7}, {2, 3, 4}, {5, 6}}));
}

}  // namespace
}  // namespace voxport
