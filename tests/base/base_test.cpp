#include <cmath>

#include "base/files/output.h"
#include "base/files/staging.h"
#include "base/files/text_file.h"
#include "base/half.h"
#include "base/hash.h"
#include "support/support.h"

namespace voxport {
namespace {

using namespace std::string_view_literals;

size_t entry_count(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST(Bytes, RefusesRangesThatWrapAround) {
  const Bytes bytes(std::string("abcdef"));
  EXPECT_EQ(bytes.slice(2, 3).view(), "cde");
  EXPECT_THAT(error_of([&] { bytes.slice(2, UINT64_MAX); }), HasSubstr("truncated"));
  EXPECT_THAT(error_of([&] { bytes.read<uint32_t>(3); }), HasSubstr("truncated"));
}

TEST(Bytes, ReleasedPagesCanBeReadAgain) {
  const TemporaryFolder folder;
  const Bytes bytes = Bytes::map(folder.write("file", std::string(20000, 'x')));
  EXPECT_EQ(bytes.slice(5000, 9000).transient().view().back(), 'x');
  EXPECT_EQ(bytes.view(), std::string(20000, 'x'));
}

TEST(Float16, EveryValueSurvivesTheRoundTrip) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const auto value = static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
    if (std::isnan(value)) continue;
    ASSERT_EQ(std::bit_cast<uint16_t>(Float16(value)), bits);
  }
}

TEST(Float16, RoundsToNearestEven) {
  const auto rounded = [](float value) { return static_cast<float>(Float16(value)); };
  EXPECT_EQ(rounded(2049), 2048);
  EXPECT_EQ(rounded(2051), 2052);
  EXPECT_EQ(rounded(65519), 65504);
  EXPECT_EQ(rounded(-65520), -INFINITY);
  EXPECT_EQ(rounded(0x1.8p-24F), 0x1p-23F);
  EXPECT_TRUE(std::isnan(rounded(NAN)));
  EXPECT_EQ(static_cast<float>(BFloat16(257)), 256);
}

TEST(Tensor, TransposesEachMatrix) {
  const Tensor tensor = random_tensor({2, 19, 35}, 1);
  const Tensor turned = tensor.transposed();
  EXPECT_THAT(turned.sizes(), ElementsAre(2, 35, 19));
  EXPECT_EQ(turned.row(1).row(33).values<float>()[17], tensor.row(1).row(17).values<float>()[33]);
  EXPECT_EQ(turned.transposed().bytes(), tensor.bytes());
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_THAT(error_of([] { Tensor::zeros(DType::f32, {int64_t{1} << 40, int64_t{1} << 40}); }), HasSubstr("shape"));
  EXPECT_THAT(error_of([] { Tensor::view(DType::f32, {3}, Bytes(std::string(8, 0))); }), HasSubstr("8 bytes"));
}

TEST(Tensor, FloatsBecomeTheNearestIntegerThatFits) {
  const Tensor floats = Tensor::of<float>({-1.9F, 300, 1e30F, -INFINITY, NAN});
  EXPECT_THAT(floats.to(DType::i32).values<int32_t>(), ElementsAre(-1, 300, INT32_MAX, INT32_MIN, 0));
  EXPECT_THAT(floats.to(DType::f16).to(DType::u8).values<uint8_t>(), ElementsAre(0, 255, 255, 0, 0));
  EXPECT_THAT(floats.to(DType::i64).values<int64_t>(), ElementsAre(-1, 300, INT64_MAX, INT64_MIN, 0));
}

TEST(Numbers, HaveOneSignAtMost) {
  EXPECT_EQ(parse_integer("+5"), 5);
  EXPECT_EQ(parse_integer("+-5"), std::nullopt);
  for (const char* text : {"+-.5", "", " 1", "1 ", "0x10", "1,5", "1e", "1e999", "1e-999"})
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  EXPECT_EQ(parse_number("+1.5e-320"), 1.5e-320);
}

TEST(TextFile, ReadsTextAsPeopleSaveIt) {
  const std::string clean = "a\n\xF0\x9F\x98\x80";
  EXPECT_EQ(decode_text("\xEF\xBB\xBF"
                        "a\r\n\xF0\x9F\x98\x80"),
            clean);
  EXPECT_EQ(decode_text("\xFF\xFE"
                        "a\0\r\0\n\0\x3D\xD8\0\xDE"sv),
            clean);
  EXPECT_EQ(decode_text("\xFE\xFF\0a\0\r\xD8\x3D\xDE\0"sv), clean);
  EXPECT_THAT(error_of([] { decode_text("one\ncaf\xE9"); }), HasSubstr("line 2 is not Unicode text"));
  EXPECT_EQ(decode_text("a stray\0 zero!"sv), "a stray\0 zero!"sv);
  for (const std::string_view unmarked : {"a\0b\0"sv, "\0a\0b"sv})
    EXPECT_THAT(error_of([&] { decode_text(unmarked); }), HasSubstr("UTF-16 without a byte order mark"));
  EXPECT_EQ(decode_text("\xFF\xFE"), "");
  EXPECT_THAT(error_of([] { decode_text("\xFF\xFEz\0z"sv); }), HasSubstr("line 1"));
  // As Python's decode(errors="replace").
  EXPECT_EQ(repair_utf8("a\xFFz\xE6\x9D \xED\xA0\x80"), "a\uFFFDz\uFFFD \uFFFD\uFFFD\uFFFD");
}

TEST(StagedFolder, LeavesNoTraceUnlessCommitted) {
  const TemporaryFolder folder;
  {
    const StagedFolder staged(folder / "new/deep");
    write_file(staged.path() / "a", "1");
  }
  EXPECT_EQ(entry_count(folder.path()), 0);
}

TEST(StagedFolder, ReplacesOnlyWhatItMade) {
  const TemporaryFolder folder;
  folder.write("out/kept", "mine");
  folder.write("out/model", "old");
  folder.write("out/package/stale", "old");
  {
    StagedFolder staged(folder / "out/");
    write_file(staged.path() / "model", "new");
    write_file(staged.path() / "package/part", "new");
    EXPECT_EQ(read_text(folder / "out/model"), "old");
    staged.commit();
  }
  EXPECT_EQ(read_text(folder / "out/kept"), "mine");
  EXPECT_EQ(read_text(folder / "out/model"), "new");
  EXPECT_EQ(entry_count(folder / "out/package"), 1);
  EXPECT_EQ(entry_count(folder / "out"), 3);
}

TEST(Staging, WhatAKilledProcessLeftGoesAndWhatIsInUseStays) {
  const TemporaryFolder folder;
  const StagedFolder live_folder(folder / "live");
  const StagedFile live_file(folder / "live.txt");
  for (const fs::file_type type : {fs::file_type::directory, fs::file_type::regular}) {
    const fs::path left = make_staging(folder.path(), type, "").path;
    ASSERT_TRUE(fs::exists(left));
    require_writable_folder(folder / "next");
    EXPECT_FALSE(fs::exists(left));
  }
  EXPECT_TRUE(fs::exists(live_folder.path()) && fs::exists(live_file.path()));

  fs::create_directory(folder / "sub");
  make_staging(folder / "sub", fs::file_type::regular, "");
  write_file(folder / "sub/talk.txt", "new");
  EXPECT_EQ(entry_count(folder / "sub"), 1);
}

TEST(Staging, ThatOfAnotherMachineGetsADay) {
  const TemporaryFolder folder;
  const fs::path recent = folder.write(".voxport-0123abcd-00000001.partial", "");
  const fs::path old = folder.write(".voxport-0123abcd.partial/model.onnx", "").parent_path();
  const fs::path users = folder.write(".voxport-notes.partial", "");
  for (const fs::path& path : {old, users})
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(25));
  require_writable_folder(folder.path());
  EXPECT_TRUE(fs::exists(recent) && fs::exists(users));
  EXPECT_FALSE(fs::exists(old));
}

TEST(WriteFile, KeepsAPrivateFilePrivate) {
  const TemporaryFolder folder;
  const fs::perms owner = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("talk.txt", "old"), owner);
  write_file(folder / "talk.txt", "new");
  EXPECT_EQ(read_text(folder / "talk.txt"), "new");
  EXPECT_EQ(fs::status(folder / "talk.txt").permissions(), owner);
}

TEST(WriteFile, AddsToAFileThatTheShellHasOpened) {
  const TemporaryFolder folder;
  const Descriptor log = Descriptor::open(folder.write("log", "one "), OpenMode::append);
  write_file(fmt("/dev/fd/{}", log.get()), "two");
  EXPECT_EQ(read_text(folder / "log"), "one two");
  write_file(fmt("{}/{}", fs::exists("/proc/self/fd") ? "/proc/self/fd" : "/dev/fd", log.get()), " three");
  EXPECT_EQ(read_text(folder / "log"), "one two three");
}

TEST(OutputFile, NamesAFullDisk) {
  if (!fs::exists("/dev/full")) GTEST_SKIP() << "no /dev/full";
  EXPECT_THAT(error_of([] { OutputFile("/dev/full").write("x"); }), HasSubstr("No space left"));
}

TEST(FileLock, WaitingCanBeCancelled) {
  const TemporaryFolder folder;
  RecordingMonitor monitor;
  const FileLock held(folder / "lock", monitor);
  monitor.cancel = true;
  EXPECT_EQ(error_of([&] { FileLock(folder / "lock", monitor); }), "cancelled");
}

TEST(Hasher, MatchesTheStandardsExample) {
  EXPECT_EQ(Hasher().add("a").add("bc").finish(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace voxport
