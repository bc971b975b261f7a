// Whisper's int8 layout, whose keys are packed and whose padding may be stored, against the makers' computation.
#include "bundle/bundle.h"
#include "models/parity.h"
#include "models/whisper/recognizer.h"
#include "models/whisper/stored_padding.h"

namespace voxport {
namespace {

// Of the largest logit.
constexpr double kInt8Noise = 0.05;

// A fixture's tuned graphs for ONNX Runtime, with no store.
struct WhisperGraphs {
  WhisperGraphs(const fs::path& checkpoint, Precision precision)
      : manifest(write_for_test_engine(SourceModel({.path = checkpoint}, open_quietly(checkpoint)), kTunedLayout,
                                       precision, folder.path())) {}

  Bundle bundle() const { return {folder.path(), manifest, std::nullopt, test_engine()}; }

  TemporaryFolder folder;
  Manifest manifest;
};

class WhisperPadding : public testing::Test {
 public:
  void SetUp() override {
    if (test_engine().format() != "onnx" || test_engine().stock_operators_only())
      GTEST_SKIP() << "this engine runs no packed attention";
  }

  static std::span<const float> sample() { return sample_audio().values<float>(); }
  static Stream encoded(const whisper::Runner& runner, const whisper::WindowInput& window) {
    return runner.encode({&window, 1}, Monitor()).stream;
  }
  Tensor logits(const whisper::Runner& runner, Stream stream) const {
    return runner.step(stream, {oracle.ids("tokens")})[0].logits;
  }

  // Random position vectors leave no two keys alike. Without any, merging the padding's keys loses nothing.
  fs::path without_positions() const {
    const fs::path copy = scratch.path() / "checkpoint";
    fs::copy(oracle.path(), copy);
    const std::string name = "model.encoder.embed_positions.weight";
    add_zero_tensors(copy / "model.safetensors", {{name, oracle.checkpoint().tensors().at(name).sizes}});
    return copy;
  }

  // Without positions all silent frames are equal, and so are their rounding errors, which then add up: a sample that
  // is 0.01% louder moves whisper-base's int8 logits by 12%. That cancels in a sum over samples of nearly the same
  // loudness, while a fault of the store would stay.
  double error_of_own_store(const WhisperGraphs& graphs) const {
    constexpr int kSamples = 16;
    whisper::Runner runner(graphs.bundle());
    std::vector<float> sound(sample().begin(), sample().end());
    // The store is joined on in whole seconds. After 4.5 s and the margin, no position counts twice.
    sound.resize(9 * kRecognizerSampleRate / 2);
    std::array<std::vector<float>, 2> sums;
    for (int i = 0; i < kSamples; ++i) {
      for (float& each : sound) each *= 1.001F;
      runner.use_padding(runner.record_padding(sound));
      for (const bool is_whole : {false, true}) {
        const Tensor found = logits(runner, encoded(runner, {sound, is_whole}));
        std::vector<float>& sum = sums.at(is_whole ? 1 : 0);
        sum.resize(found.count());
        std::ranges::transform(sum, found.values<float>(), sum.begin(), std::plus());
      }
    }
    return relative_difference(Tensor::of(sums[0]), Tensor::of(sums[1]));
  }

  Oracle oracle{"whisper"};
  TemporaryFolder scratch;
};

TEST_F(WhisperPadding, AWholeWindowIsCloseToTransformers) {
  const whisper::Runner runner(WhisperGraphs(oracle.path(), Precision::int8).bundle());
  EXPECT_FALSE(runner.uses_store({sample()}));
  const Tensor expected = oracle["logits"].row(0);
  oracle.expect_close(logits(runner, encoded(runner, {sample()})), expected.row(expected.size(0) - 1), "int8 logits",
                      kInt8Noise);
}

TEST_F(WhisperPadding, TheStoreOfAWindowIsThatWindowsPadding) {
  const WhisperGraphs graphs(without_positions(), Precision::int8);
  whisper::Runner runner(graphs.bundle());
  const Tensor whole = logits(runner, encoded(runner, {sample()}));
  const Tensor store = runner.record_padding(sample());
  runner.use_padding(store);
  ASSERT_TRUE(runner.uses_store({sample()}));
  const double own = error_of_own_store(graphs);
  const double own_divergence = whisper::padding_divergence(runner, sample(), Monitor());
  EXPECT_LT(own, kInt8Noise);

  std::ranges::fill(store.values<uint8_t>(), 0);
  EXPECT_GT(relative_difference(logits(runner, encoded(runner, {sample()})), whole), 10 * own);
  EXPECT_GT(whisper::padding_divergence(runner, sample(), Monitor()), 10 * own_divergence);
  EXPECT_EQ(logits(runner, encoded(runner, {sample(), /*computes_padding=*/true})).bytes(), whole.bytes());
  EXPECT_THAT(error_of([&] { runner.use_padding(store.rows(1, store.count() - 1)); }), HasSubstr("of stored padding"));
}

TEST_F(WhisperPadding, ExcerptsAndNoAudioAreThoseOfFloats) {
  for (const bool stored : {false, true}) {
    const fs::path checkpoint = stored ? without_positions() : oracle.path();
    const whisper::Runner exact(WhisperGraphs(checkpoint, Precision::fp32).bundle());
    whisper::Runner packed(WhisperGraphs(checkpoint, Precision::int8).bundle());
    if (stored) packed.use_padding(packed.record_padding(sample()));
    const auto of_excerpt = [&](const whisper::Runner& runner) {
      Stream stream = encoded(runner, {sample()});
      return logits(runner, runner.excerpt(stream, 0, {50, 30}, 150));
    };
    EXPECT_LT(relative_difference(of_excerpt(packed), of_excerpt(exact)), kInt8Noise) << stored;
    EXPECT_LT(
        relative_difference(logits(packed, packed.start_without_audio()), logits(exact, exact.start_without_audio())),
        kInt8Noise);
  }
}

TEST_F(WhisperPadding, RowsOfAnyLengthOweNothingToTheirBatch) {
  whisper::Runner runner(WhisperGraphs(oracle.path(), Precision::int8).bundle());
  runner.use_padding(runner.record_padding(sample().first(16000)));
  const std::vector<float> longest(runner.window_samples() + 1, 0.1F);
  const std::vector<whisper::WindowInput> windows = {
      {sample()}, {sample().first(1)}, {longest}, {sample().last(40001)}};
  Stream stream = runner.encode(windows, Monitor()).stream;
  const auto rows = runner.step(stream, {windows.size(), oracle.ids("tokens")});
  for (size_t row = 0; row < windows.size(); ++row)
    EXPECT_EQ(rows[row].logits.bytes(), logits(runner, encoded(runner, windows[row])).bytes()) << row;
}

// At this temperature, the text of random weights is too unlikely to pass.
TEST_F(WhisperPadding, AWindowThatFailsIsRunAgainWhole) {
  WhisperGraphs graphs(oracle.path(), Precision::int8);
  const auto result = [&] {
    const Recognition found =
        recognize(*whisper::load_recognizer(graphs.bundle()), sample(), {.language = "en", .temperature = 2});
    return std::pair(text_of(found), found.phrases.at(0).decoding.value_or(Decoding()).mean_log_probability);
  };
  const auto whole = result();
  const Tensor store = whisper::Runner(graphs.bundle()).record_padding(sample().last(8000));
  graphs.folder.write(graphs.manifest.files.emplace_back(whisper::kPaddingFile), store.bytes());
  EXPECT_EQ(result(), whole);
}

TEST_F(WhisperPadding, AStoreThatSaysEnglishServesOnlyShortClipsThatAreSaidToBeEnglish) {
  const Oracle taught("whisper-taught");
  WhisperGraphs graphs(taught.path(), Precision::int8);
  const auto score = [&](const std::string& language) {
    const Recognition found = recognize(*whisper::load_recognizer(graphs.bundle()), sample(), {.language = language});
    return found.phrases.at(0).decoding.value_or(Decoding()).mean_log_probability;
  };
  const double detected = score("");
  const double given = score("en");
  const double german = score("de");
  const Tensor store = whisper::Runner(graphs.bundle()).record_padding(sample().last(8000));
  graphs.folder.write(graphs.manifest.files.emplace_back(whisper::kPaddingFile), store.bytes());
  graphs.folder.write(graphs.manifest.files.emplace_back(whisper::kPaddingFactsFile), R"({"sensitive": true})");
  EXPECT_EQ(score(""), detected);
  EXPECT_EQ(score("de"), german);
  EXPECT_NE(score("en"), given);
  const std::vector<float> eight_seconds(size_t{8} * kRecognizerSampleRate);
  EXPECT_FALSE(whisper::Runner(graphs.bundle()).uses_store({eight_seconds}));
}

}  // namespace
}  // namespace voxport
