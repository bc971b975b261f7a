// libvoxport gives what the makers' code and the command line give.

#include <cstring>
#include <nlohmann/json.hpp>
#include <thread>

#include "api/library.h"
#include "base/os/descriptor.h"
#include "checkpoint/tensors/npz.h"
#include "engine/openvino/openvino.h"

namespace library_tests {
namespace {

using Json = nlohmann::json;

voxport::Tensor expected(const std::string& fixture_name, const std::string& key) {
  return voxport::read_npz(checkpoint(fixture_name) + "/../expected.npz").at(key).load();
}

vx::Recording sample_on_disk() { return vx::Recording::file(sample_file()); }

TEST(Library, ExportsOnlyWhatItsHeaderDeclares) {
  const std::string header = content_of(voxport::source_path("include/voxport/voxport.h"));
  std::vector<std::string> declared;
  for (const std::string_view line : voxport::split(header, '\n')) {
    if (line.starts_with("VOXPORT_API "))
      declared.emplace_back(voxport::split(line.substr(0, line.find('(')), ' ').back());
  }
  EXPECT_THAT(exported_symbols(), testing::UnorderedElementsAreArray(declared));
  EXPECT_THAT(run_built("bin/voxport", {"--version"}), HasSubstr(vx::library_version()));
}

TEST(Library, ExamplesPrintWhatTheProgramDoes) {
  const std::string model = voxport::source_path("tests/fixtures/bundles/format-1");
  const std::string text = run_voxport({"transcribe", sample_file(), "-m", model});
  EXPECT_GT(text.size(), 2);
  EXPECT_EQ(run_built("examples/transcribe_files", {model, sample_file(), sample_file()}), text + text);
  EXPECT_EQ(run_built("examples/subtitles", {model, sample_file()}),
            run_voxport({"transcribe", sample_file(), "-m", model, "-f", "srt"}));
}

TEST(Transcribing, GivesFunAsrsTextAndTags) {
  const vx::Transcript transcript = transcriber().transcribe(sample_on_disk(), {.vad = false});
  const std::string tagged(expected("sensevoice", "audio_text").bytes());
  const size_t last_tag = tagged.find("<|woitn|>");
  const vx::Segment& segment = transcript.segments.at(0);
  EXPECT_EQ("<|" + segment.language + "|><|" + segment.emotion + "|><|" + segment.event + "|>",
            tagged.substr(0, last_tag));
  EXPECT_EQ(transcript.text, voxport::trim(tagged.substr(last_tag + 9)));
}

TEST(Transcribing, WritesEveryFormatAsTheProgramDoes) {
  const TemporaryFolder folder;
  run_voxport({"transcribe", sample_file(), "-m", checkpoint("sensevoice"), "-o", folder.path(), "-f",
               "txt,json,jsonl,srt,vtt,tsv", "-l", "Japanese", "--itn", "--beam-size", "2", "--line-width", "12",
               "--cue-lines", "1", "--cue-seconds", "2"});
  const vx::Transcript transcript = transcriber().transcribe(
      sample_on_disk(), {.language = "Japanese", .beam_size = 2, .word_times = true, .itn = true});
  EXPECT_FALSE(transcript.segments.at(0).words.empty());
  for (const std::string format : {"txt", "json", "jsonl", "srt", "vtt", "tsv"}) {
    EXPECT_EQ(transcript.format(format, {12, 1, 2}), content_of(folder / ("hello." + format)));
  }
}

TEST(Transcribing, ReadsNothingPastTheEndOfAnEarlierLibrarysResult) {
  const voxport_segment segment{
      .size = offsetof(voxport_segment, track), .text = "", .language = "", .emotion = "", .event = "", .track = 7};
  const voxport_segment* segments = &segment;
  const vx::Transcript transcript =
      vx::detail::value_of(voxport_transcript{.size = offsetof(voxport_transcript, warnings),
                                              .name = "",
                                              .text = "",
                                              .language = "",
                                              .segments = &segments,
                                              .segment_count = 1,
                                              .warning_count = 7});
  EXPECT_EQ(transcript.segments.at(0).track, 0);
  EXPECT_TRUE(transcript.warnings.empty());
}

TEST(Transcribing, PassesWhispersOptionsOn) {
  const vx::Transcriber whisper({checkpoint("whisper")}, fp32());
  const vx::TranscribeOptions options{.language = "de", .prompt = "Hallo", .hotwords = {"sky"}, .translate = true};
  EXPECT_EQ(whisper.transcribe(sample_on_disk(), options).format("txt"),
            run_voxport({"transcribe", sample_file(), "-m", checkpoint("whisper"), "-l", "de", "--prompt", "Hallo",
                         "--hotwords", "sky", "--translate"}));
  expect_error(VOXPORT_USAGE, "temperature", [&] { whisper.check({.temperature = 3}); });
}

TEST(Transcribing, HearsTheSameFromEveryKindOfRecording) {
  const std::vector<float>& mono = sample_floats();
  std::vector<float> stereo;
  std::string raw;
  for (const float value : mono) {
    stereo.insert(stereo.end(), {0, value});
    const auto level = static_cast<int16_t>(value * 32768);
    raw.append(reinterpret_cast<const char*>(&level), sizeof level);
  }
  const std::string bytes = content_of(sample_file());
  const voxport::Descriptor file = voxport::Descriptor::open(sample_file());
  std::vector recordings = {sample_on_disk(),
                            vx::Recording::memory(bytes),
                            vx::Recording::stream(file.get()),
                            vx::Recording::floats(mono.data(), mono.size(), 16000),
                            vx::Recording::floats(stereo.data(), stereo.size(), 16000, 2),
                            vx::Recording::memory(raw)};
  recordings[4].channel = 2;
  recordings[5].sample_rate = 16000;
  for (const double offset : {0.0, 0.5}) {
    for (vx::Recording& recording : recordings) {
      recording.offset = offset;
      recording.duration = 4 * offset;
    }
    const std::vector<vx::Outcome> outcomes = transcriber().transcribe_batch(recordings);
    ASSERT_EQ(outcomes.size(), recordings.size());
    EXPECT_NE(outcomes[0].transcript.text, "");
    for (const vx::Outcome& outcome : outcomes) {
      EXPECT_EQ(outcome.transcript.text, outcomes[0].transcript.text) << outcome.transcript.name << outcome.error;
      EXPECT_DOUBLE_EQ(outcome.transcript.duration, offset > 0 ? 2 : static_cast<double>(mono.size()) / 16000);
    }
  }
  recordings[4].channel = VOXPORT_EACH_CHANNEL;
  EXPECT_EQ(transcriber().transcribe(recordings[4]).segments.at(0).channel, 2);
}

TEST(Transcribing, ABadRecordingIsOneOutcomeOfABatch) {
  std::vector<std::string> events;
  const vx::Callbacks callbacks{
      .segment = [&](size_t index,
                     const vx::Segment& segment) { events.push_back(std::to_string(index) + segment.text); },
      .finished =
          [&](size_t index, const vx::Outcome& outcome) {
            events.push_back(voxport::fmt("{} ends {} {}", index, static_cast<int>(outcome.status), outcome.error));
          }};
  transcriber().transcribe_batch({vx::Recording::file("absent.wav"), sample_on_disk(), vx::Recording::memory("")}, {},
                                 callbacks);
  const std::string text = transcriber().transcribe(sample_on_disk()).text;
  EXPECT_THAT(events, ElementsAre(testing::ContainsRegex("0 ends 5 .*absent.wav"), "1" + text, "1 ends 0 ",
                                  testing::ContainsRegex("2 ends 5 .*recording 2")));
  expect_error(VOXPORT_BAD_INPUT, "absent.wav", [] { transcriber().transcribe(vx::Recording::file("absent.wav")); });
  expect_error(VOXPORT_BAD_INPUT, "longer than",
               [] { transcriber().transcribe(sample_on_disk(), {.max_seconds = 1}); });
  EXPECT_EQ(transcriber().transcribe(sample_on_disk(), {.stream_only = true}, callbacks).text, "");
  EXPECT_EQ(events.back(), "0" + text);
}

TEST(Transcribing, EvaluatesAndListsAManifest) {
  const TemporaryFolder folder;
  const Json line = {{"audio_filepath", sample_file()}, {"text", "hello"}, {"offset", 0.5}, {"lang", "en"}};
  const std::string manifest = folder.write("set.jsonl", line.dump());
  Json ours = Json::parse(transcriber().evaluate(manifest));
  Json programs = Json::parse(run_voxport({"eval", manifest, "-m", checkpoint("sensevoice"), "--json"}));
  ours["compute_seconds"] = programs["compute_seconds"];
  EXPECT_EQ(ours, programs);
  EXPECT_EQ(Json::parse(vx::list_recordings(manifest)),
            Json::array({{{"path", sample_file()}, {"offset", 0.5}, {"duration", 0}, {"language", "en"}}}));
  expect_error(VOXPORT_FAILED, "found no audio", [&] { vx::list_recordings(folder.path()); });
#ifndef __APPLE__
  folder.write("é\xE9\"\n.wav", "");
  EXPECT_THAT(vx::list_recordings(folder.path()), HasSubstr("/é\\udce9\\u0022\\u000a.wav\""));
#endif
}

TEST(Speaking, GivesTransformersSamples) {
  const std::string pcm =
      speaker().speak(std::string(expected("speecht5-steady", "long.text").bytes()), voiced("pcm")).bytes;
  const voxport::Tensor waveform = expected("speecht5-steady", "long.waveform");
  const std::span<const float> wanted = waveform.values<float>();
  ASSERT_EQ(pcm.size(), 2 * wanted.size());
  std::vector<int16_t> levels(wanted.size());
  std::memcpy(levels.data(), pcm.data(), pcm.size());
  for (size_t index = 0; index < wanted.size(); ++index) ASSERT_NEAR(levels[index], wanted[index] * 32768, 2) << index;
  EXPECT_EQ(speaker().sample_rate(), 16000);
}

TEST(Speaking, AFileMemoryAndAStreamAgreeWithTheProgram) {
  const TemporaryFolder folder;
  const std::string text = "One thing. Then another.";
  for (const std::string format : {"wav", "flac", "pcm", "aac", "npy"}) {
    const fs::path file = folder / ("program." + format);
    run_voxport({"speak", text, "-m", speaker_model().name, "--vocoder", speaker_model().vocoder, "--voice",
                 voiced().voice_file, "-o", file});
    EXPECT_TRUE(speaker().speak(text, voiced(format)).bytes == content_of(file)) << format;
    speaker().speak_to_file(text, folder / ("library." + format), voiced());
    EXPECT_TRUE(content_of(folder / ("library." + format)) == content_of(file)) << format;
  }
  // AAC is made on another thread.
  for (const std::string format : {"pcm", "aac"}) {
    std::vector<std::string> pieces;
    const auto hear = [&, caller = std::this_thread::get_id()](size_t, std::string_view bytes) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      pieces.emplace_back(bytes);
    };
    EXPECT_EQ(speaker().speak(text, voiced(format), {.audio = hear}).bytes, "");
    EXPECT_GT(pieces.size(), 1);
    EXPECT_TRUE(voxport::join(pieces, "") == content_of(folder / ("program." + format))) << format;
  }
}

TEST(Speaking, ABadTextIsOneOutcomeOfABatch) {
  const TemporaryFolder folder;
  vx::SpeakOptions options = voiced();
  options.skip_if_done = true;
  const std::vector<std::string> texts = {"Hello.", "...", "Snow \u2603 man.", "Hello."};
  const std::vector<std::string> paths = {folder / "a.wav", folder / "b.wav", folder / "c.flac", folder.path()};
  const std::vector<vx::Outcome> outcomes = speaker().speak_batch(texts, paths, options);
  ASSERT_EQ(outcomes.size(), 4);
  EXPECT_TRUE(content_of(paths[0]) == speaker().speak_batch(texts, {}, options).at(0).speech.bytes);
  EXPECT_EQ(outcomes[1].status, VOXPORT_BAD_INPUT);
  EXPECT_THAT(outcomes[2].speech.warnings, testing::Contains(HasSubstr("U+2603")));
  EXPECT_TRUE(content_of(paths[2]).starts_with("fLaC"));
  EXPECT_THAT(outcomes[3].error, HasSubstr("it is a folder"));
  EXPECT_FALSE(outcomes[0].speech.skipped);
  EXPECT_TRUE(speaker().speak_to_file(texts[0], paths[0], options).skipped);
}

TEST(Speaking, ABatchKeepsAFileThatItsNextTextNamesInAnotherWay) {
  const TemporaryFolder folder;
  fs::create_directory_symlink(folder.path(), folder / "link");
  const std::vector<std::string> texts = {"Hello.", "Good night."};
  const std::vector<vx::Outcome> outcomes =
      speaker().speak_batch(texts, {folder / "a.wav", folder / "link/a.wav"}, voiced());
  EXPECT_THAT(outcomes.at(1).error, HasSubstr("is the same file as"));
  EXPECT_TRUE(content_of(folder / "a.wav") == speaker().speak_batch(texts, {}, voiced()).at(0).speech.bytes);
}

TEST(Speaking, ClonesSavesAndListsVoices) {
  const TemporaryFolder folder;
  const vx::Speaker base({checkpoint("qwen3-base")}, fp32());
  base.save_voice(folder / "voice.json", {.voice_file = sample_file(), .voice_text = "Hello."});
  const vx::SpeakOptions options{.voice_file = folder / "voice.json",
                                 .language = "English",
                                 .seed = 7,
                                 .temperature = 1.5,
                                 .top_k = 9,
                                 .top_p = 0.8,
                                 .repetition_penalty = 1.3,
                                 .subtalker_temperature = 0.7,
                                 .subtalker_top_k = 3,
                                 .subtalker_top_p = 0.6,
                                 .max_frames = 6};
  std::vector<std::string> command = {"speak", "Hi there.",      "-m",      checkpoint("qwen3-base"),
                                      "-o",    folder / "a.wav", "--voice", sample_file()};
  for (const std::string_view word : voxport::split(
           "--voice-text Hello. -l en --seed 7 --temperature 1.5 --top-k 9 --top-p 0.8 --repetition-penalty 1.3 "
           "--subtalker-temperature 0.7 --subtalker-top-k 3 --subtalker-top-p 0.6 --max-frames 6",
           ' ')) {
    command.emplace_back(word);
  }
  run_voxport(command);
  EXPECT_TRUE(base.speak("Hi there.", options).bytes == content_of(folder / "a.wav"));

  const vx::Speaker custom({checkpoint("qwen3-custom")}, fp32());
  custom.check({.voice = custom.voices().at(0), .instruction = "Shout."});
  expect_error(VOXPORT_USAGE, custom.voices().at(0), [&] { custom.check({.voice = "nobody"}); });
}

TEST(Converting, ExportsInspectsAndVerifiesAsTheProgramDoes) {
  const TemporaryFolder folder;
  const std::string source = checkpoint("wav2vec2-group");
  const std::string bundle = folder / "library";
  const std::string manifest =
      vx::export_bundle({source}, bundle, {.precision = "fp32, int8", .opset = 15, .threads = 1});
  EXPECT_EQ(manifest,
            run_built("bin/voxport", {"export", source, "--to", "onnx", "-o", folder / "program", "--precision",
                                      "fp32,int8", "--opset", "15", "--threads", "1", "--json"}));
  EXPECT_TRUE(content_of(bundle + "/model.onnx") == content_of(folder / "program/model.onnx"));
  EXPECT_EQ(vx::inspect({bundle}), run_built("bin/voxport", {"inspect", bundle, "--json"}));

  const vx::Verification good =
      vx::verify({bundle}, fp32(), {.audio = {sample_file()}, .report = folder / "report.html"});
  EXPECT_TRUE(good.passed) << good.error;
  EXPECT_EQ(Json::parse(good.json)["precisions"].size(), 1);
  EXPECT_THAT(content_of(folder / "report.html"), HasSubstr("hello.flac"));

  fs::remove(bundle + "/model.onnx");
  fs::copy(bundle + "/model.int8.onnx", bundle + "/model.onnx");
  const vx::Verification bad = vx::verify({bundle}, fp32());
  EXPECT_FALSE(bad.passed);
  EXPECT_THAT(bad.error, HasSubstr("model.onnx"));
  EXPECT_EQ(Json::parse(bad.json)["passed"], false);
}

TEST(Models, OpenVinoCompilesWhenAskedAndAgainAfterARelease) {
  if (!voxport::has_openvino()) GTEST_SKIP() << "built without OpenVINO";
  const vx::Transcriber model(
      {checkpoint("sensevoice")},
      {.precision = "fp32", .engine = "openvino", .threads = 1, .compilation = vx::Compile::later});
  const std::string text = transcriber().transcribe(sample_on_disk()).text;
  model.compile();
  EXPECT_EQ(model.transcribe(sample_on_disk()).text, text);
  model.release();
  EXPECT_EQ(model.transcribe(sample_on_disk()).text, text);
}

TEST(Models, FindsListsAndRemovesWhatIsInTheCache) {
  const TemporaryFolder cache;
  const std::string commit(40, 'a');
  cache.write("models--some--model/refs/main", commit);
  const fs::path snapshot = cache.write("models--some--model/snapshots/" + commit + "/README.md", "").parent_path();
  fs::copy(checkpoint("wav2vec2-group"), snapshot);
  const vx::Model model{.name = "some/model", .cache_dir = cache.path(), .offline = true};

  const Json found = Json::parse(vx::locate(model));
  EXPECT_EQ(found["path"], snapshot.string());
  EXPECT_EQ(found["revision"], commit);
  EXPECT_EQ(found["task"], "transcribe");
  EXPECT_NE(found["identity"], Json::parse(vx::locate(model, fp32()))["identity"]);
  EXPECT_EQ(Json::parse(vx::locate(speaker_model()))["task"], "speak");
  EXPECT_EQ(vx::models_pull(model), snapshot);
  EXPECT_EQ(Json::parse(vx::models_list(cache.path())).at(0)["id"], "some/model");
  EXPECT_GT(vx::models_remove(model), 1000);
  EXPECT_EQ(vx::models_list(cache.path()), "[]\n");
  expect_error(VOXPORT_FAILED, "some/model", [&] { vx::models_pull(model); });
}

}  // namespace
}  // namespace library_tests
