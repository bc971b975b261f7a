#include "models/options.h"
#include "models/parity.h"
#include "models/sensevoice/network.h"

namespace voxport {
namespace {

using testing::AllOf;

TEST(SenseVoice, FeaturesMatchFunAsr) {
  const Oracle oracle("sensevoice");
  Graph graph("front_end");
  const Value audio = graph.input("audio", DType::f32, {Dim::named("N"), Dim::named("S")});
  const Value lengths = graph.input("lengths", DType::i64, {audio.dim(0)});
  graph.output("x", sensevoice::features(audio, lengths, sensevoice::Settings(oracle.checkpoint()).front_end).values);
  const std::unique_ptr<Session> session = oracle.compile(graph);
  const Tensor expected = oracle["audio_features"];
  oracle.expect_features(session->run({sample_audio(), sample_length()})[0], expected);

  // Beside a longer row, and with noise for padding.
  const Tensor batch = random_tensor({2, 80001}, 1, 0.1F);
  std::ranges::copy(sample_audio().bytes(), batch.row(1).data());
  const Tensor x = session->run({batch, Tensor::of(std::vector{batch.size(1), sample_audio().size(1)})})[0];
  oracle.expect_features(x.row(1).rows(0, expected.size(1)), expected.row(0));
}

TEST(SenseVoice, LogitsMatchFunAsrInABatchOfUnequalLengths) {
  const Oracle oracle("sensevoice");
  const Tensor logits = oracle.compile(oracle.layout("sherpa-onnx").graphs[0])
                            ->run({oracle["x"], oracle["x_length"], oracle["language"], oracle["text_norm"]})[0];
  for (const int64_t row : {0, 1}) {
    const int64_t frames = oracle.ids("x_length")[row] + 4;
    oracle.expect_close(logits.row(row).rows(0, frames), oracle["logits"].row(row).rows(0, frames), "logits");
  }
}

TEST(SenseVoice, TunedBuildGivesFunAsrsTextAndTags) {
  const Oracle oracle("sensevoice");
  const std::unique_ptr<Recognizer> recognizer = oracle.tuned(Precision::fp32);
  const Recognition result = recognize(*recognizer, sample_audio().values<float>());
  const std::string tagged = oracle.text("audio_text");
  const size_t last_tag = tagged.find("<|woitn|>");
  EXPECT_EQ(fmt("<|{}|><|{}|><|{}|>", result.language, result.emotion, result.event), tagged.substr(0, last_tag));
  EXPECT_EQ(text_of(result), trim(tagged.substr(last_tag + 9)));

  EXPECT_NO_THROW(recognize(*recognizer, sample_audio().values<float>().first(1)));
  expect_independent_clips(*oracle.tuned(Precision::int8), "the");
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.language = "de"}); }),
              HasSubstr("zh, en, yue, ja, ko"));
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.translate = true}); }),
              HasSubstr("cannot use `translate`"));
}

// At the released size, a clip's int8 text in OpenVINO changes with its padding.
TEST(SenseVoice, TakesBatchesOnlyWherePaddingIsHarmless) {
  const Oracle oracle("sensevoice");
  EXPECT_GT(oracle.tuned(Precision::fp32)->limits().batch_clips, 1);
  EXPECT_EQ(oracle.tuned(Precision::int8)->limits().batch_clips > 1, test_engine().format() == "onnx");
}

TEST(SenseVoice, RefusesAConfigThatDisagreesWithItsFiles) {
  const TemporaryFolder folder;
  const auto error = [&](std::string_view from, std::string_view to, const char* file = "config.yaml") {
    return conversion_error(edited_checkpoint(folder, "sensevoice", file, from, to));
  };
  EXPECT_THAT(error("linear_units: 56", "linear_units: 90"), AllOf(HasSubstr("w_1.weight"), HasSubstr("[90, 32]")));
  EXPECT_THAT(error("num_blocks: 3", "num_blocks: 16000000"), HasSubstr("lacks the tensor encoder.encoders.2."));
  EXPECT_THAT(error("tp_blocks: 2", "tp_blocks: 1"), HasSubstr("no place for (encoder.tp_encoders.1."));
  EXPECT_THAT(error("attention_heads: 2", "attention_heads: 5"), HasSubstr("5 heads"));
  EXPECT_THAT(error("window: hamming", "window: povey"), HasSubstr("frontend_conf.window"));
  EXPECT_THAT(error("lfr_m: 7", "lfr_m: 5"), HasSubstr("am.mvn"));
  EXPECT_THAT(error("<Rescale>", "<Other>", "am.mvn"), HasSubstr("<Rescale>"));
  EXPECT_THAT(error("model: SenseVoiceSmall", "model: Paraformer"), HasSubstr("'Paraformer'"));
}

}  // namespace
}  // namespace voxport
