#include <random>

#include "base/files/text_file.h"
#include "support/support.h"
#include "text/scoring/normalize.h"
#include "text/spoken/english/english.h"
#include "text/spoken/english/number_words.h"
#include "text/spoken/lexicon.h"
#include "text/spoken/spell.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// Each line is what is written, "|", and what is said.
void expect_spelled(std::string_view table, std::string_view language = "en-US") {
  for (const std::string_view line : split(trim(table), '\n')) {
    const std::vector<std::string_view> sides = split(line, '|');
    EXPECT_EQ(spell_out(trim(sides[0]), language), trim(sides[1]));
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
    In 1999, 1905, 1900, 2000, 2007, 2024. | In nineteen ninety-nine, nineteen oh five, nineteen hundred, two thousand, two thousand seven, twenty twenty-four.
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

TEST(SpellEnglish, RangesAndSigns) {
  expect_spelled(R"(
    The deal is worth $5-10 million. | The deal is worth five to ten million dollars.
    Prices fell to $2.5-3 billion last year. | Prices fell to two point five to three billion dollars last year.
    between $5 and 10 million, €1.2bn–€1.5bn | between five and ten million dollars, one point two billion to one point five billion euros
    from $500 to $2 million, $2.50-3.00 | from five hundred dollars to two million dollars, two dollars and fifty cents to three dollars
    The parcels weigh 250-1250 grams. | The parcels weigh two hundred fifty to one thousand two hundred fifty grams.
    See pages 998-1012. | See pages nine hundred ninety-eight to one thousand twelve.
    5 – 10 mm, 1st-3rd, 5 km-10 km, Mon-Fri | five to ten millimeters, first to third, five kilometers to ten kilometers, Monday to Friday
    Tonight it will be –3°C. | Tonight it will be minus three degrees Celsius.
    −40, (-12), -$5, 10 - 3 = 7 | minus forty, (minus twelve), minus five dollars, ten minus three equals seven
    2*3, x < y, 3<5, a_b, C# | two times three, x less than y, three less than five, a b, C sharp)");
}

TEST(SpellEnglish, SpacedThousandsAndTelephoneNumbers) {
  expect_spelled(R"(
    The town has 1 200 000 people. | The town has one million two hundred thousand people.
    3 000–4 000 km for 2 500 € | three thousand to four thousand kilometers for two thousand five hundred euros
    On May 5 200 people came. | On May fifth two hundred people came.
    Call 020 7946 0958. | Call zero two zero, seven nine four six, zero nine five eight.
    +44 20 7946 0958 | plus four four, two zero, seven nine four six, zero nine five eight
    (555) 123-4567 or 867-5309 | five five five, one two three, four five six seven or eight six seven, five three zero nine
    Dial 911 or call 200 people. | Dial nine one one or call two hundred people.)");
}

TEST(SpellEnglish, ANumberIsAYearOnlyWithACue) {
  expect_spelled(R"(
    The hall seats 1500. | The hall seats one thousand five hundred.
    We sold 1999 copies. | We sold one thousand nine hundred ninety-nine copies.
    In 1500 cases, a total of 1250 | In one thousand five hundred cases, a total of one thousand two hundred fifty
    Flight 1549 landed. | Flight one thousand five hundred forty-nine landed.
    In 1914 soldiers marched. | In nineteen fourteen soldiers marched.
    the fire of 1666, from 1939 to 1945 | the fire of sixteen sixty-six, from nineteen thirty-nine to nineteen forty-five
    1999 was good for Smith (1987). | nineteen ninety-nine was good for Smith (nineteen eighty-seven).
    1066 AD, the 2019-20 season | ten sixty-six AD, the twenty nineteen to twenty season)");
}

TEST(SpellEnglish, DatesFollowTheRegion) {
  for (const char* language : {"en_GB", "en-AU", "en-gb-x-rp"}) {
    expect_spelled(R"(
      3/4/2020 | the third of April, twenty twenty
      12/25/2020 | the twenty-fifth of December, twenty twenty
      March 3, 2021 | March the third, twenty twenty-one)",
                   language);
  }
  for (const char* language : {"en_US", "en"}) expect_spelled("3/4/2020 | March fourth, twenty twenty", language);
}

TEST(SpellEnglish, RomanNumerals) {
  expect_spelled(R"(
    Chapter IV. | Chapter four.
    Henry VIII ruled long before World War II. | Henry the eighth ruled long before World War two.
    Louis XIV built a palace. | Louis the fourteenth built a palace.
    Charles I was executed. | Charles the first was executed.
    World War I ended, as Vol. II and Chapters IV-VI say. | World War one ended, as volume two and Chapters four to six say.
    Act III, Scene ii; Rocky IV; Super Bowl LVIII | Act three, Scene two; Rocky four; Super Bowl fifty-eight
    XII | twelve
    the XIX century, MCMXCIX | the nineteenth century, nineteen ninety-nine
    He needs an IV drip. | He needs an I-V drip.)");
  for (const char* text : {"I told Henry I was late.", "In this chapter I show the part I like.", "I. M. Pei",
                           "Malcolm X, Appendix C, size XL, Washington DC", "John V. Smith"}) {
    EXPECT_EQ(spell_english(text), text);
  }
}

TEST(SpellEnglish, CapitalsAreWordsUnlessTheyAreAcronyms) {
  expect_spelled(R"(
    IT WAS A DARK NIGHT, and none of us could sleep. | It was a Dark Night, and none of us could sleep.
    LET US GO HOME, SHE SAID, AND WE DID IT. | Let us go Home, she Said, and we did it.
    US TROOPS LEAVE THE UK. THE IT DESK TOLD US. | US Troops Leave the UK. The IT Desk Told us.
    MR. SMITH CAME AT 5 PM ON MARCH 3. | Mister Smith Came at five P-M on March third.
    I did NOT. STOP IT! | I did not. Stop it!
    The UK, US and EU use IT, says the WHO. | The UK, US and EU use IT, says the WHO.)");
}

TEST(SpellEnglish, AbbreviationsThatEndASentence) {
  expect_spelled(R"(
    The answer was no. 5 people left. | The answer was no. five people left.
    She said no. 3 left. It was no. 1 in May. | She said no. three left. It was number one in May.
    We met at 12 Oak St. Later we went home. | We met at twelve Oak Street. Later we went home.
    At 221 Baker St. Holmes waited. | At two hundred twenty-one Baker Street. Holmes waited.
    Visit St. Kilda, Mount St. Helens and Dr. No. | Visit Saint Kilda, Mount Saint Helens and Doctor No.)");
}

TEST(SpellEnglish, RecipesAndAddresses) {
  expect_spelled(R"(
    2 tbsp. sugar, ½ tsp salt, 250g butter | two tablespoons sugar, one half teaspoon salt, two hundred fifty grams butter
    350F in a 9x13 pan | three hundred fifty degrees Fahrenheit in a nine by thirteen pan
    a $5 bill, 5m people, $9/month | a five dollar bill, five million people, nine dollars per month
    jo@example.org, https://www.example.org/a_b?x=1. | jo at example dot org, example dot org slash a b.)");
}

TEST(SpellOut, OtherLanguagesKeepTheirDigits) {
  expect_spelled(
      "Kapitel IV: –3 Grad, 1 200 000, 5-10 Tage, 3-1 | Kapitel 4: minus 3 Grad, 1200000, 5 bis 10 Tage, 3-1", "de");
  expect_spelled("Louis XIV, -3, le 2024-02-29 | Louis 14, moins 3, le 2024-02-29", "fr");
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

TEST(Paragraphs, AShortLineInWrappedProseEndsNone) {
  for (const std::string prose : {
           "It was late in the evening when the travellers reached the inn at the\nedge of the moor, and\nMrs. Hall "
           "came "
           "out with a lantern to meet them, calling for her boy\nTom\nHardy to take the horses. Nobody spoke after "
           "that.\nIt rained.\nThe wind blew over the hills.",
           "We went down to the river\nThames and saw the great\nLondon boats go by. Then\nPeter fell in.",
           "THE PROGRAM IS GIVEN AS IT IS, AND ITS MAKERS PROMISE NOTHING\nABOUT IT TO ANYONE.",
       }) {
    EXPECT_THAT(split_paragraphs(prose), ElementsAre(replace_all(prose, "\n", " ")));
  }
}

TEST(Paragraphs, OnlyADotMakesACapitalAnInitial) {
  const std::string question = "Nobody in the village could tell me: who am I?";
  const std::string answer = "The miller thought that he knew, and he walked all the way down to the river to say so.";
  EXPECT_THAT(split_paragraphs(question + "\n" + answer), ElementsAre(question, answer));
}

TEST(Paragraphs, ListsAndTablesKeepTheirLines) {
  EXPECT_THAT(split_paragraphs("You need:\n2 tbsp. sugar\nflour\nsalt"),
              ElementsAre("You need:", "2 tbsp. sugar", "flour", "salt"));
  EXPECT_THAT(split_paragraphs("Leeds  38  120\nHull\t38\t-3"), ElementsAre("Leeds 38, 120", "Hull, 38, -3"));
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
