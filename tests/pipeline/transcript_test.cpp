#include <nlohmann/json.hpp>
#include <random>

#include "pipeline/transcribe/transcript_format.h"
#include "support/support.h"
#include "text/unicode/graphemes.h"

namespace voxport {
namespace {

// `script` has a space or a bar between words; a bar stands for no space, and "~" for a pause of 0.4 s.
Segment spoken(std::string_view script, double start = 0, double word_seconds = 0.3, int channel = 0) {
  Segment segment{{.start = start, .end = start}, "", "", "", channel};
  for (const std::string_view group : split(script, ' ')) {
    if (group == "~") {
      segment.end += 0.4;
      continue;
    }
    if (!segment.text.empty()) segment.text += ' ';
    for (const std::string_view word : split(group, '|')) {
      segment.words.push_back({std::string(word), segment.end, segment.end + word_seconds, 0.5});
      segment.text += word;
      segment.end += word_seconds;
    }
  }
  return segment;
}

Transcript transcript_of(const std::vector<Segment>& segments) {
  Transcript transcript{.duration = 1000};
  for (const Segment& segment : segments) transcript.add(segment);
  return transcript;
}

// Each with a slash between its lines.
std::vector<std::string> cues(const std::vector<Segment>& segments, const SubtitleOptions& options = {}) {
  std::vector<std::string> texts;
  for (const Cue& cue : make_cues(transcript_of(segments), options, /*labelled=*/true))
    texts.push_back(join(cue.lines, "/"));
  return texts;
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
      .segments = {
          {{.start = 55, .end = 59.9996, .text = "Hi.", .words = {{"Hi.", 55, 59.7996, 0.91234}}}, "", "happy"},
          {{3661.25, 3661.25, "\"a\"\t<b> &\n\n--> c"}}}};
  const auto written = [&](const char* name) { return render(transcript, transcript_format(name).value()); };
  EXPECT_EQ(written("TXT"), "Hi. \"a\" <b> &  --> c\n");
  EXPECT_EQ(
      written("srt"),
      "1\n00:00:55,000 --> 00:01:00,000\nHi.\n\n2\n01:01:01,250 --> 01:01:01,750\n\"a\" <\u2060b> & --\u2060> c\n\n");
  EXPECT_EQ(written("vtt"),
            "WEBVTT\n\n00:00:55.000 --> 00:01:00.000\nHi.\n\n"
            "01:01:01.250 --> 01:01:01.750\n\"a\" &lt;b&gt; &amp; --&gt; c\n\n");
  EXPECT_EQ(written("tsv"), "start\tend\ttext\n55000\t60000\tHi.\n3661250\t3661250\t\"\"\"a\"\" <b> &  --> c\"\n");
  EXPECT_EQ(written("jsonl"),
            "{\"file\":\"caf\uFFFD.wav\","
            R"("text":"Hi. \"a\"\t<b> &\n\n--> c","language":"en","duration":3700.0,"segments":[)"
            R"({"start":55.0,"end":60.0,"text":"Hi.",)"
            R"("words":[{"word":"Hi.","start":55.0,"end":59.8,"confidence":0.912}],"emotion":"happy"},)"
            R"({"start":3661.25,"end":3661.25,"text":"\"a\"\t<b> &\n\n--> c","words":[]}],"warnings":[]})"
            "\n");
  EXPECT_TRUE(nlohmann::json::parse(written("json")) == nlohmann::json::parse(written("jsonl")));
  EXPECT_FALSE(transcript_format("doc"));
  EXPECT_EQ(render({}, TranscriptFormat::vtt), "WEBVTT\n\n");
}

TEST(Transcript, SplitsAPhraseWhereSilenceWasTakenOut) {
  constexpr int64_t kSecond = kRecognizerSampleRate;
  const SpeechClip clip{.pieces = {{0, 7 * kSecond, kSecond}, {kSecond, 20 * kSecond, kSecond}}};
  const std::vector<Segment> segments = segments_of(clip, {.phrases = {spoken("One two, three four.", 0, 0.5)}}, {});
  EXPECT_EQ(render(transcript_of(segments), TranscriptFormat::tsv),
            "start\tend\ttext\n7000\t8000\tOne two,\n20000\t21000\tthree four.\n");
}

TEST(Transcript, LabelsChannelsInEveryFormat) {
  const Transcript call =
      transcript_of({spoken("Hello?", 0, 1, 1), spoken("Yes.", 0.5, 1, 2), spoken("Speaking.", 3, 1, 2)});
  EXPECT_EQ(render(call, TranscriptFormat::txt), "[1] Hello?\n[2] Yes. Speaking.\n");
  EXPECT_THAT(render(call, TranscriptFormat::srt), HasSubstr("2\n00:00:00,500 --> 00:00:01,700\n[2] Yes.\n"));
  EXPECT_THAT(render(call, TranscriptFormat::vtt), HasSubstr("\n<v Channel 1>Hello?\n"));
  EXPECT_THAT(render(call, TranscriptFormat::tsv), HasSubstr("text\tchannel\n0\t1000\tHello?\t1\n"));
  EXPECT_THAT(render(call, TranscriptFormat::jsonl), HasSubstr(R"("channel":2)"));
}

TEST(Transcript, LabelsTracksInEveryFormat) {
  Transcript call = transcript_of({spoken("Hello?", 0, 1), spoken("Yes.", 0.5, 1)});
  call.segments[0].track = 1;
  call.segments[1].track = 3;
  EXPECT_EQ(render(call, TranscriptFormat::txt), "[1] Hello?\n[3] Yes.\n");
  EXPECT_THAT(render(call, TranscriptFormat::srt), HasSubstr("2\n00:00:00,500 --> 00:00:01,700\n[3] Yes.\n"));
  EXPECT_THAT(render(call, TranscriptFormat::vtt), HasSubstr("\n<v Track 1>Hello?\n"));
  EXPECT_THAT(render(call, TranscriptFormat::tsv), HasSubstr("text\ttrack\n0\t1000\tHello?\t1\n"));
  EXPECT_THAT(render(call, TranscriptFormat::jsonl), HasSubstr(R"("track":3)"));

  for (Segment& segment : call.segments) segment.channel = 2;
  EXPECT_EQ(render(call, TranscriptFormat::txt), "[1.2] Hello?\n[3.2] Yes.\n");
  EXPECT_THAT(render(call, TranscriptFormat::vtt), HasSubstr("\n<v Track 3 Channel 2>Yes.\n"));
  EXPECT_THAT(render(call, TranscriptFormat::tsv), HasSubstr("text\tchannel\ttrack\n0\t1000\tHello?\t2\t1\n"));
}

TEST(Transcript, IsWrittenLiveAsItWouldBeWhole) {
  const std::vector<Segment> segments{spoken("One."), spoken("Two.", 5)};
  const auto live = [](TranscriptFormat format, const std::vector<Segment>& parts) {
    LiveRenderer renderer(format, {});
    std::string text;
    for (const Segment& part : parts) text += renderer.add(transcript_of({part}));
    return text + renderer.finish({});
  };
  for (const TranscriptFormat format : {TranscriptFormat::srt, TranscriptFormat::vtt, TranscriptFormat::tsv}) {
    EXPECT_EQ(live(format, segments), render(transcript_of(segments), format));
    EXPECT_EQ(live(format, {}), render({}, format));
  }
  EXPECT_EQ(live(TranscriptFormat::txt, segments), "One.\nTwo.\n");
  EXPECT_EQ(std::ranges::count(live(TranscriptFormat::jsonl, segments), '\n'), 2);
}

TEST(Subtitles, BreakAtPunctuation) {
  EXPECT_THAT(cues({spoken("We walked along the river until it grew dark. When we came home at last, the door was "
                           "open and Mr. Brown stood in the hall.")}),
              ElementsAre("We walked along the/river until it grew dark.",
                          "When we came home at last, the door was/open and Mr. Brown stood in the hall."));
}

TEST(Subtitles, BreakAtPausesWhereThereIsNoPunctuation) {
  EXPECT_THAT(cues({spoken("WE WALKED ALONG THE RIVER ~ UNTIL IT GREW DARK ~ ~ ~ AND CAME HOME")}, {.lines = 1}),
              ElementsAre("WE WALKED ALONG THE RIVER", "UNTIL IT GREW DARK", "AND CAME HOME"));
}

TEST(Subtitles, CountWideCharactersTwiceAndAddNoSpaces) {
  const Segment timed = spoken("今日|は|天気|が|いい|ので、|みんな|で|公園|へ|行って|Wi-Fi|を|使い|ました。", 0, 0.3);
  EXPECT_THAT(cues({timed}), ElementsAre("今日は天気がいいので、/みんなで公園へ行ってWi-Fiを使いました。"));
  Segment untimed = timed;
  untimed.words.clear();
  EXPECT_EQ(cues({untimed}), cues({timed}));
}

TEST(Subtitles, BreakLinesBetweenWordsInScriptsWithoutSpaces) {
  // PyThaiNLP's words are แมว, นอน, อยู่, บน, โต๊ะ, ใน and ห้อง.
  EXPECT_THAT(cues({spoken("แมวนอนอยู่บนโต๊ะในห้อง")}, {.line_width = 13}),
              ElementsAre(testing::AnyOf("แมวนอนอยู่/บนโต๊ะในห้อง", "แมวนอนอยู่บน/โต๊ะในห้อง")));
  // JIS X 4051 starts no line with a small kana, and ends none with an opening bracket.
  EXPECT_THAT(cues({spoken("電球|が|とも|って|いた")}, {.line_width = 12}), ElementsAre("電球が/ともっていた"));
  EXPECT_THAT(cues({spoken("天気|は|「|晴れ」|だ")}, {.line_width = 10}), ElementsAre("天気は/「晴れ」だ"));
}

TEST(Subtitles, KeepMarksOnTheirLettersInAWordThatFitsNoLine) {
  const std::string five = replace_all("eeeee", "e", "e\u0301");
  EXPECT_THAT(cues({spoken(five + five)}, {.line_width = 11}), ElementsAre(five + "/" + five));
}

TEST(Subtitles, KeepEveryWordAndEveryLimit) {
  std::mt19937 random(1);
  const std::vector<std::string> words{"a", "word,",           "end.",  "~",
                                       "~", "extraordinarily", "語|言", std::string(60, 'x')};
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    std::string script = "so";
    for (int count = 0; count < 60; ++count) script += " " + words[random() % words.size()];
    const SubtitleOptions options{10 + static_cast<int>(random() % 40), 1 + (trial % 3), 1.0 + (trial % 7)};
    const Segment segment = spoken(script, 3, 0.05 * (1 + (trial % 9)));
    const std::vector<Cue> made = make_cues(transcript_of({segment}), options, /*labelled=*/true);
    std::string text;
    int64_t reached = 0;
    for (const Cue& cue : made) {
      EXPECT_LE(std::exchange(reached, cue.end), cue.start);
      EXPECT_THAT(cue.end - cue.start, testing::AllOf(testing::Gt(0), testing::Le(milliseconds(options.seconds))));
      EXPECT_LE(cue.lines.size(), options.lines);
      for (const std::string& line : cue.lines) EXPECT_LE(columns(line), options.line_width) << line;
      text += join(cue.lines, "");
    }
    EXPECT_EQ(replace_all(text, " ", ""), replace_all(segment.text, " ", ""));
    for (const Word& word : segment.words) {
      const auto holds = [&](const Cue& cue) {
        return cue.start <= milliseconds(word.start) && milliseconds(word.end) <= cue.end;
      };
      EXPECT_TRUE(columns(word.text) > options.line_width || std::ranges::any_of(made, holds));
    }
  }
  EXPECT_THAT(error_of([] { cues({}, {.lines = 0}); }), HasSubstr("from 1 to 10"));
}

}  // namespace
}  // namespace voxport
