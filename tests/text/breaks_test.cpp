#include "text/unicode/breaks.h"

#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <ranges>

#include "support/support.h"
#include "text/unicode/characters.h"
#include "text/unicode/graphemes.h"
#include "text/unicode/punctuation.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

// As Janome 0.5 and PyThaiNLP 5.4 cut them, with each mark joined to the word that it touches. Segmenters often
// disagree on compounds and on the endings of verbs, which these sentences avoid.
constexpr std::array<std::string_view, 3> kSegmented = {
    "学校|の|図書館|で|コーヒー|を|飲む。", "แมว|นอน|อยู่|บน|โต๊ะ|ใน|ห้อง", "東京|の|天気|は|「晴れ」、|大阪|は|雨|です。"};

std::string words_again(std::string_view segmented) { return join(split_words(replace_all(segmented, "|", "")), "|"); }

TEST(WordBreaks, AreThoseOfOtherSegmentersInJapaneseAndThai) {
  for (const std::string_view segmented : kSegmented) EXPECT_EQ(words_again(segmented), segmented);
}

// Chinese has no one right answer: jieba 0.42 keeps 九点 and 广州市 whole, and ICU does not. Cutting at each character
// would find 2 of these 19 words.
TEST(WordBreaks, AreMostlyThoseOfJiebaInChinese) {
  int64_t found = 0;
  for (const std::string_view segmented :
       {"开放|时间|早上|九点|至|下午|五点", "明天|早上|我们|一起|去|公园|散步。", "广州市|房地产|中介|协会|分析"}) {
    const std::string ours = words_again(segmented);
    for (const std::string_view word : split(segmented, '|')) found += std::ranges::count(split(ours, '|'), word);
  }
  EXPECT_GT(found, 19 * 2 / 3);
}

TEST(WordBreaks, AreOnlyAtSpacesInOtherScripts) {
  for (const std::string_view text :
       {"Dr. Smith's well-known U.S. firm (est. 1999) paid $3.50, didn't it—and/or a.b@c.org?", "안녕하세요 여러분"}) {
    EXPECT_EQ(split_words(text), split(text, ' '));
  }
  EXPECT_THAT(split_words("\tWi-Fiを 2.5倍\n"), ElementsAre("Wi-Fi", "を", "2.5", "倍"));
}

TEST(WordBreaks, AreTheSameOnSeveralThreadsAtOnce) {
  std::vector<std::future<bool>> results;
  results.reserve(kSegmented.size());
  for (const std::string_view segmented : kSegmented) {
    results.push_back(std::async(std::launch::async, [segmented] {
      return std::ranges::all_of(std::views::iota(0, 200), [&](int) { return words_again(segmented) == segmented; });
    }));
  }
  for (std::future<bool>& result : results) EXPECT_TRUE(result.get());
}

TEST(WordBreaks, LoseNothingOfAnyBytes) {
  const auto parts = split("a|語|言|を|น้ำ|「|」|。|.| |\xE6\x9D|\xFF|\u0301|1", '|');
  std::mt19937 random(5);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    for (size_t count = random() % 30; count > 0; --count) text += parts[random() % parts.size()];
    ASSERT_EQ(join(graphemes(text), ""), text);
    std::string repaired;
    for (const std::string_view word : split_words(text)) repaired += repair_utf8(word);
    ASSERT_EQ(repaired, replace_all(repair_utf8(text), " ", ""));
  }
}

TEST(Punctuation, EndsSentencesAndClausesInEveryScript) {
  for (const char* text : {"so.", "so?\"", "so…", "geht.“", "好。」", "吗？", "है।", "لماذا؟", "ነው።", "ပါ။"})
    EXPECT_TRUE(ends_sentence(text) && !ends_clause(text)) << text;
  for (const char* text : {"so,", "so;)", "so—", "好，", "で、", "نعم،"})
    EXPECT_TRUE(ends_clause(text) && !ends_sentence(text)) << text;
  for (const char* text : {"", "so", "so-", "3.5", "\"", "好。「"})
    EXPECT_FALSE(ends_sentence(text) || ends_clause(text)) << text;
}

TEST(SentenceBreaks, NeedNoSpaceInScriptsWithoutSpaces) {
  EXPECT_THAT(split_sentences("你好吗?我很好!是3．5。OK"), ElementsAre("你好吗?", "我很好!", "是3．5。", "OK"));
  EXPECT_THAT(split_sentences("See a.org/?Q=1 or Yahoo!Mail. — Yes… So. 3 men left."),
              ElementsAre("See a.org/?Q=1 or Yahoo!Mail.", "— Yes…", "So.", "3 men left."));
  EXPECT_THAT(split_sentences("यह घर है। वह कौन है?"), ElementsAre("यह घर है।", "वह कौन है?"));
}

TEST(SentenceBreaks, ALongSentenceIsCutBetweenWords) {
  for (const std::string_view segmented : {kSegmented[0], kSegmented[1]}) {
    for (size_t limit = 8; limit < 12; ++limit) {
      const std::vector<std::string> pieces = split_to_length(replace_all(segmented, "|", ""), limit);
      ASSERT_GT(pieces.size(), 1);
      std::vector<std::string_view> words = split(segmented, '|');
      for (const std::string& piece : pieces) {
        std::string whole_words;
        for (; whole_words.size() < piece.size(); words.erase(words.begin())) whole_words += words.at(0);
        ASSERT_EQ(piece, whole_words) << limit;
      }
    }
  }
}

}  // namespace
}  // namespace voxport
