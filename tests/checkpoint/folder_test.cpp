#include "checkpoint/checkpoint_files.h"
#include "checkpoint/samples.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

struct Folder : testing::Test {
  void add_weights(std::initializer_list<const char*> names) const {
    for (const char* name : names) folder.write(name, content_of("training/funasr.pt"));
  }

  void add_trainer_files() const {
    for (const char* name : {"optimizer.pt", "rng_state.pth", "training_args.bin", "adapter_model.safetensors"}) {
      fs::copy(sample("training") / name, folder.path());
    }
  }

  std::string chosen() {
    monitor.notes.clear();
    return Checkpoint::open(folder.path(), {}, monitor).weights_name();
  }

  // Takes the chosen file away, again and again.
  void expect_order(std::initializer_list<const char*> names) {
    add_weights(names);
    for (const char* name : names) {
      EXPECT_EQ(chosen(), name);
      fs::remove(folder / name);
    }
  }

  TemporaryFolder folder;
  RecordingMonitor monitor;
};

TEST_F(Folder, PrefersTheUsualNamesInOrder) {
  expect_order({"model.safetensors", "pytorch_model.bin", "model.pt", "model_weights.ckpt", "other.ckpt"});
  EXPECT_THAT(monitor.notes, IsEmpty());
}

TEST_F(Folder, TakesWhatFunAsrWouldAndSaysSo) {
  add_weights({"model.pt", "model.pt.best", "model.pt.ep1"});
  EXPECT_EQ(chosen(), "model.pt");
  EXPECT_THAT(monitor.notes, ElementsAre("Taking the weights in model.pt, not model.pt.best, model.pt.ep1; to take "
                                         "another file, give its path."));
  folder.write("configuration.json", R"({"file_path_metas": {"init_param": "/elsewhere/model.pt.ep1"}})");
  EXPECT_EQ(chosen(), "model.pt.ep1");
  EXPECT_EQ(open_quietly(folder / "model.pt.best").weights_name(), "model.pt.best");
  folder.write("configuration.json", R"({"file_path_metas": {"init_param": "gone.pt"}})");
  expect_order({"model.pt", "model.pt.best", "model.pt.avg10", "model.pt.avg5", "model.pt.ep10", "model.pt.ep10.2000",
                "model.pt.ep9"});
}

TEST_F(Folder, FindsTheOneFileThatIsWeights) {
  add_trainer_files();
  folder.write("tokenizer.tar", tar_member("tokenizer.model", "pieces") + tar_end());
  folder.write("config.json", "{}");
  folder.write("._mine", content_of("training/funasr.pt"));
  add_weights({"mine"});
  EXPECT_EQ(chosen(), "mine");
  EXPECT_THAT(monitor.notes, IsEmpty());

  folder.write("half.ckpt", content_of("training/funasr.pt").substr(0, 900));
  folder.write("adapter_config.json", "{}");
  EXPECT_EQ(chosen(), "mine");
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("truncated"), HasSubstr("not half.ckpt"), HasSubstr("not applied")));

  add_weights({"mine.safetensors"});
  EXPECT_EQ(chosen(), "mine.safetensors");
  add_weights({"yours.pt"});
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("several files of weights: mine.safetensors, yours.pt; give"));
}

TEST_F(Folder, SaysWhyThereAreNoWeights) {
  EXPECT_THAT(opening_error(folder / "absent"), HasSubstr("absent does not exist"));
  folder.write("config.json", "{}");
  EXPECT_THAT(opening_error(folder.path()), AllOf(HasSubstr("has no weights"), HasSubstr("found config.json")));
  add_trainer_files();
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("adapter_model.safetensors is a PEFT (LoRA) adapter"));
  fs::rename(folder / "adapter_model.safetensors", folder / "renamed");
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("renamed is a PEFT (LoRA) adapter"));
  folder.write("v2_ctc.ckpt", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("v2_ctc.ckpt: it is a Git LFS pointer"));
  fs::create_symlink("../blobs/gone", folder / "model.safetensors");
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("model.safetensors is a link to a file that does not exist"));
}

TEST_F(Folder, ShardsComeTogetherOrNotAtAll) {
  fs::copy(sample("weights/sharded-safetensors"), folder.path());
  const std::string index = "model.safetensors.index.json";
  const std::vector<fs::path> shards = open_quietly(folder / index).weights_files();
  ASSERT_GT(shards.size(), 1);
  EXPECT_EQ(open_quietly(shards.back()).weights_files(), shards);
  EXPECT_EQ(chosen(), shards.front().filename());
  EXPECT_THAT(monitor.notes, IsEmpty());

  EXPECT_TRUE(CheckpointFiles(shards.front(), {}, monitor).model_files().contains(shards.back().filename()));

  fs::remove(shards.back());
  EXPECT_THAT(opening_error(folder.path()), HasSubstr(fmt("shard {}, which is missing", shards.back().filename())));
  folder.write(index, fmt(R"({{"weight_map": {{"other": "{}"}}}})", shards.front().filename()));
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("puts tensor other in"));
  for (const char* name : {"../x", "/x", "a/b", "..", ""}) {
    folder.write(index, fmt(R"({{"weight_map": {{"w": "{}"}}}})", name));
    EXPECT_THAT(opening_error(folder.path()), HasSubstr("expected the plain name"));
  }
  fs::remove(folder / index);
  EXPECT_THAT(opening_error(folder.path()), HasSubstr("file that lists them is missing"));
}

TEST_F(Folder, ASnapshotOfLinksKeepsItsSiblings) {
  add_weights({"blobs/1"});
  folder.write("blobs/2", R"({"width": 8})");
  fs::create_directory(folder / "snapshot");
  fs::create_symlink("../blobs/1", folder / "snapshot/model.pt");
  fs::create_symlink("../blobs/2", folder / "snapshot/config.json");
  for (const char* path : {"snapshot", "snapshot/", "snapshot/model.pt"}) {
    const Checkpoint checkpoint = open_quietly(folder / path);
    EXPECT_EQ(checkpoint.config("config.json")["width"].size(), 8);
    EXPECT_THAT(checkpoint.weights_files(), ElementsAre(folder / "snapshot/model.pt"));
    EXPECT_FALSE(checkpoint.has_file("../blobs/2"));
    EXPECT_FALSE(checkpoint.has_file((folder / "blobs/2").string()));
  }
}

TEST_F(Folder, OneNemoIsOpenedUnlessItHasBeenUnpacked) {
  folder.write("parakeet.nemo", content_of("weights/pax.nemo"));
  folder.write("README.md", "licence");
  add_weights({"model.safetensors"});
  const Checkpoint checkpoint = open_quietly(folder.path());
  EXPECT_THAT(checkpoint.weights_files(), ElementsAre(folder / "parakeet.nemo"));
  EXPECT_TRUE(checkpoint.has_file("model_config.yaml"));
  EXPECT_TRUE(checkpoint.has_file("README.md"));
  EXPECT_FALSE(open_quietly(folder / "parakeet.nemo").has_file("README.md"));

  fs::remove(folder / "model.safetensors");
  add_weights({"model_weights.ckpt"});
  EXPECT_THAT(open_quietly(folder.path()).weights_files(), ElementsAre(folder / "model_weights.ckpt"));
}

TEST_F(Folder, TheBaseSuppliesOnlyWhatIsLacking) {
  add_weights({"tuned/model.pt"});
  folder.write("tuned/config.yaml", "who: tuned");
  folder.write("base/config.yaml", "who: base");
  folder.write("base/am.mvn", "means");
  const Checkpoint alone = open_quietly(folder / "tuned");
  EXPECT_THAT(error_of([&] { alone.file("am.mvn"); }), AllOf(HasSubstr("am.mvn"), HasSubstr("`base`")));
  EXPECT_FALSE(alone.config("config.json"));
  EXPECT_THAT(error_of([&] { alone.config("config.json")["width"].size(); }), HasSubstr("config.json (no such file)"));

  const Checkpoint both = open_quietly(folder / "tuned", folder / "base");
  EXPECT_THAT(both.file_names(), ElementsAre("config.yaml", "model.pt", "am.mvn"));
  EXPECT_EQ(both.config("config.yaml")["who"].text(), "tuned");
  EXPECT_EQ(both.file("am.mvn").view(), "means");
  EXPECT_THAT(CheckpointFiles(folder / "tuned", folder / "base", monitor).model_files(),
              ElementsAre(Pair("am.mvn", folder / "base/am.mvn"), Pair("config.yaml", folder / "tuned/config.yaml"),
                          Pair("model.pt", folder / "tuned/model.pt")));
  EXPECT_TRUE(open_quietly(folder / "tuned", sample("weights/pax.nemo")).has_file("model_config.yaml"));
  EXPECT_THAT(error_of([&] { open_quietly(folder / "tuned", folder / "typo"); }), HasSubstr("typo does not exist"));
}

TEST_F(Folder, SmallFilesFromFailedDownloadsAreNamed) {
  add_weights({"model.pt"});
  folder.write("bpe.model", "version https://git-lfs.github.com/spec/v1\n");
  folder.write("config.yaml", "<html>Sign in</html>");
  const Checkpoint checkpoint = open_quietly(folder.path());
  EXPECT_THAT(error_of([&] { checkpoint.file("bpe.model"); }), HasSubstr("bpe.model: it is a Git LFS pointer"));
  EXPECT_THAT(error_of([&] { checkpoint.config("config.yaml"); }), HasSubstr("config.yaml: it is a web page"));
}

TEST_F(Folder, TheModelsFilesAreToldFromTheirNeighbours) {
  add_weights({"a.ckpt", "b.ckpt", "model.pt", "checkpoint-500/model.pt", "speech_tokenizer/model.pt"});
  add_trainer_files();
  folder.write("config.yaml", "cmvn_file: /exp/global_cmvn\ninit_param: b.ckpt\n");
  for (const char* name :
       {"a_tokenizer.model", "global_cmvn", "cmvn", "vocabulary lesson.txt", "talk.json", "train.log",
        "trainer_state.json", "checkpoint-500/config.json", "speech_tokenizer/config.json"}) {
    folder.write(name, "{}");
  }
  for (const auto& [path, weights] : {std::pair("a.ckpt", "a.ckpt"), std::pair("", "model.pt")}) {
    EXPECT_THAT(
        CheckpointFiles(folder / path, {}, monitor).model_files(),
        testing::UnorderedElementsAre(Key(weights), Key("a_tokenizer.model"), Key("config.yaml"), Key("global_cmvn"),
                                      Key("speech_tokenizer/config.json"), Key("speech_tokenizer/model.pt")));
  }
}

}  // namespace
}  // namespace voxport
