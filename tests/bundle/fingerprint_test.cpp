#include <random>
#include <set>

#include "base/bytes.h"
#include "base/files/cache_entry.h"
#include "base/files/output.h"
#include "bundle/build_store.h"
#include "bundle/model_fingerprint.h"
#include "checkpoint/language_adapter.h"
#include "convert/export/export.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::IsEmpty;
using Days = std::chrono::days;

// In place, leaving its size and its time of writing as they were.
void flip_bit(const fs::path& file, std::mt19937& random) {
  const fs::file_time_type written = fs::last_write_time(file);
  std::string content(Bytes::map(file).view());
  // Not near the start, where a file says what it is.
  content[content.size() - 1 - (random() % (content.size() / 2))] ^= 1;
  OutputFile(file).write(content);
  fs::last_write_time(file, written);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

struct Cached : testing::Test {
  const TemporaryFolder folder;
  const ScopedVariable cache{"VOXPORT_CACHE", (folder / "cache").string()};
  RecordingMonitor monitor;
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
};

struct Fingerprints : Cached {
  fs::path copy_of(const fs::path& original) const {
    fs::remove_all(folder / "copy");
    fs::copy(original, folder / "copy", fs::copy_options::recursive);
    return folder / "copy";
  }
  std::string of(const fs::path& path) { return model_fingerprint({.path = path}, monitor); }
};

// A fixture has only the files that its family may read.
TEST_F(Fingerprints, FollowEveryFileOfEveryFamilyWhereverItIsKept) {
  int models = 0;
  for (const fs::path& each : fs::directory_iterator(source_path("tests/fixtures"))) {
    if (!fs::exists(each / "checkpoint")) continue;
    ++models;
    const fs::path copy = copy_of(each / "checkpoint");
    const std::string original = of(each / "checkpoint");
    ASSERT_EQ(of(copy), original) << each;
    for (const fs::path& file : files_in(copy)) {
      // It only names the shards.
      if (file.string().ends_with(".index.json")) continue;
      const std::string content(Bytes::map(file).view());
      // A language's adapter is part of the model only if it is chosen, which its path does.
      const fs::path model = adapter_language(file).empty() ? copy : file;
      const std::string before = model == copy ? original : of(model);
      write_file(file, content + "\n");
      EXPECT_NE(of(model), before) << each << file;
      write_file(file, content);
    }
    EXPECT_EQ(of(copy), original) << each;
  }
  EXPECT_GT(models, 10);
}

TEST_F(Fingerprints, FollowTheCardsHeaderTheBaseAndTheVocoder) {
  const fs::path copy = copy_of(fixture("speecht5") / "checkpoint");
  std::set<std::string> seen = {of(copy)};
  for (const char* name : {"README.md", "talk.json", "talk.wav", "optimizer.pt"}) write_file(copy / name, "words");
  EXPECT_TRUE(seen.contains(of(copy)));
  write_file(copy / "README.md", "---\nlanguage: de\n---\nwords");
  seen.insert(of(copy));
  seen.insert(model_fingerprint({.path = copy, .base = fixture("whisper") / "checkpoint"}, monitor));
  for (const char* name : {"speecht5", "speecht5-steady"})
    seen.insert(model_fingerprint({.path = copy, .vocoder = fixture(name) / "vocoder"}, monitor));
  EXPECT_EQ(seen.size(), 5);
}

TEST_F(Fingerprints, OfABundleFollowTheFilesThatRun) {
  for (const bool is_ours : {true, false}) {
    const fs::path bundle = is_ours ? folder / "ours" : copy_of(source_path("tests/fixtures/bundles/sensevoice"));
    if (is_ours) {
      export_model({.path = fixture("sensevoice") / "checkpoint"}, bundle,
                   {.precisions = {Precision::fp32, Precision::int8}, .verify = false}, monitor);
    }
    std::set<std::string> seen = {of(bundle)};
    write_file(bundle / "talk.json", "{}");
    write_file(bundle / "model.onnx", std::string(Bytes::map(bundle / "model.int8.onnx").view()));
    EXPECT_TRUE(seen.contains(of(bundle)));
    seen.insert(of(bundle / "model.onnx"));
    write_file(bundle / "tokens.txt", "a 0\n");
    seen.insert(of(bundle));
    write_file(bundle / "model.int8.onnx",
               std::string(Bytes::map(fixture("bundles") / "sensevoice/model.onnx").view()));
    seen.insert(of(bundle));
    EXPECT_EQ(seen.size(), 4);
  }
}

TEST_F(Fingerprints, AreRememberedUntilAnyByteChanges) {
  const fs::path file = folder.write("weights", std::string(1'000'000, 'w'));
  const auto now = [&](Reread reread = Reread::if_changed) { return fingerprint_of({{"w", file}}, monitor, reread); };
  ASSERT_TRUE(eventually([&] { return !now().empty() && fs::exists(folder / "cache/hashes"); }));
  const std::string first = now();

  // As if the disk had changed the bytes by itself.
  const fs::path entry = files_in(folder / "cache/hashes").at(0);
  std::vector<std::string> texts = read_cache_entry(entry, 3);
  texts.at(2) = "another";
  write_cache_entry(entry, texts);
  EXPECT_NE(now(), first);
  EXPECT_EQ(now(Reread::always), first);
  EXPECT_EQ(now(), first);

  std::set<std::string> seen = {first};
  for (int i = 0; i < 50; ++i) {
    flip_bit(file, random);
    ASSERT_TRUE(seen.insert(now()).second) << i;
  }
}

struct Builds : Cached {
  BuildLabel label(const std::string& key, const std::string& slot = "slot") const {
    return {key, slot, folder.path()};
  }

  StoredBuild make(const BuildLabel& label) {
    const auto write = [](const fs::path& into) {
      write_file(into / "weights", std::string(300'000, 'w'));
      write_file(into / "tokens", "a few tokens");
    };
    return StoredBuild::make(label, write, monitor);
  }
  bool has(const std::string& key) { return StoredBuild::find(label(key), monitor, Reread::if_changed).has_value(); }

  static fs::path last_used(fs::path build, Days ago) {
    fs::last_write_time(build / ".build", fs::file_time_type::clock::now() - ago);
    return build;
  }
  static fs::path by_release(fs::path build, const std::string& release) {
    std::vector<std::string> texts = read_cache_entry(build / ".build", 4);
    texts.at(0) = release;
    write_cache_entry(build / ".build", texts);
    return build;
  }
};

TEST_F(Builds, AnyChangeIsDamage) {
  const std::vector<std::function<void(const fs::path&)>> changes = {
      [&](const fs::path& build) { flip_bit(build / "weights", random); },
      [&](const fs::path& build) { flip_bit(build / "tokens", random); },
      [](const fs::path& build) { fs::remove(build / "tokens"); },
      [](const fs::path& build) { fs::resize_file(build / ".build", 20); }};
  for (size_t i = 0; i < 5 * changes.size(); ++i) {
    const fs::path build = make(label("a")).folder();
    ASSERT_TRUE(has("a"));
    monitor.notes.clear();
    changes[i % changes.size()](build);
    EXPECT_FALSE(has("a")) << i;
    EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("damaged")));
    EXPECT_FALSE(fs::exists(build));
  }
}

TEST_F(Builds, OneInUseStaysWhateverElseWouldRemoveIt) {
  std::optional<StoredBuild> held = make({"a", "slot", folder / "gone"});
  const fs::path build = last_used(held->folder(), Days(100));
  make(label("b"));
  EXPECT_EQ(remove_orphaned_builds(folder.path()), 0);
  flip_bit(build / "weights", random);
  EXPECT_NE(make(label("a")).folder(), build);
  EXPECT_TRUE(fs::exists(build / "weights"));

  held.reset();
  EXPECT_EQ(remove_orphaned_builds(folder / "elsewhere"), 0);
  EXPECT_GE(remove_orphaned_builds(folder.path()), 300'000);
  EXPECT_FALSE(fs::exists(build));
}

TEST_F(Builds, ReleasesKeepTheirOwnButDoNotPileUp) {
  std::vector<fs::path> builds;
  builds.reserve(4);
  for (int i = 0; i < 4; ++i)
    builds.push_back(last_used(by_release(make(label(fmt("v{}", i))).folder(), fmt("{}", i)), Days(10 - i)));
  const fs::path superseded = make(label("old")).folder();
  make(label("new"));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(fs::exists(builds[i]), i >= 2) << i;
  EXPECT_FALSE(fs::exists(superseded));
}

TEST_F(Builds, IdleAndOrphanedOnesGoAndNothingElse) {
  const fs::path mine = folder.write("cache/tuned-builds/mine/notes.txt", "kept");
  const std::vector<fs::path> builds = {make(label("a", "1")).folder(), make(label("b", "2")).folder(),
                                        make({"c", "3", folder / "gone"}).folder(),
                                        make({"d", "4", folder / "gone"}).folder()};
  last_used(builds[0], Days(31));
  last_used(builds[1], Days(31));
  last_used(builds[2], Days(2));
  EXPECT_TRUE(has("b"));
  make(label("e", "5"));
  for (size_t i = 0; i < builds.size(); ++i) EXPECT_EQ(fs::exists(builds[i]), i % 2 == 1) << i;
  EXPECT_TRUE(fs::exists(mine));
  EXPECT_THAT(monitor.notes, IsEmpty());
}

}  // namespace
}  // namespace voxport
