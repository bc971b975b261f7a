#include "pipeline/jobs/output_record.h"

#include "base/files/text_file.h"
#include "support/support.h"

namespace voxport {
namespace {

struct OutputRecordTest : testing::Test {
  // As a later run would see it.
  OutputState state(std::string_view recipe) { return OutputRecord().examine(file, recipe, monitor); }
  OutputState state_by_version1(std::string_view recipe) {
    const Version1Transcripts earlier(folder.path());
    return OutputRecord().examine(file, recipe, monitor, [&] { return earlier.find(file, recipe); });
  }
  void write(std::string_view content, std::string_view recipe, bool overwrite = false) {
    OutputRecord().write(file, content, recipe, overwrite, monitor);
  }
  void edit(std::string_view content) const { folder.write("sub/talk.srt", content); }

  TemporaryFolder folder;
  fs::path file = folder / "sub/talk.srt";
  fs::path log = folder / "sub/.voxport-finished";
  RecordingMonitor monitor;
};

// sub/talk.srt was made by the recipe "first", and later, in a shard, by "second".
TEST_F(OutputRecordTest, ReadsVersion1AndTakesTheLatestLine) {
  edit("words");
  folder.write(".voxport-finished",
               "1 d68868c19853bb2e1fc104f39ea87a44 1700000000000000 5 a7937b64b8caa58f03721bb6bacf5c78\n");
  EXPECT_EQ(state_by_version1("first"), OutputState::finished);

  folder.write(".voxport-finished.2-of-8",
               "1 d68868c19853bb2e1fc104f39ea87a44 9700000000000000 5 16367aacb67a4a017c8da8ab95682ccb\n");
  EXPECT_EQ(state_by_version1("second"), OutputState::finished);
  // That shard's clock was far ahead, which proves nothing about the file.
  EXPECT_EQ(state_by_version1("first"), OutputState::edited_outdated);
  write("other words", "third", /*overwrite=*/true);
  EXPECT_EQ(state_by_version1("third"), OutputState::finished);
}

TEST_F(OutputRecordTest, SpeechOfVersion1IsItsOwnOnlyIfUntouchedSinceItWasListed) {
  edit("sound");
  const auto modified = static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count());
  const fs::path list =
      folder.write("sub/.voxport-spoken", fmt("{:.16}\n", log_digest(fmt("talk.srt 5 {} first", modified))));
  EXPECT_FALSE(find_version1_speech(file, "second"));
  EXPECT_EQ(find_version1_speech(file, "first").value().content, Version1Entry::Content::unchanged);
  fs::last_write_time(list, fs::last_write_time(file) - std::chrono::seconds(1));
  EXPECT_EQ(find_version1_speech(file, "first").value().content, Version1Entry::Content::unknown);
}

TEST_F(OutputRecordTest, ReadsVersion2AndTakesTheLatestLine) {
  edit("words");
  folder.write("sub/.voxport-finished",
               "2 775e59038fb34cbd44d5a9093fa50b43 1700000000000000 begun dba36bffa5cab0f922d087a3aeb179f9 "
               "a7937b64b8caa58f03721bb6bacf5c78\n"
               "2 775e59038fb34cbd44d5a9093fa50b43 1700000000000001 done dba36bffa5cab0f922d087a3aeb179f9 "
               "a7937b64b8caa58f03721bb6bacf5c78\n");
  EXPECT_EQ(state("first"), OutputState::finished);

  folder.write("sub/.voxport-finished.2-of-8",
               "2 775e59038fb34cbd44d5a9093fa50b43 9700000000000000 done dba36bffa5cab0f922d087a3aeb179f9 "
               "16367aacb67a4a017c8da8ab95682ccb\n");
  EXPECT_EQ(state("first"), OutputState::outdated);
  EXPECT_EQ(state("second"), OutputState::finished);
  write("other words", "third");
  EXPECT_EQ(state("third"), OutputState::finished);
}

TEST_F(OutputRecordTest, AnEditStaysAndStandsOnlyForWhatItWasMadeFrom) {
  write("words", "first");
  edit("wordz");
  EXPECT_EQ(state("first"), OutputState::edited);
  EXPECT_EQ(state("second"), OutputState::edited_outdated);
  write("words", "second");
  EXPECT_EQ(state("second"), OutputState::edited);
  EXPECT_THAT(error_of([&] { write("others", "third"); }), HasSubstr("talk.srt: it was edited"));
  EXPECT_EQ(state("third"), OutputState::edited_outdated);
  EXPECT_EQ(read_text(file), "wordz");

  write("others", "third", /*overwrite=*/true);
  // Going back to an earlier result is an edit too.
  edit("words");
  EXPECT_EQ(state("fourth"), OutputState::edited_outdated);
}

TEST_F(OutputRecordTest, AFileThatCameDuringTheWorkStays) {
  OutputRecord record;
  EXPECT_EQ(record.examine(file, "first", monitor), OutputState::absent);
  edit("mine");
  EXPECT_THAT(error_of([&] { record.write(file, "words", "first", false, monitor); }), HasSubstr("did not write it"));
  EXPECT_EQ(read_text(file), "mine");
  EXPECT_EQ(state("first"), OutputState::foreign);

  fs::remove(file);
  fs::create_symlink("elsewhere", file);
  EXPECT_EQ(state("first"), OutputState::foreign);
}

TEST_F(OutputRecordTest, AKillAtAnyByteOfTheLogDisownsNothing) {
  write("old", "first");
  const size_t before = fs::file_size(log);
  write("new", "second");
  const std::string lines = read_text(log);
  const size_t renamed = lines.find('\n', before) + 1;
  for (size_t size = before; size <= lines.size(); ++size) {
    for (const bool has_new_content : {false, true}) {
      if (has_new_content ? size < renamed : size > renamed) continue;
      folder.write("sub/.voxport-finished", lines.substr(0, size));
      edit(has_new_content ? "new" : "old");
      ASSERT_EQ(state("second"), has_new_content ? OutputState::finished : OutputState::outdated) << size;
      if (size % 10 != 0) continue;
      write("newer", "third");
      ASSERT_EQ(state("third"), OutputState::finished) << size;
    }
  }
}

TEST_F(OutputRecordTest, FollowsALogThatOthersChange) {
  OutputRecord record;
  record.write(file, "words", "first", false, monitor);
  write("others", "second");
  EXPECT_EQ(record.examine(file, "second", monitor), OutputState::finished);
  fs::remove(log);
  EXPECT_EQ(record.examine(file, "second", monitor), OutputState::foreign);
}

TEST(Version1Records, HaveTheOptionsAsThatReleaseWroteThem) {
  EXPECT_EQ(version1_transcript_options({}), " false false 1 true\n\n\n0 0 1");
  const NamedOptions given = {{"language", {"de"}},  {"beam_size", {"2"}},     {"vad", {"false"}},
                              {"prompt", {"{a=b}"}}, {"hotwords", {"a", "b"}}, {"channel", {"-1"}},
                              {"raw_rate", {"8000"}}};
  EXPECT_EQ(version1_transcript_options(given), "de false false 2 false\n{a=b}\na\tb\n-1 8000 1");
  EXPECT_NE(version1_transcript_options({{"temperature", {"1"}}}), version1_transcript_options({}));
  EXPECT_EQ(version1_subtitle_options({{"cue_seconds", {"4.5"}}}), "42 2 4.5");
}

}  // namespace
}  // namespace voxport
