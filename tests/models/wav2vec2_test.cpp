#include "models/options.h"
#include "models/parity.h"
#include "models/wav2vec2/network.h"

namespace voxport {
namespace {

std::unique_ptr<Session> network_of(const Oracle& oracle) {
  Graph graph("network");
  const Value audio = graph.input("audio", DType::f32, {Dim::named("N"), Dim::named("S")});
  const Value lengths = graph.input("lengths", DType::i64, {audio.dim(0)});
  const Frames logits =
      wav2vec2::logits(audio, lengths, Weights(oracle.checkpoint()), wav2vec2::Settings(oracle.checkpoint()));
  graph.output("logits", logits.values);
  graph.output("logit_lengths", logits.lengths);
  return oracle.compile(graph);
}

class Wav2Vec2 : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Norms, Wav2Vec2, testing::Values("wav2vec2-group", "wav2vec2-layer"));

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
  EXPECT_EQ(text_of(recognize(*recognizer, sample_audio().values<float>())), oracle.text("audio_text"));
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

  // MMS has a vocabulary for each language.
  const fs::path mms = edited("\"adapter_attn_dim\": null", "\"adapter_attn_dim\": 16");
  folder.write(mms / "vocab.json", R"({"eng": {"|": 0, "e": 1}})");
  EXPECT_THAT(conversion_error(mms), HasSubstr("adapter_attn_dim"));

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
