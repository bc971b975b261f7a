// Aligning a text with words whose times are known.
#include <random>

#include "pipeline/align/aligner.h"
#include "pipeline/transcribe/transcript_format.h"
#include "support/support.h"
#include "text/unicode/breaks.h"

namespace voxport {
namespace {

// Word number N is heard from N to N + 0.9 s.
Transcript heard_as(std::string_view text) {
  Segment segment{{.text = std::string(text)}};
  for (const std::string_view word : split_words(text)) {
    const auto start = static_cast<double>(segment.words.size());
    segment.words.push_back({std::string(word), start, start + 0.9, 0.5});
  }
  Transcript heard{.file = "talk.wav", .duration = static_cast<double>(segment.words.size())};
  heard.add(std::move(segment));
  return heard;
}

Transcript aligned_with(std::string_view text, std::string_view speech) {
  Monitor silent;
  return align(parse_given_text(text), heard_as(speech), silent);
}

std::vector<Word> all_words(const Transcript& transcript) {
  std::vector<Word> words;
  for (const Segment& segment : transcript.segments)
    words.insert(words.end(), segment.words.begin(), segment.words.end());
  return words;
}

std::string starts_of(const Transcript& transcript) {
  std::vector<std::string> starts;
  for (const Word& word : all_words(transcript))
    starts.push_back(fmt("{}{}{:.1f}", word.text, word.estimated ? "~" : "@", word.start));
  return join(starts, " ");
}

TEST(Align, SpellingAndSmallSlipsMoveNothing) {
  const Transcript result = aligned_with("In 1990 — the well-known Café wasn’t very far from Siobhan's.",
                                         "IN NINETEEN NINETY THE WELL KNOWN CAFE WASN'T FAR UM FROM CHEVRONS");
  EXPECT_THAT(starts_of(result),
              testing::StartsWith("In@0.0 1990~1.0 —~2.9 the@3.0 well-known@4.0 Café@6.0 wasn’t@7.0 "));
  EXPECT_THAT(starts_of(result), testing::EndsWith(" from@10.0 Siobhan's.@11.0"));
  EXPECT_THAT(result.warnings, testing::IsEmpty());
  EXPECT_EQ(result.text, "In 1990 — the well-known Café wasn’t very far from Siobhan's.");
}

TEST(Align, APassageThatOnlyOneHasIsReportedAndItsTwinKeepsItsPlace) {
  const std::string speech = "The bell rang. He went out to the yard. He went home. It was late.";
  const Transcript lacking = aligned_with("The bell rang. He went home. It was late.", speech);
  EXPECT_THAT(starts_of(lacking), HasSubstr("rang.@2.0 He@9.0 went@10.0 home.@11.0"));
  ASSERT_EQ(lacking.warnings.size(), 1);
  EXPECT_EQ(lacking.warnings[0].message,
            R"(the speech from 3.0 s to 8.9 s is not in the text: "He went out to the yard.")");

  const Transcript extra = aligned_with("The bell rang. He went to sea for a year. " + speech.substr(15), speech);
  EXPECT_EQ(starts_of(extra), starts_of(aligned_with(speech, speech)));
  ASSERT_EQ(extra.warnings.size(), 1);
  EXPECT_THAT(extra.warnings[0].message, HasSubstr(R"(was not said: "He went to sea for a year.")"));
}

TEST(Align, APassageThatWasMisheardIsKept) {
  const Transcript result =
      aligned_with("It began well. Quod erat demonstrandum dixit magister noster. It ended well.",
                   "It began well. Code air at demons tandem Dixie magic stern oyster. It ended well.");
  EXPECT_EQ(result.segments.size(), 3);
  EXPECT_EQ(result.segments.at(1).start, 3);
  EXPECT_THAT(result.warnings.at(0).message, HasSubstr("its times there are estimates"));
}

TEST(Align, ChineseGoesByCharactersInEitherScript) {
  const Transcript result = aligned_with("我們今天去學校。", "我们 今 天去 学校");
  EXPECT_EQ(result.segments.at(0).start, 0);
  EXPECT_THAT(all_words(result), testing::Each(testing::Field(&Word::confidence, 0.5)));
}

TEST(Align, ATextOfAnotherRecordingOrScriptIsAnError) {
  EXPECT_THAT(error_of([] { aligned_with("Привет, как дела?", "hello how are you"); }),
              HasSubstr("language and script"));
  EXPECT_THAT(error_of([] { aligned_with("Hello.", ""); }), HasSubstr("no speech"));
  EXPECT_THAT(error_of([] { parse_given_text(" ... \n"); }), HasSubstr("has no words"));
}

// Some words are far more frequent than others. The longest case says the same thousand words over and over.
TEST(Align, InLongTextsWithManyFaultsTheOtherWordsKeepTheirTimes) {
  for (const auto& [count, period] : {std::pair{700, 700}, {5000, 5000}, {30000, 1000}}) {
    std::mt19937 random(count);
    std::vector<std::string> speech;
    speech.reserve(count);
    for (int i = 0; i < count; ++i)
      speech.push_back(i >= period ? speech[i - period]
                                   : fmt("W{}x{}", random() % (1 + (random() % 300)), i % 10 == 9 ? "." : ""));
    std::string text;
    std::vector<int> places;
    for (int i = 0; i < count; ++i) {
      if (i / 10 % 40 == 7) continue;
      const bool is_changed = random() % 10 == 0;
      text += (is_changed ? fmt("Other{}", i % 10 == 9 ? "." : "") : speech[i]) + " ";
      places.push_back(is_changed ? -1 : i);
    }
    const std::vector<Word> words = all_words(aligned_with(text, join(speech, " ")));
    ASSERT_EQ(words.size(), places.size());
    size_t moved = 0;
    for (size_t i = 0; i < words.size(); ++i) moved += places[i] >= 0 && words[i].start != places[i] ? 1 : 0;
    EXPECT_LE(moved, words.size() / 500) << count;
  }
}

std::vector<std::string> passages_in(std::string_view text) {
  std::vector<std::string> lines;
  for (const GivenPassage& passage : parse_given_text(text)) lines.push_back(passage.speaker + "|" + passage.text);
  return lines;
}

TEST(GivenText, NamesCountOnlyWhereMostPartsHaveOne) {
  EXPECT_THAT(passages_in("DR. HALE: Good day. Sit down.\n[00:12] Zoë: Thank you.\n"),
              ElementsAre("DR. HALE|Good day.", "DR. HALE|Sit down.", "Zoë|Thank you."));
  EXPECT_THAT(passages_in("Note: it rains.\n\nWe stay in.\n\nThat is all.\n"),
              ElementsAre("|Note: it rains.", "|We stay in.", "|That is all."));
}

TEST(GivenText, EachOfOurFormatsIsReadBack) {
  Transcript transcript = heard_as("Is 2*3 <i> 6? \"Yes\" & no.");
  transcript.segments = split_segment(transcript.segments[0], [](size_t word) { return word == 4; });
  transcript.segments[0].speaker = "Speaker 1";
  transcript.segments[1].speaker = "Zoë";
  using enum TranscriptFormat;
  for (const TranscriptFormat format : {txt, json, jsonl, srt, vtt, tsv, md}) {
    EXPECT_THAT(passages_in(render(transcript, format)), ElementsAre("Speaker 1|Is 2*3 <i> 6?", "Zoë|\"Yes\" & no."))
        << render(transcript, format);
  }
}

TEST(Align, CuesKeepTheirLinesAndGetNewTimes) {
  const std::string late =
      "1\n00:01:00,000 --> 00:01:02,000\n<i>One two.</i> Three\n4\n\n2\n00:01:02,000 --> 00:01:03,000\nfive six\n"
      "3\n00:01:09,000 --> 00:01:10,000\n{\\an8}Seven.\n";
  EXPECT_EQ(render(aligned_with(late, "one two three four five six seven"), TranscriptFormat::srt),
            "1\n00:00:00,000 --> 00:00:04,000\nOne two. Three\n4\n\n2\n00:00:04,000 --> 00:00:06,000\nfive six\n\n"
            "3\n00:00:06,000 --> 00:00:07,000\nSeven.\n\n");
}

}  // namespace
}  // namespace voxport
