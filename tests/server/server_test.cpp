// The server and the scheduler under concurrent requests, with models that a test can hold still. These also run
// under ThreadSanitizer; the tests with real clients are in tests/python.

#include "server/server.h"

#include <csignal>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "server/guard.h"
#include "server/test_client.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr int kRate = kRecognizerSampleRate;

// Holds back whoever passes, until it has a pass for them or they are cancelled.
struct Gate {
  void pass(const Monitor& monitor) {
    ++waiting;
    const auto take = [&] {
      int left = passes;
      return left > 0 && passes.compare_exchange_strong(left, left - 1);
    };
    while (!take() && !monitor.cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    --waiting;
    monitor.throw_if_cancelled();
  }

  void open() { passes = 1'000'000; }

  std::atomic<int> passes = 0;
  std::atomic<int> waiting = 0;
};

// Says each clip's first sample, in hundredths.
struct LevelRecognizer : Recognizer {
  RecognizerLimits limits() const override { return {.clip_seconds = 2, .batch_clips = 8, .batch_seconds = 16}; }
  RecognitionCapabilities capabilities() const override { return {}; }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const override {
    gate.pass(monitor);
    std::vector<Recognition> results;
    for (const Clip& clip : clips) {
      require(clip.samples[0] > 0, "/models/levels broke");
      results.push_back({.phrases = {{.end = 0.1, .text = std::to_string(std::lround(100 * clip.samples[0]))}}});
    }
    return results;
  }

  mutable Gate gate;
};

struct Log : Monitor {
  bool cancelled() const override { return stop; }

  std::atomic<bool> stop = false;
};

std::string transcription(double seconds, int level, std::string_view stream = "false",
                          std::string_view format = "text") {
  std::string wav;
  const auto encoder = AudioEncoder::open(AudioFormat::wav, kRate, {.append = [&](auto bytes) { wav += bytes; }});
  encoder->write(to_pcm16(std::vector<float>(std::lround(seconds * kRate), static_cast<float>(level) / 100)));
  return form_request("/v1/audio/transcriptions", {{"response_format", format}, {"stream", stream}, {"file", wav}});
}

std::string speech(std::string_view text, std::string_view format = "pcm") {
  return post_request("/v1/audio/speech", "application/json",
                      fmt(R"({{"input": "{}", "response_format": "{}"}})", text, format));
}

struct Serving : testing::Test {
  void start(const ServerLimits& limits = {}) {
    const auto transcribe = [&](auto recordings, TranscribeOptions options, Monitor& monitor, const auto& listener) {
      options.vad = false;
      TranscribeListener warning = listener;
      warning.finished = [&](TranscribeResult result) {
        for (const Warning& each : warnings) monitor.note("the upload: " + each.message);
        result.transcript.warnings = warnings;
        listener.finished(std::move(result));
      };
      transcriber.transcribe(recordings, options, monitor, warning);
    };
    // For each letter, a tenth of a second whose bytes are all that letter. It cannot say "!".
    const auto speak = [&](std::string_view text, const SpeakOptions&, const ByteSink& sink, Monitor& monitor) {
      for (const char letter : text) {
        speaker.pass(monitor);
        require(letter != '!', "the model broke");
        sink.append(std::string(4800, letter));
      }
      return SpeakReport();
    };
    const auto accept = [](const auto& /*options*/) {};
    ServedModels models{.recognition = {{"levels", {}, transcribe, [&] { return transcriber.load(); }}},
                        .speech = {{.id = "letters", .sample_rate = 24000, .check = accept, .speak = speak}}};
    server.emplace(std::move(models), ServerOptions{.port = 0, .limits = limits}, log);
    running = std::async(std::launch::async, [&] { server->run(); });
  }

  ~Serving() override {
    log.stop = true;
    recognizer.gate.open();
    speaker.open();
  }

  TestClient send(std::string_view request) const { return {server->port(), request}; }
  bool has_metric(std::string_view line) const {
    return send("GET /metrics HTTP/1.0\r\n\r\n").body().find(fmt("voxport_{}\n", line)) != std::string::npos;
  }

  LevelRecognizer recognizer;
  Transcriber transcriber{recognizer};
  std::vector<Warning> warnings;  // Of every transcript.
  Gate speaker;
  Log log;
  std::optional<Server> server;
  std::future<void> running;
};

TEST_F(Serving, ConcurrentRequestsShareABatchAndKeepTheirOwnText) {
  start();
  TestClient first = send(transcription(1, 99));
  ASSERT_TRUE(eventually([&] { return recognizer.gate.waiting == 1; }));
  std::vector<TestClient> others;
  for (int level = 1; level <= 6; ++level) others.push_back(send(transcription(1, level)));
  ASSERT_TRUE(eventually([&] { return transcriber.load().waiting_clips == 6; }));
  recognizer.gate.open();
  EXPECT_EQ(first.body(), "99\n");
  for (int level = 1; level <= 6; ++level) EXPECT_EQ(others[level - 1].body(), fmt("{}\n", level));
  EXPECT_TRUE(has_metric("batches_total{model=\"levels\"} 2"));
}

TEST_F(Serving, AShortUploadOvertakesALongOneWhoseSegmentsComeAsTheyAreHeard) {
  start();
  TestClient lengthy = send(transcription(120, 50, "true"));
  // The long one has then filled its share of the queue, and stands still.
  ASSERT_TRUE(eventually([&] { return transcriber.load().waiting_clips >= 8; }));
  TestClient brief = send(transcription(1, 7));
  while (!brief.has_answer()) {
    ASSERT_TRUE(eventually([&] { return recognizer.gate.waiting == 1; }));
    ++recognizer.gate.passes;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_EQ(brief.body(), "7\n");
  EXPECT_THAT(lengthy.read_until("\n\n"), HasSubstr("\"delta\":\"50"));
  EXPECT_TRUE(has_metric("requests_in_flight 1"));
  recognizer.gate.open();
  EXPECT_THAT(lengthy.body(), EndsWith("data: [DONE]\n\n"));
}

TEST_F(Serving, AFullQueueRefusesUntilAClientLeavesAndItsWorkIsDropped) {
  start({.requests = 2});
  std::optional<TestClient> listening = send(transcription(60, 1));
  std::optional<TestClient> speaking = send(speech("ab"));
  ASSERT_TRUE(eventually([&] { return recognizer.gate.waiting == 1 && speaker.waiting == 1; }));
  EXPECT_THAT(send(speech("c")).whole(), testing::AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("Retry-After: ")));
  EXPECT_THAT(send("GET /health HTTP/1.0\r\n\r\n").whole(), StartsWith("HTTP/1.1 200"));

  listening.reset();
  speaking.reset();
  ASSERT_TRUE(eventually([&] { return has_metric("requests_in_flight 0") && recognizer.gate.waiting == 0; }));
  EXPECT_EQ(transcriber.load().waiting_clips, 0);
  EXPECT_EQ(speaker.waiting, 0);
  recognizer.gate.open();
  EXPECT_EQ(send(transcription(1, 2)).body(), "2\n");
  EXPECT_TRUE(has_metric("batches_total{model=\"levels\"} 2"));
}

TEST_F(Serving, StoppingAnswersWhatIsUnderWayAndSendsIdleClientsAway) {
  start();
  TestClient idle = send("");
  TestClient listening = send(transcription(1, 3, "true"));
  TestClient speaking = send(speech("ab"));
  ASSERT_TRUE(eventually([&] { return recognizer.gate.waiting == 1 && speaker.waiting == 1; }));
  log.stop = true;
  EXPECT_EQ(idle.whole(), "");
  EXPECT_THAT(error_of([&] { send(""); }), HasSubstr("refused"));
  recognizer.gate.open();
  speaker.open();
  EXPECT_THAT(listening.body(), HasSubstr("\"text\":\"3\""));
  EXPECT_EQ(speaking.body(), std::string(4800, 'a') + std::string(4800, 'b'));
  running.get();
}

TEST_F(Serving, SpeechIsSentAsItIsMadeAndLongTextsTakeTurns) {
  start();
  std::vector<TestClient> lengthy;
  lengthy.reserve(Service::kConcurrentSyntheses);
  for (int i = 0; i < Service::kConcurrentSyntheses; ++i) lengthy.push_back(send(speech(std::string(1000, 'l'))));
  ASSERT_TRUE(eventually([&] { return speaker.waiting == Service::kConcurrentSyntheses; }));
  TestClient brief = send(speech("st"));
  while (!brief.has_answer()) {
    ++speaker.passes;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_LE(speaker.waiting, Service::kConcurrentSyntheses);
  }
  brief.read_until("ssss");
  EXPECT_TRUE(has_metric("requests_in_flight 3"));
}

TEST_F(Serving, AClientThatDoesNotReadIsDropped) {
  start({.idle_seconds = 0.2});
  speaker.open();
  const TestClient deaf = send(speech(std::string(100'000, 'a')));
  EXPECT_TRUE(eventually([&] { return has_metric("requests_total{route=\"/v1/audio/speech\",status=\"499\"} 1"); }));
}

TEST_F(Serving, IdleConnectionsMakeWayForANewClient) {
  start({.requests = 1, .idle_seconds = 1e6});
  std::vector<TestClient> idle;
  while (idle.size() < 300) idle.push_back(send(""));
  EXPECT_THAT(send("GET /health HTTP/1.0\r\n\r\n").whole(), StartsWith("HTTP/1.1 200"));
  // Which of them are sent away depends on when their threads start.
  const auto sent_away = std::ranges::find_if(idle, &TestClient::has_answer);
  ASSERT_NE(sent_away, idle.end());
  EXPECT_EQ(sent_away->whole(), "");
}

TEST_F(Serving, AConnectionCarriesRequestsUntilOneLeavesItsBodyUnread) {
  start();
  speaker.open();
  const std::string health = "GET /health HTTP/1.1\r\n\r\n";
  const std::string answers =
      send("HEAD /health HTTP/1.1\r\n\r\n" + replace_all(speech("a"), "HTTP/1.0", "HTTP/1.1") +
           fmt("GET /v1/models HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", health.size(), health))
          .whole();
  // Neither the HEAD nor the request inside a body gets this.
  EXPECT_THAT(answers, testing::Not(HasSubstr(R"("status":"ok")")));
  EXPECT_THAT(answers, testing::AllOf(HasSubstr("aaaa\r\n0\r\n\r\nHTTP/1.1 200"), EndsWith(R"("object":"list"})")));
}

TEST_F(Serving, AClientThatLeavesMidStreamRaisesNoSignal) {
  std::signal(SIGPIPE, SIG_DFL);
  start();
  speaker.open();
  send(speech(std::string(100'000, 'a'))).read_until("aaaa");
  EXPECT_TRUE(eventually([&] { return has_metric("requests_total{route=\"/v1/audio/speech\",status=\"499\"} 1"); }));
  EXPECT_EQ(std::signal(SIGPIPE, SIG_DFL), SIG_DFL);
}

TEST_F(Serving, AModelsFailureIsAnErrorOrAStreamWithoutItsEnd) {
  start();
  recognizer.gate.open();
  speaker.open();
  EXPECT_THAT(send(transcription(1, -5)).whole(),
              testing::AllOf(StartsWith("HTTP/1.1 500"), HasSubstr("its log"), testing::Not(HasSubstr("/models"))));
  EXPECT_THAT(send(speech("!")).whole(), StartsWith("HTTP/1.1 500"));
  const auto chunked = [&](std::string_view text) {
    return send(replace_all(speech(text), "HTTP/1.0", "HTTP/1.1\r\nConnection: close")).whole();
  };
  EXPECT_THAT(chunked("a"), EndsWith("aaaa\r\n0\r\n\r\n"));
  EXPECT_THAT(chunked("a!"), EndsWith("aaaa\r\n"));
  const std::string events = post_request("/v1/audio/speech", "", R"({"input": "a!", "stream_format": "sse"})");
  EXPECT_THAT(send(events).body(), EndsWith("\"type\":\"server_error\"}}\n\n"));
}

TEST_F(Serving, WarningsAreGivenOnceWithTheirTimes) {
  warnings = {{0.25, 0.5, "no words"}};
  start();
  recognizer.gate.open();
  const std::string expected = R"("warnings":[{"end":0.5,"message":"no words","start":0.25}])";
  for (const char* format : {"json", "verbose_json"}) {
    for (const char* stream : {"false", "true"}) {
      EXPECT_THAT(send(transcription(1, 3, stream, format)).body(), HasSubstr(expected));
    }
  }
  EXPECT_THAT(send(transcription(1, 3)).whole(), HasSubstr("Voxport-Warning: the upload: no words\r\n"));
}

TEST_F(Serving, TheHeadersSayWhenThereAreMoreWarningsThanTheyHold) {
  for (int i = 0; i < 12; ++i) warnings.push_back({0, 1, fmt("no words {}", i)});
  start();
  recognizer.gate.open();
  const std::string answer = send(transcription(1, 3)).whole();
  const size_t route = answer.find("/v1/audio/warnings/");
  ASSERT_NE(route, answer.npos);
  EXPECT_THAT(send(fmt("GET {} HTTP/1.0\r\n\r\n", answer.substr(route, answer.find('\r', route) - route))).body(),
              HasSubstr("no words 11"));
}

TEST_F(Serving, AnAnswerThatWasKeptAliveEndsWithItsWarningsOrIsBrokenOff) {
  warnings = {{0.25, 0.5, "no words"}};
  start({.keep_alive_seconds = 0});
  const auto answer = [&](int level) {
    TestClient client = send(replace_all(transcription(1, level), "HTTP/1.0", "HTTP/1.1\r\nConnection: close"));
    EXPECT_THAT(client.read_until("\r\n1\r\n\n\r\n"), StartsWith("HTTP/1.1 200"));
    ++recognizer.gate.passes;
    return client.whole();
  };
  EXPECT_THAT(answer(3), EndsWith("3\n\r\n0\r\nVoxport-Warning: the upload: no words\r\n\r\n"));
  EXPECT_THAT(answer(-3), EndsWith("\"type\":\"server_error\"}}\r\n"));
}

TEST_F(Serving, UploadsShareTheirRoomOnDiskAndGiveItBack) {
  // A second has 32,000 bytes.
  start({.disk_bytes = 100'000});
  TestClient first = send(transcription(2, 1));
  ASSERT_TRUE(eventually([&] { return recognizer.gate.waiting == 1; }));
  EXPECT_THAT(send(transcription(2, 2)).whole(),
              testing::AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("Retry-After: ")));
  recognizer.gate.open();
  EXPECT_THAT(first.body(), StartsWith("1"));
  ASSERT_TRUE(eventually([&] { return has_metric("requests_in_flight 0"); }));
  EXPECT_THAT(send(transcription(3, 3)).body(), StartsWith("3"));
}

TEST_F(Serving, ManyClientsOfEveryKindAtOnce) {
  start();
  recognizer.gate.open();
  speaker.open();
  const auto behave = [&](int level) {
    for (int round = 0; round < 5; ++round) {
      send(transcription(9, level, "true"));  // And leaves.
      EXPECT_EQ(send(transcription(1, level)).body(), fmt("{}\n", level));
      send(transcription(1, level).substr(0, 500));
      EXPECT_THAT(send(transcription(5, level, "true")).body(), EndsWith("data: [DONE]\n\n"));
      send(speech("abcdef", "opus"));
      EXPECT_THAT(send(speech("abc", round == 0 && level < 3 ? "aac" : "flac")).whole(), StartsWith("HTTP/1.1 200"));
      EXPECT_EQ(nlohmann::json::parse(send("GET /v1/models HTTP/1.0\r\n\r\n").body())["data"].size(), 2);
      EXPECT_FALSE(has_metric("requests_in_flight -1"));
    }
  };
  std::vector<std::jthread> clients;
  for (int level = 1; level <= 8; ++level) clients.emplace_back(behave, level);
  clients.clear();
  EXPECT_TRUE(eventually([&] { return has_metric("requests_in_flight 0"); }));
}

TEST(WarningLog, ForgetsTheOldestAnswersBeyondItsLimits) {
  WarningLog log;
  for (size_t i = 0; i <= WarningLog::kMostAnswers; ++i) log.keep(std::to_string(i), {"lost"});
  EXPECT_FALSE(log.find("0"));
  EXPECT_EQ(log.find("1"), std::vector<std::string>{"lost"});
  log.keep("large", {std::string(WarningLog::kMostBytes, 'x')});
  EXPECT_TRUE(log.find("large"));
  EXPECT_FALSE(log.find(std::to_string(WarningLog::kMostAnswers)));
}

TEST(Access, WarnsOfAnOpenAddressWithoutAKey) {
  for (const char* host : {"127.0.0.1", "127.8.0.1", "::1", "localhost"}) EXPECT_FALSE(check_access({.host = host}));
  for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "127.example.org"}) {
    EXPECT_THAT(check_access({.host = host}).value_or(""), HasSubstr("open to other machines"));
    EXPECT_FALSE(check_access({.host = host, .api_key = "key"}));
  }
  EXPECT_THAT(check_access({.allowed_origins = {"*"}}).value_or(""), HasSubstr("any site"));
  EXPECT_THAT(error_of([] { check_access({.allowed_origins = {"example.org"}}); }), HasSubstr("not an origin"));
  EXPECT_THAT(error_of([] { check_access({.api_key = "two words"}); }), HasSubstr("without spaces"));
}

}  // namespace
}  // namespace voxport
