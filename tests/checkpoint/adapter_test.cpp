#include "checkpoint/checkpoint_files.h"
#include "checkpoint/samples.h"
#include "checkpoint/tensors/npz.h"

namespace voxport {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

fs::path adapter_sample(std::string_view name) { return source_path("tests/fixtures/adapters") / name; }
fs::path adapters_base() { return source_path("tests/fixtures/whisper/checkpoint"); }

std::vector<float> first_values(const StoredTensor& stored, int64_t count) {
  const Tensor tensor = stored.load().to(DType::f32);
  return {tensor.values<const float>().begin(), tensor.values<const float>().begin() + count};
}

TEST(Adapter, EachKindGivesWhatPeftMerges) {
  for (const std::string kind : {"lora", "rslora", "dora", "biases", "saved", "output", "table", "wav2vec2"}) {
    const fs::path path =
        kind == "wav2vec2" ? source_path("tests/fixtures/wav2vec2-layer/checkpoint") : adapters_base();
    const Checkpoint base = open_quietly(path);
    const Checkpoint merged = open_quietly(adapter_sample(kind), path);
    const StoredTensors changed = read_npz(adapter_sample(kind + ".npz"));
    ASSERT_FALSE(changed.empty());
    for (const auto& [name, wanted] : changed) EXPECT_TRUE(merged.is_adapted(name)) << kind << " " << name;
    EXPECT_EQ(merged.is_adapted("proj_out.weight"), kind == "output" || kind == "table");
    for (const auto& [name, found] : merged.tensors()) {
      const StoredTensor& own =
          base.tensors().at(name == "proj_out.weight" ? "model.decoder.embed_tokens.weight" : name);
      const StoredTensor& wanted = changed.contains(name) ? changed.at(name) : own;
      const int64_t count = element_count(wanted.sizes);
      ASSERT_EQ(found.sizes, own.sizes);
      EXPECT_THAT(first_values(found, count),
                  testing::Pointwise(testing::FloatNear(1e-5F), first_values(wanted, count)))
          << kind << " " << name;
    }
  }
}

TEST(Adapter, WhatCannotBeMergedIsNamed) {
  const auto error_with = [](std::string_view kind, std::string_view from, std::string_view to) {
    const TemporaryFolder folder;
    fs::copy(adapter_sample(kind), folder.path());
    const std::string config(Bytes::map(folder / "adapter_config.json").view());
    folder.write("adapter_config.json", replace_all(config, from, to));
    return error_of([&] { open_quietly(folder.path(), adapters_base()); });
  };
  EXPECT_THAT(error_with("lora", "\"LORA\"", "\"ADALORA\""), HasSubstr("of the kind ADALORA"));
  EXPECT_THAT(error_with("lora", "weights\": true", "weights\": \"pissa\""), HasSubstr("init_lora_weights"));
  EXPECT_THAT(error_with("lora", "dora\": false", "dora\": true"), HasSubstr("not all those"));
  EXPECT_THAT(error_with("rslora", "\"1.fc1\"", "\"fc[12]\""), HasSubstr("regular expression"));
  EXPECT_THAT(opening_error(adapter_sample("lora")), HasSubstr("use `base`"));

  const auto error_on = [](const fs::path& base) {
    return error_of([&] { open_quietly(adapter_sample("lora"), base); });
  };
  EXPECT_THAT(error_on(source_path("tests/fixtures/wav2vec2-group/checkpoint")), HasSubstr("for another model"));
  EXPECT_THAT(error_on(adapter_sample("dora")), HasSubstr("an adapter too"));
  const TemporaryFolder folder;
  const std::string_view header = R"({"model.decoder.layers.1.encoder_attn.q_proj.weight":
      {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]}})";
  EXPECT_THAT(error_on(folder.write("model.safetensors", safetensors_file(header, 16))), HasSubstr("another size"));
  EXPECT_THAT(error_on(folder.write("int8", safetensors_file(replace_all(header, "F32", "I32"), 16))),
              HasSubstr("is quantized"));
}

TEST(Adapter, ItsBasesWeightsArePartOfTheModel) {
  Monitor silent;
  const NamedFiles files = CheckpointFiles(adapter_sample("lora"), adapters_base(), silent).model_files();
  for (const char* name : {"adapter_model.safetensors", "adapter_config.json", "base/model.safetensors", "config.json"})
    EXPECT_TRUE(files.contains(name)) << name;
}

TEST(TrainingRun, StandsForItsBestSaveOrElseItsLastWholeOne) {
  const TemporaryFolder run;
  const auto save = [&](const std::string& name, std::string_view state) {
    fs::create_directory(run / name);
    run.write(name + "/model.pt", content_of("training/funasr.pt"));
    if (!state.empty()) run.write(name + "/trainer_state.json", state);
  };
  const auto taken = [&] { return open_quietly(run.path()).weights_files().at(0).parent_path().filename(); };
  run.write("vocab.json", "{}");
  save("checkpoint-900", "{}");
  save("checkpoint-1000", R"({"best_model_checkpoint": null})");
  save("checkpoint-1100", "");
  EXPECT_EQ(taken(), "checkpoint-1000");
  EXPECT_TRUE(open_quietly(run.path()).has_file("vocab.json"));
  save("checkpoint-1100", R"({"best_model_checkpoint": "D:\\runs\\a\\checkpoint-900"})");
  EXPECT_EQ(taken(), "checkpoint-900");
  fs::remove_all(run / "checkpoint-900");
  EXPECT_EQ(taken(), "checkpoint-1100");
  run.write("model.pt", content_of("training/funasr.pt"));
  EXPECT_THAT(open_quietly(run.path()).weights_files(), ElementsAre(run / "model.pt"));
}

}  // namespace
}  // namespace voxport
