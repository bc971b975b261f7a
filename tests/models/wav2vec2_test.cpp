#include "models/options.h"
#include "models/parity.h"
#include "models/wav2vec2/network.h"

namespace voxport {
namespace {

// transformers writes a space for each delimiter.
std::string single_spaced(std::string_view text) {
  std::vector<std::string_view> words = split(text, ' ');
  std::erase(words, "");
  return join(words, " ");
}

std::unique_ptr<Session> network_of(const Oracle& oracle, const Checkpoint& checkpoint) {
  Graph graph("network");
  const Value audio = graph.input("audio", DType::f32, {Dim::named("N"), Dim::named("S")});
  const Value lengths = graph.input("lengths", DType::i64, {audio.dim(0)});
  const Frames logits = wav2vec2::logits(audio, lengths, Weights(checkpoint), wav2vec2::Settings(checkpoint));
  graph.output("logits", logits.values);
  graph.output("logit_lengths", logits.lengths);
  return oracle.compile(graph);
}

std::unique_ptr<Session> network_of(const Oracle& oracle) { return network_of(oracle, oracle.checkpoint()); }

class Wav2Vec2 : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Norms, Wav2Vec2, testing::Values("wav2vec2-group", "wav2vec2-layer", "hubert", "mms"));

TEST_P(Wav2Vec2, LogitsMatchTransformersAloneAndInABatch) {
  const Oracle oracle(GetParam());
  const std::unique_ptr<Session> network = network_of(oracle);
  const Tensor expected = oracle["audio_logits"];
  oracle.expect_close(network->run({sample_audio(), sample_length()})[0], expected, "logits");

  const Tensor batch = random_tensor({2, 70001}, 1, 0.1F);
  std::ranges::copy(sample_audio().bytes(), batch.row(1).data());
  const std::vector<Tensor> outputs =
      network->run({batch, Tensor::of(std::vector{batch.size(1), sample_audio().size(1)})});
  EXPECT_EQ(outputs[1].values<int64_t>()[1], expected.size(1));
  oracle.expect_close(outputs[0].row(1).rows(0, expected.size(1)), expected.row(0), "logits of a padded row");
}

TEST_P(Wav2Vec2, TunedBuildGivesTransformersText) {
  const Oracle oracle(GetParam());
  const std::unique_ptr<Recognizer> recognizer = oracle.tuned(Precision::fp32);
  EXPECT_EQ(text_of(recognize(*recognizer, sample_audio().values<float>())), single_spaced(oracle.text("audio_text")));
  EXPECT_NO_THROW(recognize(*recognizer, sample_audio().values<float>().first(1)));
  expect_independent_clips(*oracle.tuned(Precision::int8), "Hello");
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.hotwords = {"R2D2"}}); }),
              HasSubstr("no token for '2'"));
  const RecognitionOptions many{.hotwords = std::vector<std::string>(10001, "A")};
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), many); }), HasSubstr("limit is 10000"));
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.beam_size = 0}); }),
              HasSubstr("from 1 to 32"));
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.temperature = 0.5}); }),
              HasSubstr("cannot use `temperature`"));
}

TEST(Wav2Vec2Batch, MatchesTransformersWithAnAttentionMask) {
  const Oracle oracle("wav2vec2-layer");
  const Tensor logits = network_of(oracle)->run({oracle["batch_audio"], oracle["batch_lengths"]})[0];
  for (const int64_t row : {0, 1}) {
    const int64_t frames = oracle.ids("batch_logit_lengths")[row];
    oracle.expect_close(logits.row(row).rows(0, frames), oracle["batch_logits"].row(row).rows(0, frames), "batch");
  }
}

TEST(Mms, EachLanguagesAdapterMatchesTransformers) {
  const Oracle oracle("mms");
  Monitor silent;
  for (const auto& [language, file] : {std::pair("fra", "adapter.fra.safetensors"), {"abk", "adapter.abk.bin"}}) {
    const Checkpoint checkpoint = Checkpoint::open(oracle.path() / file, {}, silent);
    oracle.expect_close(network_of(oracle, checkpoint)->run({sample_audio(), sample_length()})[0],
                        oracle[fmt("{}_logits", language)], language);
  }
}

TEST(Mms, AnAdapterMustFitItsModel) {
  const TemporaryFolder folder;
  const fs::path copy = edited_checkpoint(folder, "mms", "vocab.json", "abk", "kab");
  const auto error = [&](const char* file) {
    Monitor silent;
    return error_of([&] { wav2vec2::Settings(Checkpoint::open(copy / file, {}, silent)); });
  };
  EXPECT_THAT(error("adapter.abk.bin"), HasSubstr("no vocabulary for the language 'abk'"));
  add_zero_tensors(copy / "adapter.fra.safetensors", {{"wav2vec2.encoder.layer_norm.bias", {36}}});
  EXPECT_THAT(error("adapter.fra.safetensors"), HasSubstr("no place for its tensor wav2vec2.encoder.layer_norm.bias"));
  add_zero_tensors(copy / "model.safetensors", {{"wav2vec2.encoder.layers.2.adapter_layer.norm.bias", {36}}});
  EXPECT_THAT(error("adapter.eng.safetensors"), HasSubstr("lacks the tensor wav2vec2.encoder.layers.2."));
}

TEST(Wav2Vec2Config, RefusesWhatIsNotImplementedOrDoesNotFit) {
  const TemporaryFolder folder;
  const auto edited = [&](std::string_view from, std::string_view to) {
    return edited_checkpoint(folder, "wav2vec2-layer", "config.json", from, to);
  };
  EXPECT_THAT(conversion_error(edited("\"add_adapter\": false", "\"add_adapter\": true")), HasSubstr("add_adapter"));
  EXPECT_THAT(conversion_error(edited("    2,", "    1,")), HasSubstr("conv_stride gives a frame every 10 samples"));
  EXPECT_THAT(conversion_error(edited("    2,", "    9999999,")), HasSubstr("conv_stride"));

  // Before anything is made for that many tokens.
  Monitor silent;
  const fs::path vast = edited("\"vocab_size\": 32", "\"vocab_size\": 16000000");
  EXPECT_THAT(error_of([&] { wav2vec2::Settings(Checkpoint::open(vast, {}, silent)); }), HasSubstr("lm_head.weight"));

  const fs::path mms = edited("\"adapter_attn_dim\": null", "\"adapter_attn_dim\": 16");
  EXPECT_THAT(conversion_error(mms), HasSubstr("lacks the tensor wav2vec2.encoder.layers.0.adapter_layer"));
  folder.write(mms / "vocab.json", R"({"eng": {"|": 0, "e": 1}, "fra": {"|": 0}})");
  EXPECT_THAT(conversion_error(mms), HasSubstr("give `language`"));
  EXPECT_THAT(
      conversion_error(edited_checkpoint(folder, "hubert", "config.json", "batch_norm\": false", "batch_norm\": true")),
      HasSubstr("conv_pos_batch_norm"));

  const fs::path quantized = edited("gelu", "gelu");
  add_zero_tensors(quantized / "model.safetensors", {{"lm_head.bias", {32}, /*is_fp8=*/true}});
  EXPECT_THAT(conversion_error(quantized), HasSubstr("lm_head.bias in model.safetensors holds F8_E4M3"));
}

TEST(Wav2Vec2Config, DoLowerCaseAppliesToEveryAlphabet) {
  const TemporaryFolder folder;
  const fs::path copy = edited_checkpoint(folder, "wav2vec2-layer", "tokenizer_config.json", "false", "true");
  folder.write(copy / "vocab.json", R"({"|": 0, "E": 1, "É": 2, "Ж": 3})");
  Monitor silent;
  const wav2vec2::Settings settings(Checkpoint::open(copy, {}, silent));
  EXPECT_EQ(settings.vocabulary.decode(std::array<int64_t, 4>{1, 2, 0, 3}), "eé ж");
}

}  // namespace
}  // namespace voxport
