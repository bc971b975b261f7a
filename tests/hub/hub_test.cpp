// Names and the choice of files. Downloads are tested in tests/python/test_hub.py, against a server.
#include "base/spelling.h"
#include "hub/listing.h"
#include "hub/names.h"
#include "support/support.h"

namespace voxport {
namespace {

Listing listing_of(std::string_view paths) {
  Listing listing;
  for (const std::string_view path : split(paths, ' ')) listing.push_back({.path = std::string(path)});
  return listing;
}

std::string paths_of(const Listing& listing) {
  std::vector<std::string> paths;
  for (const HubFile& file : listing) paths.push_back(file.path);
  return join(paths, " ");
}

TEST(Names, ResolveShortNamesIdsAndAddresses) {
  EXPECT_EQ(hub_model("Whisper-Base.en"), (HubModel{"openai/whisper-base.en"}));
  EXPECT_EQ(hub_model("iic/SenseVoiceSmall"), (HubModel{"FunAudioLLM/SenseVoiceSmall"}));
  EXPECT_EQ(hub_model("gigaam-v3-e2e-ctc"), (HubModel{"ai-sage/GigaAM-v3", "e2e_ctc"}));
  EXPECT_EQ(hub_model("gigaam-v3-ctc", "refs/pr/1"), (HubModel{"ai-sage/GigaAM-v3", "refs/pr/1"}));
  EXPECT_EQ(hub_model("https://huggingface.co/a/b.c/"), (HubModel{"a/b.c"}));
  EXPECT_EQ(hub_model("a/b:runs/best"), (HubModel{"a/b", "", "runs/best"}));
  EXPECT_EQ(hub_model("piper/en_US-john-medium"), (HubModel{"rhasspy/piper-voices", "", "en/en_US/john/medium"}));
}

TEST(Names, TakeWhispersSizesAndEveryFormOfAddress) {
  EXPECT_EQ(hub_model("turbo"), (HubModel{"openai/whisper-large-v3-turbo"}));
  EXPECT_EQ(hub_model("tiny.en"), (HubModel{"openai/whisper-tiny.en"}));
  for (const char* name : {"large-v3", "Large"}) EXPECT_EQ(hub_model(name), (HubModel{"openai/whisper-large-v3"}));
  EXPECT_EQ(hub_model("whisper-large"), (HubModel{"openai/whisper-large"}));
  for (const char* name :
       {"hf.co/a/b", "https://hf.co/a/b?library=x", "huggingface.co/a/b#usage", "http://www.hf.co/a/b/"}) {
    EXPECT_EQ(hub_model(name), (HubModel{"a/b"})) << name;
  }
  EXPECT_EQ(hub_model("hf.co/a/b/tree/refs%2Fpr%2F1/c%20d/e"), (HubModel{"a/b", "refs/pr/1", "c d/e"}));
  for (const char* name :
       {"hf.co/a", "hf.co/turbo", "hf.co/a/b/tree/%2E%2E", "hf.co/a/b/tree/main/..%2Fc", "x.co/a/b"}) {
    EXPECT_EQ(hub_model(name), std::nullopt) << name;
  }
}

TEST(Names, EverySingleSlipInAShortNameHasASuggestion) {
  for (const ShortName& entry : short_names()) {
    const std::string name(entry.name);
    const std::vector<std::string> names = {"unrelated", name};
    for (size_t i = 0; i + 1 < name.size(); ++i) {
      std::string swapped = name;
      std::swap(swapped[i], swapped[i + 1]);
      for (const std::string& typed : {swapped, std::string(name).erase(i, 1), std::string(name).insert(i, "#"),
                                       std::string(name).replace(i, 1, "#")}) {
        EXPECT_EQ(nearest_name(typed, names), name) << typed;
      }
    }
  }
  EXPECT_THAT(naming_advice("llama"), HasSubstr("such as whisper-base"));
  EXPECT_THAT(naming_advice("gigaam"), HasSubstr("gigaam-v3-ctc, gigaam-v3-rnnt"));
  EXPECT_EQ(similar_id("openai/whisper-base"), "");
}

TEST(Names, NeverLeadOutOfTheCache) {
  for (const char* name : {"", "whisper", "./b", "../b", "/a", "a/b/c", "a/..", "a--b/c", "a/b:../c", "a/b c"}) {
    EXPECT_EQ(hub_model(name), std::nullopt) << name;
  }
  EXPECT_THAT(error_of([] { hub_model("a/b", "../../x"); }), HasSubstr("cannot be a branch"));
}

TEST(Listing, TakesOneCopyOfTheWeights) {
  const auto best = [](std::string_view paths) {
    const std::vector<Listing> choices = weights_choices(listing_of(paths), "");
    return choices.empty() ? "" : paths_of(choices[0]);
  };
  EXPECT_EQ(best("flax_model.msgpack model.fp32-00001-of-00002.safetensors model.safetensors pytorch_model.bin"),
            "model.safetensors");
  EXPECT_EQ(best("model-00001-of-00002.safetensors model-00002-of-00002.safetensors model.safetensors.index.json a.pt"),
            "model-00001-of-00002.safetensors model-00002-of-00002.safetensors model.safetensors.index.json");
  EXPECT_EQ(best("adapter.deu.safetensors optimizer.pt pytorch_model.bin training_args.bin"), "pytorch_model.bin");
  EXPECT_EQ(best("Parakeet.nemo model.safetensors"), "Parakeet.nemo");
  EXPECT_EQ(best("Parakeet.nemo model.onnx run/model.safetensors"), "Parakeet.nemo");
  EXPECT_EQ(best("a.onnx a.onnx.data model.pt voxport.json"), "a.onnx a.onnx.data");
  EXPECT_EQ(best("onnx/a.onnx onnx/a.onnx_data onnx/b.onnx voxport.json"), "onnx/a.onnx onnx/a.onnx_data onnx/b.onnx");
  EXPECT_EQ(best("model.int8.onnx test_wavs/0.wav tokens.txt"), "model.int8.onnx");
  EXPECT_EQ(best("README.md optimizer.pt training_args.bin"), "");
}

TEST(Listing, TakesOnlyFilesOfOneKindForCopies) {
  const auto choices = [](std::string_view paths) { return weights_choices(listing_of(paths), "").size(); };
  EXPECT_EQ(choices("Parakeet.nemo model.safetensors"), 1);
  EXPECT_EQ(choices("model.pt model.onnx speakers.pt"), 1);
  EXPECT_EQ(choices("model.pt pytorch_model.bin"), 2);
}

TEST(Listing, TakesTheSmallFilesOfOneFolder) {
  Listing listing = listing_of("LICENSE README.md am.mvn demo.py example/config.json logo.png bpe.model config.yaml");
  listing.push_back({.path = "corpus.txt", .size = 5'000'000'000});
  EXPECT_EQ(paths_of(small_files(listing, "")), "LICENSE README.md am.mvn bpe.model config.yaml");
  EXPECT_EQ(paths_of(small_files(listing, "example")), "example/config.json");
}

TEST(Listing, RefusesAnswersOfAnotherShape) {
  for (const std::string& answer : {std::string("<html>"), std::string("[1]"), std::string(100'000, '[')}) {
    EXPECT_THAT(error_of([&] { parse_tree_page(answer); }), HasSubstr("HF_ENDPOINT"));
    EXPECT_EQ(parse_cached_listing(answer), std::nullopt);
  }
  EXPECT_THAT(error_of([] { parse_revision_info(R"({"sha": "../.."})"); }), HasSubstr("no valid commit"));
}

}  // namespace
}  // namespace voxport
