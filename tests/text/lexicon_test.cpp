#include "text/spoken/lexicon.h"

#include "support/support.h"

namespace voxport {
namespace {

TEST(Lexicon, ReadsQuotesAndComments) {
  for (const char* entry : {R"("New York" = "noo york")", "“New York” = “noo york”", "'New York' = 'noo york'",
                            "New York = noo york  # the city", "New York\tnoo york\t# a = b", "New York => noo york",
                            "\"New York\"\t\t\"noo york\"\t", "\u00A0# a comment\nNew York = \"noo york\" #another"}) {
    EXPECT_EQ(Lexicon::parse(entry).apply("In New York."), "In noo york.") << entry;
  }
}

TEST(Lexicon, KeepsMarksThatBelongToAnEntry) {
  const Lexicon lexicon = Lexicon::parse(
      "C# = see sharp # a language\n\"#\" = hash\n\"a = b\" = \"eh # bee\"\nRoom #5 = room five\n'n' = and\n"
      "5\" = five inches\nx = y = z");
  EXPECT_EQ(lexicon.apply("C#, #, a = b, Room #5, rock 'n' roll, n, 5\", x"),
            "see sharp, hash, eh # bee, room five, rock and roll, n, five inches, y = z");
}

TEST(Lexicon, NamesTheLineOfAnEntryWithoutTwoSides) {
  for (const std::string entry : {"word = # to do", "word = \"\"", "word,said", "word\tsaid\ta remark"}) {
    EXPECT_THAT(error_of([&] { Lexicon::parse("a = b\n\n" + entry); }), HasSubstr("line 3")) << entry;
  }
}

}  // namespace
}  // namespace voxport
