#include <zlib.h>

#include <fstream>
#include <numeric>
#include <random>

#include "checkpoint/archive/tar.h"
#include "checkpoint/config/pickled_settings.h"
#include "checkpoint/samples.h"
#include "checkpoint/tensors/npz.h"
#include "checkpoint/tensors/state_dict.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using namespace std::string_literals;

struct Formats : testing::Test {
  std::string error_for(std::string_view content) const { return opening_error(folder.write("weights", content)); }

  TemporaryFolder folder;
  TemporaryFolder cache;
  ScopedVariable cache_variable{"VOXPORT_CACHE", cache.path().string()};
};

// Appends one gzip stream.
void add_gzip(const fs::path& file, std::string_view content) {
  gzFile stream = gzopen(file.c_str(), "ab1");
  ASSERT_EQ(gzwrite(stream, content.data(), content.size()), content.size());
  gzclose(stream);
}

void expect_the_state_dict(const StoredTensors& tensors) {
  const StoredTensors expected = read_npz(sample("expected.npz"));
  ASSERT_EQ(expected.size(), 22);
  ASSERT_EQ(tensors.size(), expected.size());
  for (const auto& [name, stored] : tensors) {
    const Tensor tensor = stored.load();
    const Tensor reference = expected.at(name).load();
    EXPECT_EQ(stored.sizes, reference.sizes()) << name;
    EXPECT_EQ(tensor.sizes(), reference.sizes()) << name;
    EXPECT_EQ(tensor.to(DType::f64).bytes(), reference.bytes()) << name;
    EXPECT_EQ(tensor.dtype(), stored.dtype) << name;
    EXPECT_TRUE(!name.starts_with("types.") || name.substr(6) == name_of(stored.dtype)) << name;
  }
}

TEST_F(Formats, AllGiveTheSameTensorsUnderAnyName) {
  int count = 0;
  for (const fs::path& path : fs::directory_iterator(sample("weights"))) {
    SCOPED_TRACE(path.string());
    expect_the_state_dict(open_quietly(path).tensors());
    if (!fs::is_directory(path)) {
      folder.write("весы 1.txt", content_of(path));
      expect_the_state_dict(open_quietly(folder.path()).tensors());
    }
    ++count;
  }
  EXPECT_EQ(count, 16);
  EXPECT_TRUE(fs::is_empty(cache.path()));
}

TEST_F(Formats, DenseTensorsAreViewsThatOutliveTheCheckpoint) {
  for (const char* name : {"weights/zip-2.pt", "weights/pax.nemo", "weights/gnu-gzip.nemo"}) {
    const StoredTensors tensors = open_quietly(sample(name)).tensors();
    const Tensor whole = tensors.at("whole").load();
    EXPECT_EQ(tensors.at("tied").load().data(), whole.data());
    EXPECT_EQ(tensors.at("rows").load().data(), whole.row(1).data());
  }
  const StoredTensor stored = open_quietly(sample("weights/plain.safetensors")).tensors().at("whole");
  EXPECT_EQ(stored.load().data(), stored.load().data());
}

TEST_F(Formats, NpzHasBothOrdersAndScalars) {
  const StoredTensors arrays = read_npz(sample("compressed.npz"));
  std::vector<int32_t> counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const char* name : {"c", "fortran"}) {
    const Tensor tensor = arrays.at(name).load();
    EXPECT_THAT(tensor.sizes(), ElementsAre(2, 3, 4));
    EXPECT_THAT(tensor.values<int32_t>(), ElementsAreArray(counting));
  }
  EXPECT_EQ(arrays.at("half").load().to(DType::f32).values<float>()[0], 1.5F);
  EXPECT_THAT(error_of([&] { arrays.at("words").load(); }), HasSubstr("tensor words: its type, <U1, is not supported"));
  EXPECT_THAT(error_of([] { read_npz(sample("settings.json")); }), HasSubstr("not an archive of NumPy arrays"));
}

TEST_F(Formats, WrappersAndPrefixesGo) {
  for (const char* name : {"funasr.pt", "nested.pt", "parts.pt", "settings-2.ckpt"}) {
    EXPECT_THAT(open_quietly(sample("training") / name).tensors(), ElementsAre(Key("head.bias"), Key("head.weight")));
  }
  EXPECT_THAT(open_quietly(sample("training/lightning.ckpt")).tensors(),
              ElementsAre(Key("model.head.bias"), Key("model.head.weight")));
  const std::string entry = R"({"dtype":"F32","shape":[0],"data_offsets":[0,0]})";
  const std::string inner = safetensors_file(fmt(R"({{"model.module.a.module.w":{}}})", entry), 0);
  EXPECT_THAT(open_quietly(folder.write("inner", inner)).tensors(), ElementsAre(Key("model.a.module.w")));
  EXPECT_THAT(error_for(safetensors_file(fmt(R"({{"w":{0},"module.w":{0}}})", entry), 0)), HasSubstr("tensor w twice"));
}

TEST_F(Formats, APickleRunsNothing) {
  const Checkpoint checkpoint = open_quietly(sample("training/settings-2.ckpt"));
  EXPECT_FALSE(checkpoint.inner_settings()["trap"]);
  EXPECT_THAT(checkpoint.inert_globals(), Contains("posix.mkdir"));
  EXPECT_FALSE(fs::exists("made-by-a-pickle"));
  EXPECT_THAT(open_quietly(sample("training/funasr.pt")).inert_globals(), IsEmpty());
}

TEST_F(Formats, ForeignTensorsFailOnlyWhenLoaded) {
  for (const auto& [file, count] : {std::pair{"odd/foreign.pt", 6}, {"odd/foreign.safetensors", 2}}) {
    StoredTensors tensors = open_quietly(sample(file)).tensors();
    EXPECT_EQ(tensors.size(), count);
    EXPECT_EQ(tensors.extract("f32").mapped().load().values<float>()[1], 1);
    for (const auto& entry : tensors) {
      EXPECT_THAT(entry.second.foreign_type, Not(IsEmpty()));
      EXPECT_THAT(error_of([&] { entry.second.load(); }),
                  HasSubstr(fmt("tensor {}: its type, {}, is not supported", entry.first, entry.second.foreign_type)));
    }
  }
}

TEST_F(Formats, WhatIsNotWeightsIsRefusedByName) {
  EXPECT_THAT(error_for(""), HasSubstr("weights: the file is empty"));
  EXPECT_THAT(error_for("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"),
              HasSubstr("LFS pointer"));
  EXPECT_THAT(error_for("\n<!DOCTYPE html><title>403</title>"), HasSubstr("web page"));
  EXPECT_THAT(error_for("Entry not found"), HasSubstr("it starts 'Entry not found'"));
  EXPECT_THAT(error_for(R"({"error": "gated"})"), HasSubstr("gated"));
  EXPECT_THAT(error_for(std::string(4096, '\0')), HasSubstr("unfinished download"));
  EXPECT_THAT(error_for("GGUF\3"), HasSubstr("GGUF"));
  EXPECT_THAT(error_for(content_of("expected.npz")), HasSubstr("not one that torch.save wrote"));
  EXPECT_THAT(error_for(content_of("odd/torchscript.pt")), HasSubstr("TorchScript"));
  EXPECT_THAT(error_for(content_of("odd/module.pt")), HasSubstr("whole pickled torch.nn.modules.linear.Linear"));
  EXPECT_THAT(error_for(content_of("training/optimizer.pt")), HasSubstr("holds no weights"));
  EXPECT_THAT(error_for(tar_member("pickle", "") + tar_member("storages", "") + tar_end()), HasSubstr("tar format"));
}

TEST_F(Formats, AChangedByteInAZipIsFound) {
  const Tensor whole = open_quietly(sample("weights/zip-2.pt")).tensors().at("whole").load();
  std::string content = content_of("weights/zip-2.pt");
  content.at(content.find(whole.bytes()) + 5) ^= 1;
  const Checkpoint checkpoint = open_quietly(folder.write("model.pt", content));
  EXPECT_THAT(error_of([&] { checkpoint.tensors().at("rows").load(); }),
              testing::ContainsRegex("model.pt: tensor rows: .* does not match its checksum"));
}

TEST_F(Formats, HugeAndMisplacedTensorsAreRefused) {
  EXPECT_THAT(error_for(content_of("odd/huge.pt")), HasSubstr("tensor huge: it claims the shape [1048576, 1048576]"));
  const auto with = [&](std::string_view shape, std::string_view offsets) {
    return error_for(
        safetensors_file(fmt(R"({{"w":{{"dtype":"F32","shape":{},"data_offsets":{}}}}})", shape, offsets), 8));
  };
  EXPECT_THAT(with("[1000000,1000000]", "[0,8]"), HasSubstr("takes 4000000000000 bytes, but it has 8"));
  EXPECT_THAT(with("[4294967296,4294967296]", "[0,8]"), HasSubstr("no tensor can have the shape"));
  EXPECT_THAT(with("[-2]", "[0,8]"), HasSubstr("no tensor can have the shape"));
  EXPECT_THAT(with("[1]", "[4,8]"), HasSubstr("leave a gap"));
  EXPECT_THAT(with("[1]", "[0,4]"), HasSubstr("describes 4 bytes of tensors, but 8 follow"));
  EXPECT_THAT(error_for("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F{}"), HasSubstr("more than the limit of 100000000"));

  const Storage storage = Storage::of(Bytes(std::string(16, '\0')));
  for (const TensorLayout& layout : std::vector<TensorLayout>{{DType::f32, {2}, {1}, 3},
                                                              {DType::f32, {2}, {1}, -1},
                                                              {DType::f32, {2}, {-1}, 2},
                                                              {DType::f32, {3}, {INT64_MAX}},
                                                              {DType::f32, {2}, {}}}) {
    EXPECT_THROW(locate_tensor(layout, storage), Error);
  }
}

TEST_F(Formats, EndlessPicklesAreRefused) {
  EXPECT_THAT(error_for(legacy_file(std::string(1'000'000, '('))), HasSubstr("nests more than 10000 levels"));
  EXPECT_THAT(error_for(legacy_file("N" + std::string(500'000, '\x85'))), HasSubstr("holds no weights"));
  EXPECT_THAT(error_for(legacy_file(repeated("}U\1k", 1000) + "N" + std::string(1000, 's'))), HasSubstr("32 levels"));
  EXPECT_THAT(error_for(legacy_file("}q\1U\5modelh\1s")), HasSubstr("holds no weights"));
  EXPECT_THAT(error_for(legacy_file("Nr\xFF\xFF\xFF\xFF")), HasSubstr("corrupt"));
  // Each dict holds the one before it twice, and a hundred other values.
  const std::string doubling = "}q\1" + repeated("}(U\1ah\1U\1bh\1" + repeated("NN", 100) + "uq\1", 30);
  EXPECT_THAT(error_for(legacy_file(doubling)), HasSubstr("expand to more than 4000000 entries"));
}

TEST_F(Formats, AnArchivesMembersAreItsFiles) {
  const std::string long_name = repeated("0123456789abcdef", 8) + "_токены.txt";
  for (const char* name : {"weights/pax.nemo", "weights/gnu-gzip.nemo"}) {
    const Checkpoint checkpoint = open_quietly(sample(name));
    EXPECT_THAT(checkpoint.file_names(),
                ElementsAre(long_name, "linked.txt", "model_config.yaml", "model_weights.ckpt"));
    EXPECT_EQ(checkpoint.file(long_name).view(), "tokens");
    EXPECT_EQ(checkpoint.file("linked.txt").view(), "tokens");
    EXPECT_EQ(checkpoint.config("model_config.yaml")["sample_rate"].integer(), 16000);
    EXPECT_EQ(checkpoint.weights_name(), "model_weights.ckpt");
    EXPECT_THAT(checkpoint.weights_files(), ElementsAre(sample(name)));
    Monitor silent;
    EXPECT_EQ(index_tar(Bytes::map(sample(name)), silent).size(), 4);
  }
}

TEST_F(Formats, AnArchiveMayHaveATopFolderAndSeveralGzipStreams) {
  add_gzip(folder / "a.tgz", tar_member("mine/model_weights.ckpt", content_of("weights/zip-2.pt")));
  add_gzip(folder / "a.tgz", tar_member("mine/notes.txt", "hello") + tar_end());
  const Checkpoint checkpoint = open_quietly(folder / "a.tgz");
  expect_the_state_dict(checkpoint.tensors());
  EXPECT_EQ(checkpoint.file("notes.txt").view(), "hello");
}

TEST_F(Formats, UnpackingStopsAtABombOrWhenCancelled) {
  add_gzip(folder / "part", std::string(1'000'000, '\0'));
  const std::string bomb = repeated(Bytes::map(folder / "part").view(), 200);
  EXPECT_THAT(error_for(bomb), HasSubstr("more than the limit of 100 MB plus 20 times its own size"));

  std::string zip = content_of("weights/deflated.pt");
  zip.replace(zip.find("PK\1\2") + 24, 4, "\0\0\0\x7F"s);
  EXPECT_THAT(error_for(zip), HasSubstr("more than the limit of 100 MB"));

  RecordingMonitor monitor;
  monitor.cancel = true;
  EXPECT_EQ(error_of([&] { Checkpoint::open(sample("weights/gnu-gzip.nemo"), {}, monitor); }), "cancelled");
  EXPECT_TRUE(fs::is_empty(cache.path()));
}

// The properties: damage gives an Error or a consistent result, and never a crash, a hang or another exception.
class Damage : public Formats {
 protected:
  size_t below(size_t limit) { return random_() % limit; }

  std::string damaged(std::string content) {
    constexpr std::string_view kEdges("\0\1\x7F\x80\xFF", 5);
    for (size_t flips = 1 + below(3); flips > 0; --flips) {
      content[below(content.size())] = below(2) == 0 ? kEdges[below(kEdges.size())] : static_cast<char>(random_());
    }
    return content;
  }

  // Without write_file's wait for the disk.
  fs::path put(std::string_view content) const {
    fs::path path = folder / "damaged";
    fs::remove(path);
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

  static void load_all(const StoredTensors& tensors) {
    for (const auto& [name, stored] : tensors) EXPECT_EQ(stored.load().sizes(), stored.sizes);
  }

  // Fails unless some of the attempts are refused and some are not, which shows that they reach the depths.
  static void attempt(int count, const std::function<void()>& action) {
    int refused = 0;
    for (int i = 0; i < count; ++i) {
      try {
        action();
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, count);
  }

 private:
  std::mt19937 random_{20260101};
};

TEST_F(Damage, TruncationIsAlwaysNamed) {
  for (const char* name :
       {"zip-2.pt", "zip64.pt", "legacy-2.pt", "legacy-5.pt", "plain.safetensors", "gnu-gzip.nemo"}) {
    const std::string content = content_of(fs::path("weights") / name);
    for (int i = 0; i < 60; ++i) {
      const size_t size = i == 0 ? content.size() - 13 : 1 + below(content.size() - 13);
      EXPECT_THAT(opening_error(put(content.substr(0, size))), HasSubstr("truncated")) << name << " at " << size;
    }
  }
  const std::string archive = content_of("weights/pax.nemo");
  for (size_t size = 256; size <= archive.find_last_not_of('\0') + 512; size += 256) {
    EXPECT_THAT(opening_error(put(archive.substr(0, size))), HasSubstr("truncated")) << size;
  }
}

TEST_F(Damage, ChangedBytesInWeights) {
  for (const char* name : {"no-checksums.pt", "zip64.pt", "deflated.pt", "legacy-2.pt", "legacy-5.pt",
                           "plain.safetensors", "pax.nemo", "gnu-gzip.nemo"}) {
    SCOPED_TRACE(name);
    const std::string content = content_of(fs::path("weights") / name);
    attempt(300, [&] {
      const Checkpoint checkpoint = open_quietly(put(damaged(content)));
      checkpoint.inner_settings();
      load_all(checkpoint.tensors());
    });
  }
}

TEST_F(Damage, ChangedBytesInArraysAndSettings) {
  const std::string arrays = content_of("expected.npz");
  // A checksum of zero is not checked, so the damage reaches the arrays' headers.
  std::string unchecked = arrays;
  for (size_t at = 0; (at = unchecked.find("PK\1\2", at)) != std::string::npos; ++at)
    unchecked.replace(at + 16, 4, 4, 0);
  attempt(300, [&] { load_all(read_npz(put(damaged(unchecked)))); });
  attempt(30, [&] { load_all(read_npz(put(arrays.substr(0, arrays.size() - (below(2) * below(arrays.size())))))); });

  const std::string yaml = content_of("settings.yaml");
  const std::string json = content_of("settings.json");
  attempt(500, [&] { Config::parse_yaml(damaged(yaml).substr(0, 1 + below(2 * yaml.size())), "yaml"); });
  attempt(500, [&] { Config::parse_json(damaged(json).substr(0, 1 + below(2 * json.size())), "json"); });
}

TEST_F(Damage, RandomInstructions) {
  const std::vector<std::string> pieces = {"N",
                                           "]",
                                           "}",
                                           ")",
                                           "(",
                                           "t",
                                           "e",
                                           "u",
                                           "a",
                                           "s",
                                           "R",
                                           "b",
                                           "Q",
                                           "2",
                                           "0",
                                           "\x81",
                                           "\x85",
                                           "\x86",
                                           "\x87",
                                           "\x93",
                                           "\x94",
                                           "q\1",
                                           "h\1",
                                           "K\2",
                                           "J\xFF\xFF\xFF\xFF",
                                           "U\5model",
                                           "U\10_content",
                                           "U\7_parent",
                                           "U\4${a}",
                                           "}U\1ah\1s",
                                           "}U\10_contenth\1sb",
                                           "}U\7_parenth\1sb",
                                           "comegaconf\nDictConfig\n)\x81",
                                           "ccollections\nOrderedDict\nh\1\x85R",
                                           "ctorch._utils\n_rebuild_tensor_v2\nh\1R",
                                           "ctorch._utils\n_rebuild_parameter\nh\1\x85R",
                                           "ctorch._tensor\n_rebuild_from_type_v2\nh\1R"};
  attempt(20'000, [&] {
    std::string instructions = "}q\1q\2";
    for (size_t count = below(12); count > 0; --count) instructions += pieces[below(pieces.size())];
    // The last value becomes an entry of the first.
    instructions += "q\3h\2U\3cfgh\3s";
    const Pickle pickle{Bytes(instructions + ".")};
    EXPECT_TRUE(settings_in(pickle.root(), "random").is_object());
    if (!find_state_dict(pickle.root()).empty()) load_all(open_quietly(put(legacy_file(instructions))).tensors());
  });
}

}  // namespace
}  // namespace voxport
