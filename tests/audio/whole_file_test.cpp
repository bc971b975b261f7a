// A file's own clock and all its sound: gaps, stale headers, joins, layouts and tracks.

#include <random>

#include "audio/decode/packet_clock.h"
#include "audio/sounds.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::IsEmpty;

constexpr std::string_view kPicture = "-f lavfi -i color=s=16x16:r=25:d=3 -c:v mpeg2video";

double seconds_of(const std::vector<float>& samples) { return static_cast<double>(samples.size()) / kRate; }

// When the tone starts and stops, in turns.
std::vector<double> edges_of(const std::vector<float>& samples) {
  constexpr size_t kStep = kRate / 50;
  std::vector<double> edges;
  for (size_t first = 0; first + kStep <= samples.size(); first += kStep) {
    const bool sounds = strength(std::span(samples).subspan(first, kStep)) > 0.1;
    if (sounds == (edges.size() % 2 == 0)) edges.push_back(static_cast<double>(first) / kRate);
  }
  if (edges.size() % 2 == 1) edges.push_back(seconds_of(samples));
  return edges;
}

auto near(const std::vector<double>& times) { return testing::Pointwise(DoubleNear(0.15), times); }

TEST_F(Audio, KeepsALateStartAndAGap) {
  for (const char* format : {"-c:a aac -f matroska", "-c:a aac -f mpegts", "-c:a ac3 -ar 48000 -f mpegts"}) {
    SCOPED_TRACE(format);
    const std::string content = encoded(fmt("{} -af asetpts=PTS+(2+15*gte(T\\,1.5))/TB {}", kPicture, format));
    EXPECT_THAT(edges_of(read(content)), near({2, 3.5, 18.5, 20}));
    EXPECT_THAT(monitor.notes, IsEmpty());
    EXPECT_THAT(edges_of(piped(content)), near({2, 3.5, 18.5, 20}));
  }
  const std::string very_late = encoded("-f lavfi -i color=s=16x16:r=25:d=43 -af asetpts=PTS+40/TB -f mpegts");
  EXPECT_THAT(edges_of(read(very_late)), near({40, 43}));
}

TEST_F(Audio, ClosesAJumpOfDaysAndSaysSo) {
  const fs::path file = folder.write("input", encoded("-af asetpts=PTS+900000*gte(T\\,1.5)/TB -c:a flac -f matroska"));
  const auto source = open_audio(file, kRate, monitor);
  EXPECT_EQ(drain(*source).size(), 3 * kRate);
  ASSERT_EQ(source->warnings().size(), 1);
  EXPECT_THAT(source->warnings()[0].message, HasSubstr("jump by 900000 s"));
}

// The seconds that packets of 0.1 s with these timestamps last.
double placed_seconds(const std::vector<double>& times) {
  PacketClock clock(100, 1);
  for (const double time : times) clock.add({time, std::vector<float>(10, 1)});
  clock.flush();
  return static_cast<double>(clock.frames()) / 100;
}

std::vector<double> timestamps(size_t count, const std::function<double(size_t)>& error) {
  std::vector<double> times;
  // ffmpeg lets none go back.
  while (times.size() < count) {
    const double time = (0.1 * static_cast<double>(times.size())) + error(times.size());
    times.push_back(std::max(time, times.empty() ? 0 : times.back()));
  }
  return times;
}

TEST(PacketClock, FillsOnlyGapsThatLaterPacketsBearOut) {
  EXPECT_NEAR(placed_seconds(timestamps(300, [](size_t i) { return i >= 50 ? 600 : 0; })), 630, 0.01);
  for (const double spike : {0.5, 4.0, 600.0}) {
    EXPECT_NEAR(placed_seconds(timestamps(300, [&](size_t i) { return i == 50 ? spike : 0; })), 30, 0.01) << spike;
  }
  EXPECT_NEAR(placed_seconds(timestamps(300, [](size_t i) { return i >= 50 && i < 90 ? 600 : 0; })), 30, 0.01);
  // The clock starts again, and later has a gap.
  EXPECT_NEAR(placed_seconds(timestamps(300, [](size_t i) { return (i >= 50 ? -5 : 0) + (i >= 200 ? 7 : 0); })), 37,
              0.01);
  EXPECT_LE(placed_seconds(timestamps(3000, [](size_t i) { return 3000 * (i / 100); })), 300 + kMaxGaps);
}

TEST(PacketClock, DoesNotDriftWithJitter) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> jitter(-0.2, 0.2);
  EXPECT_NEAR(placed_seconds(timestamps(5000, [&](size_t) { return jitter(random); })), 500, 0.3);
}

TEST_F(Audio, ReadsPastAStaleHeader) {
  const std::string stale = wav(tone(0.5)).substr(0, 44) + wav(tone(2)).substr(44);
  EXPECT_EQ(read(stale), tone(2));
  EXPECT_THAT(monitor.notes, IsEmpty());
  EXPECT_EQ(piped(stale), tone(2));
  EXPECT_EQ(read(stale + stale).size(), 4 * kRate);

  for (const char* codec : {"pcm_mulaw", "pcm_s24le", "pcm_u8"}) {
    const std::string part = encoded(fmt("-t 1 -c:a {} -f wav", codec));
    const size_t header = part.find("data") + 8;
    const std::string content = part.substr(0, header) + encoded(fmt("-c:a {} -f wav", codec)).substr(header);
    EXPECT_EQ(read(content).size(), 3 * kRate) << codec;
    EXPECT_EQ(piped(content).size(), 3 * kRate) << codec;
  }
}

TEST_F(Audio, TakesNoMetadataForSoundOrForDamage) {
  const std::string filling(3000, 'x');
  const std::string chunk = std::string("LIST\xB8\x0B\0\0", 8) + filling;
  const std::string tag = std::string("ID3\3\0\0\0\0\x17\x38", 10) + filling;
  for (const std::string& trailer : {chunk, tag, chunk + tag, "TAG" + filling.substr(0, 125), chunk.substr(0, 2000)}) {
    std::string content = wav(tone(1)) + trailer;
    content[6] += trailer.starts_with("LIST") ? 1 : 0;
    EXPECT_EQ(read(content), tone(1));
    EXPECT_THAT(monitor.notes, IsEmpty());
    EXPECT_EQ(piped(content), tone(1));
  }
  // An attachment is not a second file.
  const fs::path attached = folder.write("attached.wav", wav(tone(1)));
  const std::string content =
      encoded(fmt("-attach {} -metadata:s:t mimetype=audio/wav -c:a flac -f matroska", attached));
  EXPECT_EQ(read(content).size(), 3 * kRate);
}

TEST_F(Audio, DoesNotBlameTheSoundForThePicture) {
  const std::string video = encoded("-f lavfi -i testsrc=s=64x48:r=25:d=3 -c:v mpeg2video -g 25 -f mpegts");
  EXPECT_GT(read(video.substr(video.size() / 188 / 5 * 188)).size(), 2 * kRate);
  EXPECT_THAT(monitor.notes, IsEmpty());
}

TEST_F(Audio, ReadsFilesOfAnyFormatThatWereJoinedEndToEnd) {
  std::vector<std::string> files;
  for (const char* options :
       {"-f wav", "-ar 44100 -ac 2 -c:a pcm_s24le -f wav", "-ar 8000 -c:a pcm_mulaw -f wav", "-rf64 always -f wav",
        "-f flac", "-f aiff", "-f caf", "-f au", "-f w64", "-f mp3", "-ar 44100 -ac 2 -f mp3", "-c:a libvorbis -f ogg",
        "-fflags +bitexact -c:a libopus -f ogg", "-c:a flac -f ogg", "-c:a libopus -f webm",
        "-c:a libopus -live 1 -f webm", "-movflags +faststart -f ipod", "-c:a wmav2 -b:a 64k -f asf"}) {
    SCOPED_TRACE(options);
    files.push_back(encoded(fmt("-t 1 {}", options)));
    const std::string joined = files.back() + files.back() + files[files.size() / 2];
    EXPECT_NEAR(seconds_of(read(joined)), 3, 0.25);
    EXPECT_THAT(monitor.notes, IsEmpty());
    EXPECT_NEAR(seconds_of(piped(joined, 997)), 3, 0.25);
    EXPECT_THAT(monitor.notes, IsEmpty());
  }
  for (const char* options : {"-f adts", "-write_id3v2 1 -f adts", "-f mpegts", "-write_xing 0 -f mp3"}) {
    const std::string file = encoded(options);
    EXPECT_NEAR(seconds_of(read(file + file)), 6, 0.3) << options;
    EXPECT_THAT(monitor.notes, IsEmpty()) << options;
  }
}

TEST_F(Audio, FindsJoinsHoweverAPipeDeliversThem) {
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    std::string content;
    std::vector<float> expected;
    for (int file = 0; file < 4; ++file) {
      const std::vector<float> samples = tone(static_cast<double>(300 + (random() % 500)) / kRate);
      std::string bytes = wav(samples);
      if (random() % 2 == 0) bytes.replace(40, 4, 4, random() % 2 == 0 ? '\0' : '\xFF');
      content += bytes;
      expected.insert(expected.end(), samples.begin(), samples.end());
    }
    EXPECT_EQ(read(content), expected);
    EXPECT_EQ(piped(content, 1 + (random() % 60)), expected);
  }
}

TEST_F(Audio, ReadsARangeAcrossAJoinAndPastABrokenFile) {
  const std::vector<float> whole = read(wav(tone(1)) + wav(tone(1)) + wav(tone(1)));
  EXPECT_EQ(drain(*open_audio(folder / "input", kRate, monitor, {.offset = 1.5, .duration = 1})),
            std::vector(whole.begin() + 24000, whole.begin() + 40000));

  EXPECT_EQ(read(wav(tone(1)) + replace_all(encoded("-f ipod"), "moov", "junk") + wav(tone(1))).size(), 2 * kRate);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("a part at 1.0 s")));
  EXPECT_EQ(read(wav(tone(1)).substr(0, 44 + (2 * kRate)) + wav(tone(2, 8000), 8000)).size(), 2.5 * kRate);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("truncated")));
}

TEST_F(Audio, MixesSurroundByItsLayoutInEveryFormat) {
  // A sound in each channel in turn, over silence that is too loud to be left out of the mean.
  const Tensor hiss = random_tensor({int64_t{6} * 6 * kRate}, 1, 0.01F);
  std::vector<float> six(hiss.values<float>().begin(), hiss.values<float>().end());
  const std::vector<float> second = tone(1);
  for (size_t channel = 0; channel < 6; ++channel) {
    for (size_t i = 0; i < second.size(); ++i) {
      six[(6 * ((channel * kRate) + i)) + channel] +=
          channel == 3 ? 0.5F * std::sin(static_cast<float>(i) / 50) : second[i];
    }
  }
  const fs::path file = folder.write("six.wav", wav(six, kRate, 6));
  const auto check = [](const std::vector<float>& mixed) {
    const auto part = [&](size_t channel) { return std::span(mixed).subspan((channel * kRate) + 4000, 8000); };
    const double centre = strength(part(2));
    for (const size_t front : {0, 1}) EXPECT_NEAR(strength(part(front)) / centre, 0.354, 0.03);
    for (const size_t rear : {4, 5}) EXPECT_NEAR(strength(part(rear)) / centre, 0.25, 0.03);
    EXPECT_LT(std::ranges::max(part(3)), 0.1 * centre);
  };
  check(read_audio(file, kRate));
  for (const char* options : {"-f wav", "-f flac", "-c:a libvorbis -f ogg", "-c:a libopus -f ogg", "-f caf",
                              "-ar 48000 -c:a ac3 -f matroska", "-c:a aac -f adts"}) {
    SCOPED_TRACE(options);
    const std::string content = encoded(fmt("-i {} -map 1 {}", file, options));
    check(read(content));
    check(piped(content));
  }
  EXPECT_GT(strength(read(wav(spread(second, {0, 0, 0, 1, 0, 0}), kRate, 6))), 0.45);
}

struct Tracks : Audio {
  // The first sounds from 0 to 3 s, and the second, in stereo, from 2 to 5 s.
  std::string two(std::string_view options = "-f matroska") {
    return encoded(fmt("-map 0 -map 0 -c:a flac -filter:a:1 asetpts=PTS+2/TB -ac:a:1 2 -ar:a:1 48000 {}", options));
  }

  using Runs = std::map<AudioLabel, std::vector<double>>;

  static Runs runs_of(AudioSource& source, std::string_view language = "") {
    const std::vector<AudioLabel> labels = source.separate(language);
    std::vector<std::vector<float>> samples(labels.size());
    for (auto block = source.read(); !block.empty(); block = source.read()) {
      const size_t length = block.size() / labels.size();
      for (size_t run = 0; run < labels.size(); ++run) {
        std::ranges::copy(block.subspan(run * length, length), std::back_inserter(samples[run]));
      }
    }
    Runs runs;
    for (size_t run = 0; run < labels.size(); ++run) runs[labels[run]] = edges_of(samples[run]);
    return runs;
  }

  Runs runs_in(std::string_view content, const AudioOptions& options = {}, std::string_view language = "") {
    monitor.notes.clear();
    return runs_of(*open_audio(folder.write("input", content), kRate, monitor, {}, options), language);
  }

  static auto first(AudioLabel label = {}) { return testing::Pair(label, near({0, 3})); }
  static auto second(AudioLabel label = {}) { return testing::Pair(label, near({2, 5})); }
};

TEST_F(Tracks, AreReadSideBySideUnlessOneIsPicked) {
  const std::string content = two();
  EXPECT_THAT(runs_in(content), ElementsAre(first({1}), second({2})));
  EXPECT_THAT(through_pipe(content, 4096, [](AudioSource& source) { return runs_of(source); }),
              ElementsAre(first({1}), second({2})));
  EXPECT_THAT(runs_in(content, {.channel = kEachChannel}), ElementsAre(first({1, 1}), second({2, 1}), second({2, 2})));
  EXPECT_THAT(runs_in(content, {.track = 2}), ElementsAre(second()));
  EXPECT_THAT(monitor.notes, IsEmpty());
  EXPECT_THAT(edges_of(read(content)), near({0, 3}));
  EXPECT_EQ(runs_in(encoded("-map 0 -map 0 -c:a libvorbis -f ogg")).size(), 2);
  EXPECT_THAT(error_of([&] { runs_in(wav(tone(1)), {.track = 2}); }), HasSubstr("no track 2; its audio tracks are: 1"));
}

TEST_F(Tracks, InDifferentLanguagesAreAlternatives) {
  const auto tagged = [&](const char* one, const char* other) {
    return two(
        fmt("-metadata:s:0 language={} -metadata:s:1 language={} -disposition:0 0 -disposition:1 default -f matroska",
            one, other));
  };
  const std::string content = tagged("ger", "eng");
  EXPECT_THAT(runs_in(content), ElementsAre(second()));
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("1 (ger), 2 (eng, default); taking track 2, the default")));
  EXPECT_THAT(runs_in(content, {}, "de"), ElementsAre(first()));
  EXPECT_THAT(runs_in(content, {}, "fr"), ElementsAre(second()));
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("none is in fr")));
  EXPECT_THAT(runs_in(content, {.track = 1}, "en"), ElementsAre(first()));
  EXPECT_THAT(error_of([&] { runs_in(content, {.track = 3}); }),
              AllOf(HasSubstr("no track 3"), HasSubstr("1 (ger), 2 (eng, default)")));
  EXPECT_THAT(runs_in(tagged("chi", "fre"), {}, "zh-Hant"), ElementsAre(first()));
  EXPECT_THAT(runs_in(tagged("ger", "deu")), ElementsAre(first({1}), second({2})));
  EXPECT_THAT(runs_in(tagged("und", "eng")), ElementsAre(first({1}), second({2})));
}

TEST_F(Tracks, ThatCannotBeDecodedDoNotStopTheOthers) {
  std::string content = two();
  content.replace(content.find("A_FLAC"), 6, "A_NONE");
  EXPECT_THAT(runs_in(content), ElementsAre(second()));
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("number 1, that is left out")));
}

TEST_F(Audio, StartsOneProcessForAPlainFileAndFailsIfItIsKilled) {
  const std::string content = encoded("-f ipod");
  const auto wrap = [&](std::string_view command) {
    const fs::path script =
        folder.write("wrapper", fmt("#!/bin/sh\necho >> {}\n{} \"$@\" {}\n", folder / "count", find_ffmpeg(), command));
    fs::permissions(script, fs::perms::owner_all);
    return script.string();
  };
  {
    const ScopedVariable counted("VOXPORT_FFMPEG", wrap(""));
    EXPECT_NEAR(seconds_of(read(content)), 3, 0.1);
    EXPECT_EQ(fs::file_size(folder / "count"), 1);
  }
  for (const char* ending : {"kill -9 $$", "exit 255", "exit 1"}) {
    const ScopedVariable cut("VOXPORT_FFMPEG", wrap(fmt("| head -c 90000; {}", ending)));
    EXPECT_THAT(refusal(content), AllOf(HasSubstr("cannot read"), HasSubstr("before the end of the sound")));
  }
}

}  // namespace
}  // namespace voxport
