// Whatever a caller gets wrong is an error, and its process goes on.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <thread>

#include "api/library.h"
#include "base/os/descriptor.h"
#include "engine/openvino/openvino.h"

namespace library_tests {
namespace {

vx::Recording sample() { return vx::Recording::floats(sample_floats().data(), sample_floats().size(), 16000); }

voxport_recording c_sample() {
  return {.size = sizeof(voxport_recording),
          .samples = sample_floats().data(),
          .count = sample_floats().size(),
          .sample_rate = 16000};
}

testing::AssertionResult is_usage(voxport_status status, const std::string& words) {
  const std::string message = voxport_last_error();
  if (status == VOXPORT_USAGE && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

TEST(Misuse, NullArguments) {
  voxport_transcriber* const t = transcriber().get();
  voxport_speaker* const s = speaker().get();
  const voxport_model model{.size = sizeof model, .name = "absent/absent/absent"};
  const voxport_recording recording = c_sample();
  const voxport_transcript transcript{.size = sizeof transcript};
  const std::array<const char*, 1> no_text{};
  const std::array<const char*, 1> texts{"Hi."};
  char stale = 0;
  char* text = &stale;
  int rate = 0;
  for (const auto& call : std::vector<std::function<voxport_status()>>{
           [&] { return voxport_locate(nullptr, nullptr, nullptr, &text); },
           [&] { return voxport_locate(&model, nullptr, nullptr, nullptr); },
           [&] { return voxport_inspect(nullptr, nullptr, &text); },
           [&] { return voxport_inspect(&model, nullptr, nullptr); },
           [&] { return voxport_models_list(nullptr, nullptr); },
           [&] { return voxport_models_pull(nullptr, nullptr, nullptr); },
           [&] { return voxport_models_remove(nullptr, nullptr); },
           [&] { return voxport_export(nullptr, "out", nullptr, nullptr, nullptr); },
           [&] { return voxport_export(&model, nullptr, nullptr, nullptr, nullptr); },
           [&] { return voxport_verify(nullptr, nullptr, nullptr, nullptr, nullptr); },
           [&] { return voxport_transcriber_load(nullptr, nullptr, nullptr, nullptr); },
           [&] { return voxport_transcriber_compile(nullptr); },
           [&] { return voxport_transcriber_release(nullptr); },
           [&] { return voxport_transcribe(nullptr, &recording, nullptr, nullptr, nullptr); },
           [&] { return voxport_transcribe(t, nullptr, nullptr, nullptr, nullptr); },
           [&] { return voxport_transcribe_batch(t, nullptr, 2, nullptr, nullptr); },
           [&] { return voxport_evaluate(t, nullptr, nullptr, nullptr, &text); },
           [&] { return voxport_evaluate(t, "set.jsonl", nullptr, nullptr, nullptr); },
           [&] { return voxport_list_recordings(nullptr, &text); },
           [&] { return voxport_list_recordings(".", nullptr); },
           [&] { return voxport_read_hotwords("sky", nullptr); },
           [&] { return voxport_output_state(nullptr, &rate); },
           [&] { return voxport_output_state("a.txt", nullptr); },
           [&] { return voxport_write_output(nullptr, "a", 1); },
           [&] { return voxport_write_output("a.txt", nullptr, 1); },
           [&] { return voxport_format_transcript(nullptr, "txt", nullptr, &text); },
           [&] { return voxport_format_transcript(&transcript, nullptr, nullptr, &text); },
           [&] { return voxport_format_transcript(&transcript, "txt", nullptr, nullptr); },
           [&] { return voxport_speaker_load(nullptr, nullptr, nullptr, nullptr); },
           [&] { return voxport_speaker_compile(nullptr); },
           [&] { return voxport_speaker_release(nullptr); },
           [&] { return voxport_speaker_sample_rate(nullptr, &rate); },
           [&] { return voxport_speaker_sample_rate(s, nullptr); },
           [&] { return voxport_speaker_voices(s, nullptr); },
           [&] { return voxport_speak(nullptr, "Hi.", "a.wav", nullptr, nullptr, nullptr); },
           [&] { return voxport_speak(s, nullptr, "a.wav", nullptr, nullptr, nullptr); },
           [&] { return voxport_speak_batch(s, nullptr, nullptr, 1, nullptr, nullptr); },
           [&] { return voxport_speak_batch(s, texts.data(), no_text.data(), 1, nullptr, nullptr); },
           [&] { return voxport_save_voice(s, nullptr, nullptr, nullptr); }}) {
    EXPECT_TRUE(is_usage(call(), "is null"));
  }
  EXPECT_EQ(text, nullptr);
  EXPECT_TRUE(is_usage(voxport_speak(s, "Hi.", nullptr, nullptr, nullptr, nullptr), "nowhere to go"));
  EXPECT_EQ(voxport_transcribe(t, &recording, nullptr, nullptr, nullptr), VOXPORT_OK);
  voxport_free(nullptr);
  voxport_transcriber_free(nullptr);
  voxport_speaker_free(nullptr);
}

TEST(Misuse, StructsOfOtherReleases) {
  const auto check = [](const voxport_transcribe_options& options) {
    return voxport_transcribe_batch(transcriber().get(), nullptr, 0, &options, nullptr);
  };
  for (const size_t size :
       {size_t{0}, size_t{1}, sizeof(void*), sizeof(voxport_transcribe_options) - 1, SIZE_MAX - 7}) {
    EXPECT_TRUE(is_usage(check({.size = size}), "sizeof")) << size;
  }
  // What lies past an older struct's end is not read.
  EXPECT_EQ(check({.size = offsetof(voxport_transcribe_options, translate), .translate = 1}), VOXPORT_OK);
  EXPECT_TRUE(is_usage(check({.size = sizeof(voxport_transcribe_options), .translate = 1}), "cannot use `translate`"));

  voxport_recording released = c_sample();
  released.size = offsetof(voxport_recording, track);
  released.track = -1;
  EXPECT_EQ(voxport_transcribe(transcriber().get(), &released, nullptr, nullptr, nullptr), VOXPORT_OK);
  released.size = sizeof released;
  EXPECT_TRUE(is_usage(voxport_transcribe(transcriber().get(), &released, nullptr, nullptr, nullptr), "track is -1"));

  struct Newer {
    voxport_recording known;
    int64_t unknown;
  };
  std::array<Newer, 2> newer{{{c_sample(), 0}, {c_sample(), 0}}};
  for (Newer& each : newer) each.known.size = sizeof each;
  int good = 0;
  const voxport_callbacks count{
      .size = sizeof count, .user = &good, .finished = [](void* user, size_t, const voxport_outcome* outcome) {
        *static_cast<int*>(user) += outcome->transcript->segment_count > 0 ? 1 : 0;
        return 0;
      }};
  const auto run = [&] { return voxport_transcribe_batch(transcriber().get(), &newer[0].known, 2, nullptr, &count); };
  EXPECT_EQ(run(), VOXPORT_OK);
  EXPECT_EQ(good, 2);
  newer[1].unknown = 1;
  EXPECT_TRUE(is_usage(run(), "does not have"));
  newer[1].known.size = sizeof(voxport_recording);
  EXPECT_TRUE(is_usage(run(), "same size"));
}

TEST(Misuse, OptionsThatMakeNoSense) {
  const TemporaryFolder folder;
  const vx::Model model{checkpoint("sensevoice")};
  const auto usage = [](const std::string& words, const std::function<void()>& action) {
    expect_error(VOXPORT_USAGE, words, action);
  };
  for (const auto& [run, words] : std::vector<std::pair<vx::RunOptions, std::string>>{
           {{.precision = "int3"}, "int3"},
           {{.engine = "steam"}, "steam"},
           {{.device = "cuda:x"}, "cuda:x"},
           {{.engine_options = {"alone"}}, "KEY=VALUE"},
           {{.threads = -1}, "`threads` must be from 0 to 1024"},
           {{.workers = 1000}, "`workers` must be from 0 to 256"},
           {{.group_size = 32}, "int4"},
           {{.compilation = static_cast<vx::Compile>(3)}, "compilation is 3"}}) {
    usage(words, [&] { const vx::Transcriber unused(model, run); });
  }
  usage("is empty", [] { vx::inspect({}); });
  usage("tflite", [&] { vx::export_bundle(model, folder / "a", {.format = "tflite"}); });
  usage("lots", [&] { vx::export_bundle(model, folder / "a", {.max_drift = "lots"}); });
  usage("window", [&] { vx::export_bundle(model, folder / "a", {.format = "coreml", .window_seconds = NAN}); });
  usage("Elvish", [] { transcriber().check({.language = "Elvish"}); });
  usage("beam_size", [] { transcriber().check({.beam_size = -2}); });
  usage("max_seconds", [] { transcriber().check({.max_seconds = NAN}); });
  usage("did you mean `beam_size`", [] { transcriber().check({.by_name = {"beam_sise=2"}}); });
  usage("NAME=VALUE", [] { transcriber().check({.by_name = {"vad"}}); });
  usage("cannot use `frames`", [] { speaker().check({.by_name = {"frames=2"}}); });
  // A name wins over its field.
  transcriber().check({.beam_size = -2, .by_name = {"beam_size=2"}});
  usage("null character", [] { transcriber().check({.prompt = {'a', '\0'}}); });
  usage("speed", [] { speaker().check({.speed = NAN}); });
  usage("not both", [] { speaker().check({.voice = "a", .voice_file = "b"}); });
  usage("midi", [&] { speaker().speak_to_file("Hi.", folder / "a.midi", voiced()); });
  usage("is empty", [&] { speaker().speak_to_file("Hi.", "", voiced()); });
  usage("two texts", [&] { speaker().speak_batch({"A.", "B."}, {folder / "a.wav", folder / "./a.wav"}, voiced()); });
  EXPECT_TRUE(fs::is_empty(folder.path()));
  vx::SpeakOptions options = voiced();
  options.lexicon = folder.write("words", "a = b");
  usage("also an input", [&] { speaker().speak_to_file("Hi.", options.lexicon, options); });
  EXPECT_THROW(vx::Speaker(model, fp32()), vx::Error);
  EXPECT_THROW(vx::Transcriber(speaker_model(), fp32()), vx::Error);
}

TEST(Misuse, RecordingsThatMakeNoSense) {
  const std::array<float, 3> three{};
  const float* samples = three.data();
  for (const auto& [recording, words] : std::vector<std::pair<vx::Recording, std::string>>{
           {{}, "found 0"},
           {{.path = "a.wav", .samples = samples}, "found 2"},
           {{.samples = samples, .count = 3}, "sample_rate is 0"},
           {{.samples = samples, .count = 3, .sample_rate = 16000, .channels = 2}, "no whole number"},
           {{.samples = samples, .count = 3, .sample_rate = 16000, .channels = -1}, "channels is -1"},
           {{.path = "a.wav", .channel = -2}, "channel is -2"},
           {{.path = "a.wav", .offset = NAN}, "offset"},
           {{.path = "a.wav", .language = "Elvish"}, "Elvish"}}) {
    expect_error(VOXPORT_USAGE, words, [&] { transcriber().transcribe(recording); });
  }
  expect_error(VOXPORT_FAILED, "cannot open", [] { transcriber().transcribe(vx::Recording::stream(-1)); });
  expect_error(VOXPORT_BAD_INPUT, "cannot read", [] { transcriber().transcribe(vx::Recording::memory("no sound")); });
  EXPECT_EQ(transcriber().transcribe(vx::Recording::floats(nullptr, 0, 16000)).duration, 0);

  std::vector<float> broken = sample_floats();
  broken[0] = NAN;
  broken[1] = INFINITY;
  std::string notes;
  const vx::Transcript heard = transcriber().transcribe(vx::Recording::floats(broken.data(), broken.size(), 16000), {},
                                                        {.note = [&](std::string_view note) { notes += note; }});
  broken[0] = broken[1] = 0;
  EXPECT_EQ(heard.text, transcriber().transcribe(vx::Recording::floats(broken.data(), broken.size(), 16000)).text);
  EXPECT_THAT(notes, HasSubstr("not numbers"));
}

TEST(Misuse, TranscriptsOfTheCallersOwn) {
  vx::Transcript own{.duration = 9, .segments = {{.text = "Caf\xE9.", .start = 1, .end = 3}, {.start = 5, .end = 4}}};
  EXPECT_THAT(own.format("SRT"), testing::StartsWith("1\n00:00:01,000 --> 00:00:03,200\nCaf\uFFFD.\n"));
  expect_error(VOXPORT_USAGE, "docx", [&] { own.format("docx"); });
  expect_error(VOXPORT_USAGE, "10 to 500", [&] { own.format("srt", {.line_width = 1}); });
  own.segments[0].end = INFINITY;
  expect_error(VOXPORT_USAGE, "inf", [&] { own.format("vtt"); });
  const voxport_transcript hollow{.size = sizeof hollow, .segment_count = 1};
  char* text = nullptr;
  EXPECT_TRUE(is_usage(voxport_format_transcript(&hollow, "txt", nullptr, &text), "is null"));
}

TEST(Misuse, HandlesThatAreFreedOrOfTheOtherKind) {
  const vx::Transcriber model({checkpoint("sensevoice")}, fp32());
  const std::string text = model.transcribe(sample()).text;
  const auto use_then_free = [&](size_t, const vx::Segment&) {
    EXPECT_EQ(model.transcribe(sample()).text, text);
    voxport_transcriber_free(model.get());
  };
  EXPECT_EQ(model.transcribe(sample(), {}, {.segment = use_then_free}).text, text);
  expect_error(VOXPORT_USAGE, "freed", [&] { model.transcribe(sample()); });
  EXPECT_TRUE(is_usage(voxport_speaker_compile(reinterpret_cast<voxport_speaker*>(transcriber().get())), "each other"));
}

TEST(Threads, ShareHandlesAndKeepTheirOwnErrors) {
  const std::string text = transcriber().transcribe(sample()).text;
  const std::string audio = speaker().speak("Hello.", voiced()).bytes;
  const auto work = [&](const std::string& language) {
    for (int round = 0; round < 3; ++round) {
      EXPECT_THROW(transcriber().check({.language = language}), vx::Error);
      EXPECT_EQ(transcriber().transcribe(sample()).text, text);
      EXPECT_TRUE(speaker().speak("Hello.", voiced()).bytes == audio);
      EXPECT_THAT(voxport_last_error(), HasSubstr(language));
    }
  };
  std::thread one(work, "Elvish");
  std::thread two(work, "Dwarvish");
  work("Entish");
  one.join();
  two.join();
}

TEST(Callbacks, CancelAndLeaveNothingBehind) {
  const TemporaryFolder folder;
  bool started = false;
  const vx::Callbacks at_once{.cancelled = [] { return true; }};
  const vx::Callbacks midway{.cancelled = [&] { return std::exchange(started, true); }};
  expect_error(VOXPORT_CANCELLED, "", [&] { vx::export_bundle({checkpoint("whisper")}, folder / "a", {}, at_once); });
  expect_error(VOXPORT_CANCELLED, "", [&] { vx::export_bundle({checkpoint("whisper")}, folder / "a", {}, midway); });
  EXPECT_TRUE(fs::is_empty(folder.path()));

  // Nothing ever comes from this pipe.
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const voxport::Descriptor pipe = voxport::Descriptor::open(folder / "pipe", voxport::OpenMode::update);
  started = false;
  expect_error(VOXPORT_CANCELLED, "", [&] { transcriber().transcribe(vx::Recording::stream(pipe.get()), {}, midway); });

  int calls = 0;
  const voxport_callbacks stop{
      .size = sizeof stop, .user = &calls, .segment = [](void* user, size_t, const voxport_segment*) {
        return ++*static_cast<int*>(user);
      }};
  const std::array recordings = {c_sample(), c_sample()};
  EXPECT_EQ(voxport_transcribe_batch(transcriber().get(), recordings.data(), 2, nullptr, &stop), VOXPORT_CANCELLED);
  EXPECT_EQ(calls, 1);
  EXPECT_NE(transcriber().transcribe(sample()).text, "");
}

TEST(Callbacks, WhatTheyThrowComesOutOfTheCall) {
  struct Own {};
  const auto fails = [](const auto&...) { throw Own(); };
  EXPECT_THROW(transcriber().transcribe(sample(), {}, {.progress = fails}), Own);
  EXPECT_THROW(transcriber().transcribe(sample(), {}, {.segment = fails}), Own);
  EXPECT_THROW(transcriber().transcribe_batch({sample(), sample()}, {}, {.finished = fails}), Own);
  EXPECT_THROW(speaker().speak("\u2603 man.", voiced(), {.note = fails}), Own);
  for (const std::string format : {"wav", "mp3", "aac"}) {
    EXPECT_THROW(speaker().speak("One. Two.", voiced(format), {.audio = fails}), Own);
  }
  const voxport_callbacks unwrapped{.size = sizeof unwrapped, .poll = [](void*) -> int { throw Own(); }};
  EXPECT_EQ(voxport_transcribe_batch(transcriber().get(), nullptr, 0, nullptr, &unwrapped), VOXPORT_CANCELLED);
}

// Each runs in a new process, which must end with the status that it chose.
class Host : public testing::Test {
 protected:
  static constexpr int kChosen = 42;
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  [[noreturn]] static void end(bool well = true) { std::exit(well && !HasFailure() ? kChosen : 1); }
};

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

TEST_F(Host, KeepsItsSignalsAndOutlivesAPipeWithoutAReader) {
  const auto write_to_closed_pipe = [] {
    signal(SIGPIPE, SIG_DFL);
    const auto before = signal_handlers();
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) end(false);
    const auto hang_up = [&](auto...) {
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(sigismember(&blocked, SIGPIPE), 0);
      close(std::exchange(ends[0], -1));
    };
    expect_error(VOXPORT_FAILED, "Broken pipe", [&] {
      speaker().speak_to_file("One. Two.", "/dev/fd/" + std::to_string(ends[1]), voiced("pcm"), {.progress = hang_up});
    });
    EXPECT_THROW(transcriber().transcribe(vx::Recording::memory("for ffmpeg")), vx::Error);
    end(signal_handlers() == before);
  };
  EXPECT_EXIT(write_to_closed_pipe(), testing::ExitedWithCode(kChosen), "");
}

TEST_F(Host, MayExitStraightAfterCancellingAndFreeItsModelLater) {
  const auto leave = [](const std::string& engine) {
    // Made before the model, so it is destroyed after all that loading brings.
    static std::optional<vx::Transcriber> model;
    model.emplace(vx::Model{checkpoint("sensevoice")},
                  vx::RunOptions{.precision = "fp32", .engine = engine, .threads = 2});
    const auto stop = [](size_t, const vx::Outcome&) { throw std::runtime_error("enough"); };
    EXPECT_THROW(model->transcribe_batch(std::vector(40, sample()), {}, {.finished = stop}), std::runtime_error);
    end();
  };
  for (const std::string engine : {"onnxruntime", "openvino"}) {
    if (engine == "openvino" && !voxport::has_openvino()) GTEST_SKIP() << "built without OpenVINO";
    EXPECT_EXIT(leave(engine), testing::ExitedWithCode(kChosen), "") << engine;
  }
}

TEST_F(Host, GetsAnErrorAndNoDeadlockAfterAFork) {
  const auto use_in_child = [] {
    transcriber().transcribe(sample());
    if (fork() == 0) {
      expect_error(VOXPORT_USAGE, "fork", [] { transcriber().transcribe(sample()); });
      end();
    }
    int status = 0;
    wait(&status);
    end(WIFEXITED(status) && WEXITSTATUS(status) == kChosen);
  };
  EXPECT_EXIT(use_in_child(), testing::ExitedWithCode(kChosen), "");
}

}  // namespace
}  // namespace library_tests
