#include "bundle/bundle.h"

#include <zlib.h>

#include <cmath>
#include <set>

#include "audio/source.h"
#include "base/files/output.h"
#include "base/files/text_file.h"
#include "bundle/local_paths.h"
#include "bundle/model_fingerprint.h"
#include "bundle/open.h"
#include "convert/export/export.h"
#include "models/tasks/recognizer.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::IsEmpty;
using namespace std::string_view_literals;

class Bundles : public testing::Test {
 public:
  std::string transcribe(const fs::path& model, std::optional<Precision> precision = {}) {
    monitor.notes.clear();
    const std::vector<float> samples = read_audio(source_path("samples/hello.flac"), kRecognizerSampleRate);
    RecordingContext recording;
    const OpenModel<Recognizer> opened = open_model(kRecognize, {.path = model}, precision, *engine, monitor);
    return opened.loop->recognize(std::array{Clip{samples, &recording}}, monitor).at(0).phrases.at(0).text;
  }

  fs::path copy_of(const std::string& fixture_folder) const {
    fs::copy(source_path("tests/fixtures") / fixture_folder, folder / "copy");
    return folder / "copy";
  }

  std::vector<fs::path> files_named(std::string_view ending) const {
    std::vector<fs::path> found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder.path())) {
      if (path.string().ends_with(ending)) found.push_back(path);
    }
    return found;
  }

  const TemporaryFolder folder;
  const ScopedVariable cache{"VOXPORT_CACHE", (folder / "cache").string()};
  const std::shared_ptr<Engine> engine = Engine::open();
  const fs::path checkpoint = source_path("tests/fixtures/wav2vec2-group/checkpoint");
  RecordingMonitor monitor;
};

// The sample was written by the first release, with `voxport export` from `checkpoint`. It is never made again.
TEST_F(Bundles, FormatVersion1StillOpensWhole) {
  const fs::path sample = source_path("tests/fixtures/bundles/format-1");
  const Manifest manifest = Manifest::read(sample);
  EXPECT_EQ(manifest.family, "wav2vec2");
  EXPECT_EQ(manifest.license, "Apache-2.0");
  EXPECT_EQ(manifest.graphs.at(0).precision, Precision::fp32);
  EXPECT_EQ(manifest.graphs.at(0).differences.at(0).output, "logprobs");
  EXPECT_EQ(transcribe(sample), transcribe(checkpoint, Precision::fp32));
}

TEST_F(Bundles, ADamagedOneIsRefusedByItsCause) {
  const fs::path bundle = copy_of("bundles/format-1");
  const auto error = [&](const std::string& file, std::string_view from, std::string_view to) {
    const std::string original = read_text(bundle / file);
    write_file(bundle / file, replace_all(original, from, to));
    std::string message = error_of([&] { transcribe(bundle); });
    write_file(bundle / file, original);
    return message;
  };
  EXPECT_THAT(error("voxport.json", "\"format_version\": 1", "\"format_version\": 3"), HasSubstr("update voxport"));
  EXPECT_THAT(error("voxport.json", "\"vocab.txt\"", "\"../vocab.txt\""), HasSubstr("not a plain file name"));
  EXPECT_THAT(error("voxport.json", "\"model.onnx\"", "\"gone.onnx\""), HasSubstr("gone.onnx is missing"));
  EXPECT_THAT(error("voxport.json", "\"wav2vec2\"", "\"other\""), HasSubstr("'other' is unknown"));
  EXPECT_THAT(error("voxport.json", "\"onnx\"", "\"tflite\""), HasSubstr("format is 'tflite', which this"));
  EXPECT_THAT(error("voxport.json", "model.onnx", std::string(300, 'm')), HasSubstr("not a plain file name"));
  EXPECT_THAT(error("voxport.json", "\"graphs\": [", "\"graphs\": [" + join(Sizes(1000, 0)) + ","),
              HasSubstr("more entries than the limit"));
  EXPECT_THAT(error("vocab.txt", read_text(bundle / "vocab.txt"), "version https://git-lfs.github.com/spec/v1\n"),
              HasSubstr("vocab.txt: it is a Git LFS pointer"));
  EXPECT_THAT(error_of([&] { transcribe(bundle, Precision::int8); }), HasSubstr("no int8 files, only fp32"));
  write_file(bundle / "model.onnx", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(error_of([&] { transcribe(bundle); }), HasSubstr("model.onnx: it is a Git LFS pointer"));
}

TEST_F(Bundles, PrecisionPicksAmongTheFiles) {
  const fs::path foreign = source_path("tests/fixtures/bundles/sensevoice");
  const auto picked = [&](const fs::path& path, std::optional<Precision> precision) {
    return Bundle(path, precision, *engine).find_graph("model")->files[0];
  };
  EXPECT_EQ(picked(foreign, {}), "model.int8.onnx");
  EXPECT_EQ(picked(foreign, Precision::fp32), "model.onnx");
  EXPECT_EQ(picked(foreign / "model.onnx", {}), "model.onnx");
}

TEST_F(Bundles, AFileThatTheManifestLacksDoesNotStandForAnother) {
  const fs::path bundle = copy_of("bundles/format-1");
  fs::copy(bundle / "model.onnx", bundle / "mine.onnx");
  EXPECT_THAT(error_of([&] { transcribe(bundle / "mine.onnx"); }), HasSubstr("mine.onnx is not among the graphs"));
  EXPECT_EQ(transcribe(bundle / "model.onnx"), transcribe(bundle));
}

// The first release wrote this manifest with `voxport export ~/runs/best --base ~/base`, beside the same graph as in
// format-1. It is never made again.
TEST_F(Bundles, ThePathsOfVersion1AreReadAndNeverWritten) {
  const ScopedVariable home("HOME", "/home/somebody/");
  Manifest manifest = Manifest::read(source_path("tests/fixtures/bundles/format-1-paths"));
  EXPECT_EQ(manifest.origin, (Origin{"/home/somebody/runs/best", "/home/somebody/base", ""}));
  manifest.graphs[0].differences[0].largest_value = INFINITY;
  manifest.write(folder.path());
  EXPECT_THAT(read_text(folder / kManifestName), testing::Not(HasSubstr("/")));
  EXPECT_EQ(Manifest::read(folder.path()).graphs[0].differences[0].largest_value, INFINITY);
}

// The manifest of `voxport export` from `checkpoint`, whose graph is that of version 1. It is never made again.
TEST_F(Bundles, FormatVersion2StillOpensAndKnowsItsSource) {
  const fs::path bundle = copy_of("bundles/format-1");
  write_file(bundle / kManifestName, read_text(source_path("tests/fixtures/bundles/format-2/voxport.json")));
  EXPECT_EQ(Manifest::read(bundle).source_fingerprint, model_fingerprint({.path = checkpoint}, monitor));
  EXPECT_EQ(Manifest::read(bundle).checksums.size(), 5);
  EXPECT_EQ(transcribe(bundle), transcribe(checkpoint, Precision::fp32));
}

TEST_F(Bundles, Int4RunsOnlyIfItIsAskedForOrAlone) {
  using enum Precision;
  const auto picked = [&](const std::vector<Precision>& present, std::optional<Precision> wanted = {}) {
    Manifest manifest{.format = "onnx"};
    for (const Precision each : present) manifest.graphs.push_back({"model", each, {"file"}});
    const Precision precision = Bundle(folder.path(), manifest, wanted, *engine).find_graph("model")->precision;
    EXPECT_EQ(graphs_to_run(folder.path(), manifest, wanted).at(0).precision, precision);
    return precision;
  };
  EXPECT_EQ(picked({int4, int8}), int8);
  EXPECT_EQ(picked({fp32, uint8, int8, int4}), int8);
  EXPECT_EQ(picked({fp32, fp16, int4}), fp16);
  EXPECT_EQ(picked({int4}), int4);
  EXPECT_EQ(picked({int8, int4}, int4), int4);
}

TEST(LocalPaths, AConfigKeepsAllButItsFolders) {
  const auto cleaned = [](std::string_view json) { return without_local_paths("tokenizer_config.json", json); };
  EXPECT_EQ(cleaned(R"({"_name_or_path" : "/home/ann/best/", "x": NaN})"), R"({"_name_or_path" : "best", "x": NaN})");
  EXPECT_EQ(cleaned(R"({"a": {"vocab_file": "C:\\Ann\\\u00e9 \".json"}})"),
            R"({"a": {"vocab_file": "\u00e9 \".json"}})");
  EXPECT_EQ(cleaned(R"({"cache_dir": "runs/ann/best"})"), R"({"cache_dir": "best"})");
  for (const char* same : {R"({"_name_or_path": "maker/model"})", R"({"eos": "</s>", "path": null, "/": "/a/b"})",
                           R"(["path", "/a/b"])", R"({"path": "/cut/short\)", ""}) {
    EXPECT_EQ(cleaned(same), same);
  }
}

TEST_F(Bundles, TheLicenceIsUtf8HoweverItWasSaved) {
  const fs::path model = copy_of("wav2vec2-group/checkpoint");
  write_file(model / "LICENSE", "\xFF\xFEM\0I\0T\0"sv);
  write_file(model / "NOTICE", "Caf\xE9");
  export_model({.path = model}, folder / "out", {.verify = false}, monitor);
  EXPECT_THAT(read_text(folder / "out/MODEL_LICENSE.txt"), HasSubstr("\nMIT\nCaf"));
}

TEST_F(Bundles, AGzippedCheckpointIsUnpackedOnlyToMakeItsBuild) {
  struct Tasks : Monitor {
    void progress(std::string_view task, double /*done*/, double /*total*/, Unit /*unit*/) override {
      seen.emplace(task);
    }
    std::set<std::string> seen;
  };
  const fs::path file = folder / "model.nemo";
  const Bytes plain = Bytes::map(source_path("tests/fixtures/parakeet-ctc/checkpoint/model.nemo"));
  const auto pack = [&](const char* mode) {
    gzFile stream = gzopen(file.c_str(), mode);
    gzwrite(stream, plain.data(), plain.size());
    gzclose(stream);
  };
  const auto is_unpacked = [&] {
    Tasks tasks;
    open_model(kRecognize, {.path = file}, {}, *engine, tasks);
    return tasks.seen.contains("unpacking");
  };
  pack("wb0");
  EXPECT_TRUE(is_unpacked());
  EXPECT_FALSE(is_unpacked());
  pack("wb1");
  EXPECT_TRUE(is_unpacked());
}

TEST_F(Bundles, ATunedBuildIsMadeOnceAndAgainWhenStaleOrDamaged) {
  const fs::path model = copy_of("wav2vec2-group/checkpoint");
  const std::string text = transcribe(model);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("Making a tuned build")));
  EXPECT_EQ(transcribe(model / ""), text);
  EXPECT_THAT(monitor.notes, IsEmpty());

  fs::resize_file(files_named(".onnx.data").at(0), 5000);
  EXPECT_EQ(transcribe(model), text);
  EXPECT_THAT(monitor.notes, ElementsAre(HasSubstr("damaged"), HasSubstr("Making a tuned build")));

  write_file(model / "vocab.json", replace_all(read_text(model / "vocab.json"), fmt("\"{}\"", text[0]), "\"#\""));
  EXPECT_EQ(transcribe(model), replace_all(text, text.substr(0, 1), "#"));
  EXPECT_EQ(files_named(".onnx.data").size(), 1);
}

TEST_F(Bundles, RunningOutOfMemoryIsNotDamage) {
  struct Starved : Engine {
    std::unique_ptr<Session> load(const fs::path& /*file*/) const override { throw std::bad_alloc(); }
    std::unique_ptr<Session> load_bytes(std::string_view /*onnx*/) const override { throw std::bad_alloc(); }
    std::unique_ptr<Session> compile(const Graph& /*graph*/) const override { throw std::bad_alloc(); }
  };
  transcribe(checkpoint);
  const std::vector<fs::path> before = files_named(".onnx.data");
  monitor.notes.clear();
  EXPECT_THAT(error_of([&] { open_model(kRecognize, {.path = checkpoint}, {}, Starved(), monitor); }),
              HasSubstr("out of memory"));
  EXPECT_THAT(monitor.notes, IsEmpty());
  EXPECT_EQ(files_named(".onnx.data"), before);
}

TEST_F(Bundles, NothingIsKeptOfACheckpointThatChangesMeanwhile) {
  struct Editor : Monitor {
    void note(std::string_view /*message*/) override { write_file(file, read_text(file) + " "); }
    fs::path file;
  } editor;
  editor.file = copy_of("wav2vec2-group/checkpoint") / "vocab.json";
  EXPECT_THAT(error_of([&] { open_model(kRecognize, {.path = editor.file.parent_path()}, {}, *engine, editor); }),
              HasSubstr("changed while it was being converted"));
  EXPECT_THAT(files_named(".onnx.data"), IsEmpty());
}

TEST_F(Bundles, ExportingAgainAddsAPrecisionOrReplacesAnotherModel) {
  const fs::path out = folder / "out";
  export_model({.path = checkpoint}, out, {.verify = false}, monitor);
  write_file(out / "mine.onnx", "kept");
  export_model({.path = checkpoint}, out, {.precisions = {Precision::int8}}, monitor);
  EXPECT_EQ(transcribe(out, Precision::fp32), transcribe(checkpoint, Precision::fp32));

  const fs::path other = source_path("tests/fixtures/wav2vec2-layer/checkpoint");
  export_model({.path = other}, out, {.precisions = {Precision::fp16}, .overwrite = true}, monitor);
  EXPECT_THAT(monitor.notes.back(), HasSubstr("model.int8.onnx, model.onnx"));
  EXPECT_FALSE(fs::exists(out / "model.onnx"));
  EXPECT_EQ(read_text(out / "mine.onnx"), "kept");
}

TEST_F(Bundles, ExportNeverWritesOverItsCheckpoint) {
  const fs::path model = copy_of("wav2vec2-group/checkpoint");
  EXPECT_THAT(error_of([&] { export_model({.path = model}, model, {}, monitor); }), HasSubstr("holds the checkpoint"));
}

}  // namespace
}  // namespace voxport
