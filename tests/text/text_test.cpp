#include <algorithm>
#include <numeric>
#include <random>

#include "base/files/text_file.h"
#include "checkpoint/tensors/npz.h"
#include "support/support.h"
#include "text/scoring/error_rate.h"
#include "text/scoring/normalize.h"
#include "text/tokenizers/base64.h"
#include "text/tokenizers/byte_bpe.h"
#include "text/tokenizers/vocabulary.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

using Ids = std::vector<int64_t>;

// The texts are RFC 4648's.
TEST(Base64, LineEndsAreSkipped) {
  EXPECT_EQ(from_base64("Zm9v\r\nYmFy"), "foobar");
  EXPECT_EQ(from_base64("Zm9v\nYg==\n"), "foob");
  EXPECT_EQ(from_base64("\n"), std::nullopt);
}

TEST(Vocabulary, ReadsTokenListsAsPeopleSaveThem) {
  const auto vocabulary = Vocabulary::from_token_list("\xEF\xBB\xBF  0\r\n<blk>\t3\r\n\r\nа 1\r\n7 2");
  EXPECT_THAT(vocabulary.pieces(), ElementsAre(" ", "а", "7", "<blk>"));
  EXPECT_EQ(vocabulary.token_list(), "  0\nа 1\n7 2\n<blk> 3\n");
  EXPECT_EQ(vocabulary.find("<blk>"), 3);
  EXPECT_EQ(vocabulary.find("b"), std::nullopt);
}

TEST(Vocabulary, RefusesBrokenTokenLists) {
  const auto error = [](std::string_view list) { return error_of([&] { Vocabulary::from_token_list(list); }); };
  EXPECT_THAT(error("a 0\nb 2\n"), HasSubstr("lacks the id 1"));
  EXPECT_THAT(error("a 0\nb 999999999999999\n"), HasSubstr("lacks the id 1"));
  EXPECT_THAT(error("a 0\nb 0\n"), HasSubstr("id 0 twice"));
  EXPECT_THAT(error("a 0\nb\n"), HasSubstr("line 2"));
  EXPECT_THAT(error("\n"), HasSubstr("empty"));
}

TEST(Vocabulary, WritesNoWhiteSpaceInsideAPiece) {
  EXPECT_EQ(Vocabulary({"a b", "\n", ""}).token_list(), "a▁b 0\n▁ 1\n<empty> 2\n");
}

TEST(Vocabulary, JoinsBytesAndDropsControlPieces) {
  const Vocabulary vocabulary({"<unk>", "▁a", "▁", "<0xE4>", "<0xBD>", "<0xA0>", "<|zh|>", "<", "[UNK]"});
  EXPECT_EQ(vocabulary.decode(Ids{6, 1, 2, 0, 1, 3, 4, 5, 7, 8, 2}), "a a你<");
  EXPECT_EQ(vocabulary.decode(Ids{3, 1}), "\uFFFD a");
  EXPECT_THAT(error_of([&] { vocabulary.decode(Ids{9}); }), HasSubstr("9 pieces"));
}

TEST(Vocabulary, ReadsSentencePieceModels) {
  const Bytes model = Bytes::map(fixture("sensevoice") / "checkpoint/chn_jpn_yue_eng_ko_spectok.bpe.model");
  const auto vocabulary = Vocabulary::from_sentencepiece(model);
  EXPECT_EQ(vocabulary.piece(0), "<unk>");
  EXPECT_TRUE(vocabulary.find("<|zh|>"));
  EXPECT_THAT(error_of([&] { Vocabulary::from_sentencepiece(model.slice(0, 50)); }), HasSubstr("SentencePiece"));
}

ByteBpe tokenizer_of(const fs::path& folder) {
  Monitor monitor;
  const auto checkpoint = Checkpoint::open(folder, std::nullopt, monitor);
  return ByteBpe::from_checkpoint(checkpoint, checkpoint.config("config.json")["eos_token_id"].integer());
}

TEST(ByteBpe, GivesTheIdsOfTransformers) {
  for (const char* name : {"whisper", "whisper-en"}) {
    const ByteBpe tokenizer = tokenizer_of(fixture(name) / "checkpoint");
    const StoredTensors expected = read_npz(fixture(name) / "expected.npz");
    for (int index = 0; index < 3; ++index) {
      const Tensor text = expected.at(fmt("text_{}", index)).load();
      const Tensor ids = expected.at(fmt("text_{}_tokens", index)).load();
      EXPECT_THAT(tokenizer.encode(text.bytes()), ElementsAreArray(ids.values<int64_t>()));
      EXPECT_EQ(tokenizer.decode(ids.values<int64_t>()), text.bytes());
    }
  }
}

TEST(ByteBpe, ReadsEitherTokenizerFile) {
  const TemporaryFolder folder;
  fs::copy(fixture("whisper") / "checkpoint", folder.path());
  const ByteBpe from_vocabulary = tokenizer_of(folder.path());
  folder.write("vocab.json", R"({"a": 0})");
  EXPECT_THAT(error_of([&] { tokenizer_of(folder.path()); }), HasSubstr("vocab.json: the model has"));
  fs::remove(folder / "vocab.json");
  EXPECT_EQ(tokenizer_of(folder.path()).tokens(), from_vocabulary.tokens());
}

TEST(ByteBpe, AnyTextSurvivesTheRoundTrip) {
  const ByteBpe tokenizer = ByteBpe::from_token_list(tokenizer_of(fixture("whisper") / "checkpoint").token_list());
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text = "<|endoftext|>";
    while (random() % 40 != 0) append_utf8(text, random() % (random() % 4 == 0 ? 0x20000 : 0x100));
    ASSERT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  }
  const std::string one_word(100'000, 'l');
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(one_word)), one_word);
}

TEST(ByteBpe, KeepsTokenListsInBase64) {
  const ByteBpe tokenizer({"!", "\xE4\xBD", "\xA0 a", ""});
  EXPECT_EQ(tokenizer.token_list(), "IQ== 0\n5L0= 1\noCBh 2\n= 3\n");
  EXPECT_EQ(ByteBpe::from_token_list(tokenizer.token_list()).tokens(), tokenizer.tokens());
  EXPECT_EQ(tokenizer.decode(Ids{1, 3, 4, 2}), "你 a");
  EXPECT_THAT(error_of([] { ByteBpe::from_token_list("▁the 0\n"); }), HasSubstr("base64"));
}

TEST(Language, KnowsCodesNamesAndRegions) {
  for (const char* name : {"german", "lao", "hebrew", "cantonese", "chinese", "haitian creole"}) {
    EXPECT_EQ(language_name(language_code(name).value()), name);
  }
  EXPECT_EQ(language_code("DE"), "de");
  EXPECT_EQ(language_code("en-US"), "en");
  EXPECT_EQ(language_code("zh_Hant_TW"), "zh");
  EXPECT_EQ(language_code("Mandarin"), "zh");
  EXPECT_EQ(language_code("Cantonese"), "yue");
  EXPECT_EQ(language_code("Haitian Creole"), "ht");
  EXPECT_EQ(language_code("Klingon"), std::nullopt);
  EXPECT_EQ(language_code(""), std::nullopt);
}

TEST(Normalize, MakesEnglishSpellingsAgree) {
  const std::vector<std::vector<std::string_view>> groups = {
      {"21", "twenty-one", "Twenty one."},
      {"1205", "1,205", "one thousand two hundred and five", "twelve hundred five", "twelve oh five"},
      {"in 1984", "in nineteen eighty-four"},
      {"the 1960s", "the nineteen sixties"},
      {"the 21st and 112th", "the twenty-first and one hundred twelfth"},
      {"3.05 percent", "3.05%", "three point oh five per cent"},
      {"2500000 dollars", "$2.5 million", "two million five hundred thousand dollars"},
      {"100 and more", "a hundred and more"},
      {"oh 1 day", "Oh, one day"},
      {"mister smith will not", "Mr. Smith won’t", "Um, MISTER SMITH [coughs] will not"},
      {"she has been and i should not have", "She's been & I shouldn't've"},
      {"the colors of the cafe", "The colours of the 'café'"},
      {"", "Uh... (laughs)"},
  };
  for (const auto& group : groups) {
    for (const std::string_view text : group) EXPECT_EQ(normalize_for_scoring(text, "en"), group[0]) << text;
  }
}

TEST(Normalize, KeepsTheLettersOfOtherLanguages) {
  EXPECT_EQ(normalize_for_scoring("„Grüße“, um ONE Uhr!", "de"), "grüsse um one uhr");
  EXPECT_EQ(normalize_for_scoring("ＡＢ、ｶﾞ。", "ja"), "ab ガ");
  EXPECT_EQ(normalize_for_scoring("हिन्दी।", "hi"), "हिन्दी");
  EXPECT_EQ(normalize_for_scoring("a < b\xFF", ""), "a b");
}

TEST(ErrorRate, CountsEachKindOfEditAndAddsUp) {
  EditCounts counts = word_edits("the cat sat on the mat", "cat sit on the mat today");
  EXPECT_EQ(counts, (EditCounts{.edits = 3, .reference_length = 6}));
  counts += word_edits("", "oh");
  counts += word_edits("go home", "");
  EXPECT_EQ(counts.rate(), 6.0 / 8);
  EXPECT_EQ(word_edits("", "").rate(), 0);
  EXPECT_EQ(character_edits("a lot", "alot").rate(), 1.0 / 5);
}

TEST(ErrorRate, SpacesDoNotCountInScriptsThatHaveNone) {
  EXPECT_EQ(word_edits("我用 iphone 拍照", "我 用iphone拍 招").rate(), 1.0 / 5);
  EXPECT_EQ(character_edits("今日 は 晴れ", "今日は晴れ").errors(), 0);
}

int64_t distance_by_whole_table(const std::string& from, const std::string& to) {
  std::vector<int64_t> above(to.size() + 1);
  std::iota(above.begin(), above.end(), 0);
  for (const char letter : from) {
    std::vector<int64_t> row = {above[0] + 1};
    for (size_t i = 0; i < to.size(); ++i) {
      row.push_back(std::min({above[i] + (letter == to[i] ? 0 : 1), above[i + 1] + 1, row[i] + 1}));
    }
    above = row;
  }
  return above.back();
}

TEST(ErrorRate, TheBandLosesNoAlignment) {
  std::mt19937 random(2);
  const auto letters = [&] {
    std::string text(random() % 150, 'a');
    for (char& letter : text) letter = static_cast<char>('a' + (random() % 12));
    return text;
  };
  for (int round = 0; round < 60; ++round) {
    const std::string shared = letters() + letters();
    const std::string from = letters() + shared;
    const std::string to = shared + letters();
    ASSERT_EQ(character_edits(from, to).errors(), distance_by_whole_table(from, to));
  }
}

TEST(ErrorRate, IsExactWhereStretchesAreLostAndAdded) {
  std::mt19937 random(3);
  const auto letters = [&](size_t count, unsigned kinds) {
    std::string text(count, 'a');
    for (char& letter : text) letter = static_cast<char>('a' + (random() % kinds));
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    const unsigned kinds = 2 + (random() % 24);
    const std::string from = letters(round < 130 ? round : random() % 900, kinds);
    std::string to = from;
    for (size_t change = random() % 12; change > 0; --change) {
      const size_t most = random() % 3 == 0 ? 200 : 3;
      const size_t place = random() % (to.size() + 1);
      const size_t lost = random() % most;
      to.replace(place, lost, letters(random() % most, kinds));
    }
    ASSERT_EQ(character_edits(from, to).errors(), distance_by_whole_table(from, to)) << round;
  }
}

TEST(ErrorRate, CanBeCancelled) {
  RecordingMonitor monitor;
  monitor.cancel = true;
  EXPECT_EQ(error_of([&] { word_edits("a", "b", monitor); }), "cancelled");
}

}  // namespace
}  // namespace voxport
