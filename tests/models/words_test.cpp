#include "models/common/words.h"

#include "support/support.h"

namespace voxport {
namespace {

// Piece n lasts from n to n + 1, and has the probability 1 / (n + 1).
std::vector<Word> words_from(const std::vector<std::string>& texts) {
  std::vector<TimedPiece> pieces;
  for (const std::string& text : texts) {
    const auto index = static_cast<double>(pieces.size());
    pieces.push_back({text, index, index + 1, 1 / (index + 1)});
  }
  return words_of(pieces);
}

std::string shown(const std::vector<Word>& words) {
  std::string text;
  for (const Word& word : words) text += fmt("{} {:.3g}-{:.3g}|", word.text, word.start, word.end);
  return text;
}

TEST(Words, AreTimedByTheirLetters) {
  const std::vector<Word> words = words_from({" ", "He", "", "llo", ",", " \"", "it", "'s", "\"", " -", " a b"});
  EXPECT_EQ(shown(words), "Hello, 1-4|\"it's\" 6-8|- 9-10|a 10-11|b 10-11|");
  EXPECT_EQ(words[0].confidence, 1.0 / 4);
  EXPECT_TRUE(words_from({" ", ""}).empty());
}

// The words are those that Janome, jieba and PyThaiNLP give.
TEST(Words, AreThoseOfTheLanguageInScriptsWithoutSpaces) {
  EXPECT_EQ(shown(words_from({"東", "京", "は", "「", "O", "K", "」", "、", "晴", "れ", "。"})),
            "東京 0-2|は 2-3|「OK」、 4-6|晴れ。 8-10|");
  EXPECT_EQ(shown(words_from({"แ", "มว", "น", "อน"})), "แมว 0-2|นอน 2-4|");
  // A piece that holds parts of two words gives each its share of the time.
  EXPECT_EQ(shown(words_from({"开", "放时", "间"})), "开放 0-1.5|时间 1.5-3|");
  EXPECT_EQ(shown(words_from({" 안", "녕", " 하"})), "안녕 0-2|하 2-3|");
}

TEST(Words, NeverSplitACharacter) {
  EXPECT_EQ(shown(words_from({"\xE6\x9D", "\xB1\xE4", "\xBA\xAC", "\xE9", "\x83", "\xBD"})), "東京 0-3|都 3-6|");
  EXPECT_EQ(shown(words_from({"a\xE6", " \uFFFD", "b"})), "a\uFFFD 0-1|\uFFFDb 2-3|");
}

// Loud from 0.5 to 1.5 s and from 3 to 5 s, with a gap too short for a pause at 4 s.
Pauses two_sounds(float background) {
  const Tensor noise = random_tensor({6 * kRecognizerSampleRate}, 1, 0.1F);
  const std::span<float> samples = noise.values<float>();
  for (size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) / kRecognizerSampleRate;
    if (time < 0.5 || (time >= 1.5 && time < 3) || (time >= 4 && time < 4.08) || time >= 5) samples[i] *= background;
    samples[i] += 0.25F;
  }
  return Pauses(samples);
}

TEST(Pauses, EndWordsAtTheNextWordOrWhereTheSoundStops) {
  for (const float background : {0.0F, 0.05F}) {
    std::vector<Word> words = {{"a", 0.5, 0.6}, {"b", 1, 1.2}, {"c", 3, 3.1}, {"d", 3.9, 3.95}, {"e", 4.6, 5.3}};
    two_sounds(background).extend_words(words, 6);
    EXPECT_EQ(shown(words), "a 0.5-1|b 1-1.5|c 3-3.6|d 3.9-4.45|e 4.6-5|");
  }
  std::vector<Word> late = {{"a", 0.2, 0.3}};
  Pauses({}).extend_words(late, 0.1);
  EXPECT_EQ(shown(late), "a 0.1-0.1|");
}

TEST(Pauses, AreFoundWhereTheNoiseIsLouderThanElsewhere) {
  const Tensor noise = random_tensor({3 * kRecognizerSampleRate}, 1, 0.1F);
  for (float& sample : noise.values<float>().subspan(kRecognizerSampleRate)) sample *= 0.03F;
  std::ranges::fill(noise.values<float>().last(kRecognizerSampleRate), 0.0F);
  std::vector<Word> words = {{"a", 0.7, 0.9}};
  Pauses(noise.values<float>()).extend_words(words, 3);
  EXPECT_EQ(shown(words), "a 0.7-1|");
}

TEST(Pauses, AreTakenOutOfWordsThatFillTheTime) {
  std::vector<Word> words = {{"a", 0, 1.4}, {"b", 1.4, 3.5}, {"c", 3.5, 6}};
  const Pauses pauses = two_sounds(0);
  pauses.trim_words(words);
  EXPECT_EQ(shown(words), "a 0.5-1.4|b 3-3.5|c 3.5-5|");
  EXPECT_NEAR(pauses.time_at(0, 0, 6), 0.5, 1e-9);
  EXPECT_NEAR(pauses.time_at(0.5, 0, 6), 3.5, 1e-9);
}

}  // namespace
}  // namespace voxport
