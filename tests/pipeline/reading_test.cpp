// Sentences, paragraphs, and speakers in each format.
#include <cmath>

#include "pipeline/transcribe/held_segments.h"
#include "pipeline/transcribe/transcript_format.h"
#include "support/support.h"

namespace voxport {
namespace {

Segment piece(double start, double end, std::string text, std::string speaker = {}) {
  return {{.start = start, .end = end, .text = std::move(text)}, {}, {}, {}, 0, 0, std::move(speaker)};
}

std::vector<std::string> texts_in(const std::vector<Segment>& segments) {
  std::vector<std::string> texts(segments.size());
  std::ranges::transform(segments, texts.begin(), &Segment::text);
  return texts;
}

TEST(Sentences, ThePartsOfOneAreJoinedWhateverArrivesTogether) {
  const std::vector<Segment> pieces = {
      piece(0, 2, "I know"),  piece(2, 4, "every one of"), piece(4.5, 5, "them."),
      piece(5, 6, "Ask Mr."), piece(6, 7, "Hale."),        piece(7, 8, "Well"),
      piece(11, 12, "No."),   piece(12, 13, "So", "A"),    piece(13, 14, "what?", "B")};
  const auto expected = ElementsAre("I know every one of them.", "Ask Mr. Hale.", "Well", "No.", "So", "what?");
  EXPECT_THAT(texts_in(HeldSegments().pass(pieces, INFINITY)), expected);
  HeldSegments held;
  std::vector<Segment> passed;
  for (size_t i = 0; i < pieces.size(); ++i)
    std::ranges::copy(held.pass({pieces[i]}, i + 1 < pieces.size() ? pieces[i + 1].start : INFINITY),
                      std::back_inserter(passed));
  EXPECT_THAT(texts_in(passed), expected);
  EXPECT_EQ(passed[0].end, 5);
}

TEST(Sentences, TextWithoutPunctuationIsNeitherJoinedNorHeldForLong) {
  HeldSegments held;
  size_t passed = 0;
  for (int second = 0; second < 100; ++second)
    passed += held.pass({piece(second, second + 1, "ON AND ON")}, second + 1).size();
  EXPECT_GE(passed, 69);
  held.hurry();
  EXPECT_EQ(passed + held.pass({}, 100).size(), 100);
}

TEST(Sentences, APhraseWithWordsIsCutBetweenThemAndItsTokensAreKeptOnce) {
  Phrase phrase{.end = 4, .text = "Dr. Hale left. Why?", .decoding = Decoding{.tokens = {1, 2, 3}}};
  phrase.words = {{"Dr.", 0, 1}, {"Hale", 1, 2}, {"left.", 2, 3}, {"Why?", 3, 4}};
  const SpeechClip clip{std::vector<float>(64000), {{0, 0, 64000}}};
  const std::vector<Segment> segments = segments_of(clip, {{phrase}}, {});
  EXPECT_THAT(texts_in(segments), ElementsAre("Dr. Hale left.", "Why?"));
  EXPECT_EQ(segments[0].decoding.value_or(Decoding()).tokens.size(), 3);
  EXPECT_THAT(segments[1].decoding.value_or(Decoding{.tokens = {0}}).tokens, testing::IsEmpty());
}

Transcript dialogue() {
  Transcript transcript{.file = "talks/my_talk.mp3", .duration = 4000};
  transcript.add(piece(1, 2, "Hello.", "Ann <b>"));
  transcript.add(piece(2, 3, "It is *5* < 6.", "Ann <b>"));
  transcript.add(piece(3, 3.5, "Yes.", "Zoë"));
  transcript.add(piece(3700, 3701, "Later.", "Zoë"));
  return transcript;
}

TEST(Reading, ParagraphsGoBySpeakerAndPauseAndTextStaysText) {
  EXPECT_EQ(render(dialogue(), TranscriptFormat::md),
            "# my\\_talk.mp3\n\n**[0:01] Ann \\<b\\>:** Hello. It is \\*5\\* \\< 6.\n\n**[0:03] Zoë:** Yes.\n\n"
            "**[1:01:40] Zoë:** Later.\n");
  Transcript speech;
  for (int second = 0; second < 300; second += 5) speech.add(piece(second, second + 5, "On it goes."));
  EXPECT_EQ(split(render(speech, TranscriptFormat::md), '*').size(), (4 * 5) + 1);
}

TEST(Reading, EachFormatHasTheSpeakersAndNoCueSpansTwo) {
  const Transcript transcript = dialogue();
  EXPECT_EQ(render(transcript, TranscriptFormat::txt), "Ann <b>: Hello. It is *5* < 6.\nZoë: Yes. Later.\n");
  EXPECT_THAT(render(transcript, TranscriptFormat::tsv),
              testing::StartsWith("start\tend\ttext\tspeaker\n1000\t2000\tHello.\tAnn <b>\n"));
  EXPECT_THAT(render(transcript, TranscriptFormat::vtt),
              HasSubstr("00:00:01.000 --> 00:00:03.000\n<v Ann &lt;b&gt;>Hello. It is *5* &lt; 6.\n\n00:00:03.000 --> "
                        "00:00:04.000\n<v Zoë>Yes.\n"));
  EXPECT_THAT(render(transcript, TranscriptFormat::srt), HasSubstr("00:00:03,000 --> 00:00:04,000\nZoë: Yes.\n"));
  EXPECT_THAT(render(transcript, TranscriptFormat::jsonl), HasSubstr(R"("text":"Yes.","words":[],"speaker":"Zoë")"));
  EXPECT_THAT(render(transcript, TranscriptFormat::rttm),
              HasSubstr("SPEAKER my_talk 1 3.000 0.500 <NA> <NA> Zoë <NA> <NA>\n"));
}

}  // namespace
}  // namespace voxport
