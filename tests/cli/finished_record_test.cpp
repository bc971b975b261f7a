#include "cli/finished_record.h"

#include "support/support.h"

namespace voxport {
namespace {

// Version 1: sub/talk.srt was made by the recipe "first", and later, in a shard, by "second".
TEST(FinishedRecord, ReadsItsFirstVersionAndTakesTheLatestLine) {
  const TemporaryFolder folder;
  const fs::path output = folder.write("sub/talk.srt", "words");
  folder.write(".voxport-finished",
               "1 d68868c19853bb2e1fc104f39ea87a44 1700000000000000 5 a7937b64b8caa58f03721bb6bacf5c78\n");
  EXPECT_TRUE(FinishedRecord(folder.path(), "").has(output, "first"));

  folder.write(".voxport-finished.2-of-8",
               "1 d68868c19853bb2e1fc104f39ea87a44 9700000000000000 5 16367aacb67a4a017c8da8ab95682ccb\n");
  FinishedRecord record(folder.path(), "");
  EXPECT_FALSE(record.has(output, "first"));
  EXPECT_TRUE(record.has(output, "second"));

  // That shard's clock was far ahead.
  record.write(output, "other words", "third");
  EXPECT_TRUE(FinishedRecord(folder.path(), "").has(output, "third"));
}

}  // namespace
}  // namespace voxport
