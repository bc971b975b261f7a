#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "audio/sounds.h"
#include "base/files/output.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::IsEmpty;
using testing::Not;

TEST_F(Audio, KeepsSamplesAtTheWantedRate) {
  for (const double count : {0, 1, 160, 20'000}) {
    const std::vector<float> samples = tone(count / kRate);
    EXPECT_EQ(read(wav(samples)), samples);
    EXPECT_THAT(monitor.notes, IsEmpty());
  }
}

TEST_F(Audio, ResamplesAnyRateWithoutDelay) {
  const std::vector<float> expected = tone(2);
  for (const int rate : {1234, 8000, 11025, 44100, 192'000}) {
    const std::vector<float> original = tone(2, rate);
    const std::vector<float> samples = read(wav(original, rate));
    ASSERT_EQ(samples.size(), expected.size()) << rate;
    EXPECT_LT(difference(std::span(samples).subspan(4000, 24000), std::span(expected).subspan(4000, 24000)), 2e-3)
        << rate;
    EXPECT_EQ(drain(*open_audio(original, rate, kRate, monitor)), samples);
  }
  EXPECT_EQ(read(wav({}, 8000)).size(), 0);
  EXPECT_EQ(read(wav({0.5F}, 8000)).size(), 2);
  EXPECT_THAT(refusal(wav(tone(1), 1)), HasSubstr("expected a sample rate from 100"));
}

TEST_F(Audio, MixesChannelsWithoutLosingTheSound) {
  const std::vector<float> mono = tone(2);
  const std::vector<std::vector<float>> layouts{{1, 1},        {0, 1}, {1, -1}, {1.5, 0.5}, {0, 0, 1, 0, 0, 0},
                                                {1, -1, 1, -1}};
  for (const std::vector<float>& gains : layouts) {
    EXPECT_LT(difference(read(wav(spread(mono, gains), kRate, gains.size())), mono), 1e-6) << join(gains);
  }

  std::vector<float> changing = spread(mono, {1, 1});
  for (const float sample : spread(mono, {1, -1})) changing.push_back(sample);
  EXPECT_NEAR(strength(read(wav(changing, kRate, 2))), 0.5, 0.01);
}

TEST_F(Audio, ReadsWhatIsNotANumberAsSilence) {
  EXPECT_THAT(read(wav({0.5F, NAN, INFINITY, -0.5F})), ElementsAre(0.5F, 0, 0, -0.5F));
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("NaN")));
}

TEST_F(Audio, ReadsCommonFormatsByContentWithoutFfmpeg) {
  for (const char* options : {"-c:a pcm_u8 -f wav", "-c:a pcm_mulaw -ar 8000 -f wav", "-rf64 always -f wav", "-f aiff",
                              "-f flac", "-ac 2 -ar 44100 -f mp3", "-c:a libvorbis -f ogg", "-c:a libopus -f ogg"}) {
    SCOPED_TRACE(options);
    const std::string content = encoded(options);
    const ScopedVariable absent("VOXPORT_FFMPEG", (folder / "absent").string());
    const std::vector<float> samples = read(content, "wrong.m4a");
    EXPECT_EQ(samples.size(), 3 * kRate);
    EXPECT_GT(strength(samples), 0.3);
    EXPECT_THAT(monitor.notes, IsEmpty());

    const std::vector<float> part = read(content.substr(0, content.size() * 9 / 10));
    EXPECT_THAT(part.size(), AllOf(testing::Gt(kRate), testing::Lt(3 * kRate)));
    EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("truncated")));
  }
}

TEST_F(Audio, TakesNoFailureOfTheDiskForTheEndOfTheSound) {
  for (const auto& [options, open] :
       {std::pair{"-f wav", &open_with_sndfile}, {"-f flac", &open_with_sndfile}, {"-f mp3", &open_with_mpg123}}) {
    const FileRange file(Descriptor::open(folder.write("input", encoded(options))));
    const std::unique_ptr<Decoder> decoder = open(file);
    ASSERT_GE(dup2(Descriptor::open("/dev/null", OpenMode::append).get(), file.file().get()), 0);
    std::vector<float> samples(kRate);
    const auto read_to_the_end = [&] {
      while (decoder->read(samples) > 0) continue;
    };
    EXPECT_EQ(error_of(read_to_the_end), "cannot read it: Bad file descriptor") << options;
  }
}

TEST_F(Audio, ReadsOtherContainersThroughFfmpeg) {
  for (const char* options : {"-f ipod", "-c:a libopus -f webm", "-f adts", "-c:a libmp3lame -f wav",
                              "-f lavfi -i color=s=16x16:d=3 -c:v mpeg4 -f mp4"}) {
    SCOPED_TRACE(options);
    const std::vector<float> samples = read(encoded(options), "-a b:c \xC3\xA9 %d.mp3");
    EXPECT_NEAR(samples.size(), 3 * kRate, kRate / 5.0);
    EXPECT_NEAR(strength(samples), 0.5, 0.05);
    EXPECT_THAT(monitor.notes, IsEmpty());
  }
  const std::string webm = encoded("-c:a libopus -f webm");
  EXPECT_NEAR(open_audio(folder / "encoded", kRate, monitor)->expected_duration(), 3, 0.1);
  EXPECT_NEAR(read(webm.substr(0, webm.size() / 2)).size(), 1.5 * kRate, kRate / 2.0);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("truncated")));
}

TEST_F(Audio, ReadsPastAHeaderThatKnowsNoLength) {
  for (const char byte : {'\0', '\xFF'}) {
    std::string content = wav(tone(2));
    content.replace(4, 4, 4, byte).replace(40, 4, 4, byte);
    EXPECT_EQ(read(content), tone(2));
    EXPECT_THAT(monitor.notes, IsEmpty());
  }
  EXPECT_NEAR(read(encoded("-q:a 5 -write_xing 0 -f mp3")).size(), 3 * kRate, kRate / 5.0);
  EXPECT_THAT(monitor.notes, IsEmpty());
}

TEST_F(Audio, ReadsAPipe) {
  const std::string content = encoded("-f flac");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  std::thread writer([&] { OutputFile(folder / "pipe").write(content); });
  EXPECT_NEAR(strength(read_audio(folder / "pipe", kRate)), 0.5, 0.01);
  writer.join();
}

TEST_F(Audio, ReadsARange) {
  for (const char* options : {"-f flac", "-f mp3", "-c:a flac -f matroska"}) {
    SCOPED_TRACE(options);
    const std::vector<float> whole = read(encoded(options));
    const auto source = open_audio(folder / "input", kRate, monitor, {.offset = 1.01, .duration = 0.75});
    EXPECT_DOUBLE_EQ(source->expected_duration(), 0.75);
    EXPECT_LT(difference(drain(*source), std::span(whole).subspan(16160, 12000)), 1e-3);
    EXPECT_EQ(drain(*open_audio(folder / "input", kRate, monitor, {.offset = 2, .duration = 5})).size(), kRate);
    EXPECT_THAT(error_of([&] { open_audio(folder / "input", kRate, monitor, {.offset = 4}); }),
                HasSubstr("lasts only 3.00"));
    EXPECT_THAT(monitor.notes, IsEmpty());
  }
}

TEST_F(Audio, SaysWhyAFileHasNoSound) {
  EXPECT_THAT(refusal("Some words.\n", "notes.mp3"),
              AllOf(HasSubstr("notes.mp3"), HasSubstr("not audio"), HasSubstr("Invalid data")));
  std::string utf16 = "\xFF\xFE";
  for (int line = 0; line < 500; ++line) utf16.append("H\0i\0\n\0", 6);
  EXPECT_THAT(refusal(utf16), HasSubstr("not audio"));
  EXPECT_THAT(refusal(encoded("-f lavfi -i color=s=16x16:d=1 -an -c:v mpeg4 -f mp4")), HasSubstr("has no sound"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal(wav(tone(1)).substr(0, 44)), HasSubstr("truncated"));
  EXPECT_THAT(error_of([&] { read_audio(folder.path(), kRate); }), HasSubstr("folder"));
  EXPECT_THAT(error_of([&] { read_audio(folder / "absent.wav", kRate); }), HasSubstr("No such file"));
}

TEST_F(Audio, FollowsNoListOfOtherFiles) {
  const fs::path other = folder.write("other.ts", encoded("-f mpegts"));
  ASSERT_THAT(read_audio(other, kRate), Not(IsEmpty()));
  EXPECT_THAT(refusal("ffconcat version 1.0\nfile other.ts\n", "list.wav"), HasSubstr("playlist"));
  EXPECT_THAT(refusal(fmt("#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n", other), "list.m3u8"),
              HasSubstr("cannot read"));
}

TEST_F(Audio, FindsFfmpegOrSaysWhatIsMissing) {
  const fs::path mine = folder.write("bin/ffmpeg", "#!/bin/sh\necho 'a library is missing' >&2\nexit 127\n");
  fs::permissions(mine, fs::perms::owner_all);
  const ScopedVariable unset("VOXPORT_FFMPEG", std::nullopt);
  const ScopedVariable path("PATH", (folder / "bin").string());
  EXPECT_EQ(find_ffmpeg(), mine);
  EXPECT_THAT(refusal("unknown"), HasSubstr("a library is missing"));
  const ScopedVariable named("VOXPORT_FFMPEG", (folder / "absent").string());
  EXPECT_THAT(refusal("unknown"), AllOf(HasSubstr("VOXPORT_FFMPEG"), HasSubstr("absent")));
}

TEST_F(Audio, StopsWhenCancelled) {
  const auto source = open_audio(folder.write("input", encoded("-f ipod")), kRate, monitor);
  monitor.cancel = true;
  EXPECT_EQ(error_of([&] { source->read(); }), "cancelled");
}

TEST_F(Audio, OpensEveryWavVariant) {
  const std::optional<fs::path> speech = speech_folder();
  if (!speech) GTEST_SKIP() << "there are no recordings beside the checkout";
  int count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(*speech / "containers")) {
    if (entry.path().extension() != ".wav") continue;
    EXPECT_THAT(read_audio(entry.path(), kRate, monitor), Not(IsEmpty())) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
  EXPECT_THAT(monitor.notes, IsEmpty());
}

}  // namespace
}  // namespace voxport
