#include <random>

#include "base/text_file.h"
#include "support/support.h"
#include "text/lexicon.h"
#include "text/normalize.h"
#include "text/number_words.h"
#include "text/sentences.h"
#include "text/spell_english.h"

namespace voxport {
namespace {

// Each line is what is written, "|", and what is said.
void expect_spelled(std::string_view table) {
  for (const std::string_view line : split(trim(table), '\n')) {
    const std::vector<std::string_view> sides = split(line, '|');
    EXPECT_EQ(spell_english(trim(sides[0])), trim(sides[1]));
  }
}

TEST(SpellEnglish, Numbers) {
  expect_spelled(R"(
    0, 7, 13, 42 and 100. | zero, seven, thirteen, forty-two and one hundred.
    1,200 or 35,000,001 | one thousand two hundred or thirty-five million one
    3.14 and .5 | three point one four and point five
    It fell to -5 (-0.5) | It fell to minus five (minus zero point five)
    007 and 1234567890123456 | zero zero seven and one two three four five six seven eight nine zero one two three four five six
    1st, 2nd, 3rd, 5th, 12th, 20th, 101st | first, second, third, fifth, twelfth, twentieth, one hundred first
    1/2, 3/4, 2 1/3 and 1½ cups | one half, three quarters, two and a third and one and a half cups
    pages 10-20, open 24/7 | pages ten to twenty, open twenty-four seven
    an mp3 of COVID-19 in 4K, v1.10.2 | an mp three of COVID-nineteen in four K, v one point ten point two
    Call 555-123-4567. | Call five five five, one two three, four five six seven.
    2 + 2 = 4 & R&D | two plus two equals four and R and D)");
}

TEST(SpellEnglish, DatesAndTimes) {
  expect_spelled(R"(
    1999, 1905, 1900, 2000, 2007, 2024. | nineteen ninety-nine, nineteen oh five, nineteen hundred, two thousand, two thousand seven, twenty twenty-four.
    1914–1918, the 1990s, the '80s | nineteen fourteen to nineteen eighteen, the nineteen nineties, the eighties
    March 3, 2021 and Sept. 21st | March third, twenty twenty-one and September twenty-first
    on 4 July 1776, or the 2nd of May. | on the fourth of July seventeen seventy-six, or the second of May.
    It was May. 5 came. | It was May. five came.
    2024-02-29 | February twenty-ninth, twenty twenty-four
    3/4/2020, 25/12/2020, 1.2.2003 | March fourth, twenty twenty, December twenty-fifth, twenty twenty, February first, two thousand three
    at 10:45 a.m. on Monday | at ten forty-five A-M on Monday
    at 5 p.m. Then 9:05, 3:00 and 18:00. | at five P-M. Then nine oh five, three o'clock and eighteen hundred.
    9am-5pm | nine A-M to five P-M)");
}

TEST(SpellEnglish, MoneyAndMeasures) {
  expect_spelled(R"(
    $1, $12.50, $0.01 and $3.00. | one dollar, twelve dollars and fifty cents, one cent and three dollars.
    £2.5 million, $5k, 20 € | two point five million pounds, five thousand dollars, twenty euros
    $1999 or $1,250.05 | one thousand nine hundred ninety-nine dollars or one thousand two hundred fifty dollars and five cents
    50%, 2.5 % and 5-10% | fifty percent, two point five percent and five to ten percent
    1 km, 1500 km, 60mph at -3°C | one kilometer, one thousand five hundred kilometers, sixty miles per hour at minus three degrees Celsius)");
}

TEST(SpellEnglish, Abbreviations) {
  expect_spelled(R"(
    Dr. Smith met Mrs. Jones on Main St. at noon. | Doctor Smith met Missus Jones on Main Street at noon.
    He left St. Louis for Elm Dr. Then he ran. | He left Saint Louis for Elm Drive. Then he ran.
    Ask Dr. Watson, e.g. today, etc. | Ask Doctor Watson, for example today, et cetera.
    No. 5 vs. #6, p. 7. No. Never. | number five versus number six, page seven. No. Never.)");
}

// The scorer's reader of number words was written apart from this.
TEST(SpellEnglish, NumbersReadBackAsThemselves) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 300; ++i) {
    const std::string digits = std::to_string(random() % 1'000'000'000'000 >> (random() % 40));
    EXPECT_EQ(normalize_for_scoring(cardinal_words(digits), "en"), normalize_for_scoring(digits, "en"));
  }
}

std::string random_text(std::mt19937& random, const std::vector<std::string_view>& parts, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += parts[random() % parts.size()];
  return text;
}

TEST(SpellEnglish, LeavesNoDigit) {
  const auto parts = split("0|1|2|9|00|12|1999|,|.|:|/|-|$|£|%| | |th|s|May |pm|km|½|é|St. |A|٣|#|'", '|');
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = random_text(random, parts, 1 + (random() % 10));
    ASSERT_EQ(spell_english(text).find_first_of("0123456789"), std::string::npos) << text;
  }
}

TEST(Paragraphs, JoinWrappedLinesAndKeepHeadingsApart) {
  EXPECT_THAT(split_paragraphs("Chapter One\r\nIt was a dark and stormy night, and the rain fell on\r\nLondon.\n \n\n"
                               "\tA\u00A0 so\u00ADft\x01 one, cafe\u0301\nand more\n"),
              ElementsAre("Chapter One", "It was a dark and stormy night, and the rain fell on London.",
                          "A soft one, café and more"));
}

TEST(Sentences, EndAtMarksButNotAtAbbreviations) {
  EXPECT_THAT(split_sentences(R"(Dr. J. R. Hale left the U.S. in May. "Stop!" he said. Wait... what? So do I. 3.5 is)"),
              ElementsAre("Dr. J. R. Hale left the U.S. in May.", R"("Stop!" he said.)", "Wait... what?", "So do I.",
                          "3.5 is"));
  EXPECT_THAT(split_sentences("Am 3. Mai kam er. all lower. case"),
              ElementsAre("Am 3. Mai kam er.", "all lower.", "case"));
  EXPECT_THAT(split_sentences("你好。「好吗？」好"), ElementsAre("你好。", "「好吗？」", "好"));
}

TEST(Sentences, LongOnesAreCutWhereAReaderWouldBreathe) {
  EXPECT_THAT(split_to_length("one two three, four five six seven eight", 30),
              ElementsAre("one two three,", "four five six seven eight"));
  EXPECT_THAT(split_to_length("one two three four five and six seven", 30),
              ElementsAre("one two three four five", "and six seven"));
}

TEST(Sentences, CuttingLosesNothingAndKeepsToTheLimit) {
  const auto parts = split("a|word|é|字| | |, |. |!|\n|\n\n|\"| and |xxxxxxxxxxxxxxxxxxxxxxxxx", '|');
  const auto letters = [](std::string_view text) { return replace_all(replace_all(text, " ", ""), "\n", ""); };
  std::mt19937 random(3);
  for (int i = 0; i < 500; ++i) {
    const std::string text = random_text(random, parts, random() % 100);
    const size_t limit = 1 + (random() % 60);
    std::string joined;
    for (const std::string& paragraph : split_paragraphs(text)) {
      for (const std::string_view sentence : split_sentences(paragraph)) {
        for (const std::string& piece : split_to_length(sentence, limit)) {
          ASSERT_LE(to_code_points(piece).size(), limit);
          joined += piece;
        }
      }
    }
    ASSERT_EQ(letters(joined), letters(text));
  }
}

TEST(Lexicon, RespellsWholeWordsLongestFirst) {
  const Lexicon lexicon = Lexicon::parse(
      "# names\nnginx = engine x\nUS\tyou ess\nnew = knew\nnew york=noo york\n\nC++ = see plus plus\no'neil = oh "
      "kneel");
  EXPECT_EQ(lexicon.apply("NGINX, nginxes, US, us, New York, new C++. O’Neil"),
            "engine x, nginxes, you ess, us, noo york, knew see plus plus. oh kneel");
  EXPECT_THAT(error_of([] { Lexicon::parse("a = b\nlonely"); }), HasSubstr("line 2"));
  EXPECT_THAT(error_of([] { Lexicon::parse("a ="); }), HasSubstr("line 1"));
}

}  // namespace
}  // namespace voxport
