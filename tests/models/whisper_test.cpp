#include "bundle/bundle.h"
#include "bundle/write.h"
#include "models/parity.h"
#include "models/whisper/hypothesis.h"
#include "models/whisper/network.h"
#include "models/whisper/runner.h"

namespace voxport {
namespace {

using whisper::Hypothesis;
using whisper::Runner;
using whisper::SpecialTokens;

Tensor window_of_sample() {
  Tensor audio = Tensor::zeros(DType::f32, {1, 30 * kRecognizerSampleRate});
  std::ranges::copy(sample_audio().bytes(), audio.data());
  return audio;
}

class Whisper : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Variants, Whisper, testing::Values("whisper", "whisper-en"));

TEST_P(Whisper, FeaturesAndEncoderMatchTransformers) {
  const Oracle oracle(GetParam());
  const whisper::Settings settings(oracle.checkpoint());
  const Tensor audio = window_of_sample();
  Graph graph("encoder");
  const Value mel = whisper::log_mel(graph.input("audio", DType::f32, shape_of(audio.sizes())), settings.mels);
  graph.output("mel", slice(mel, 2, 0, oracle["audio_features"].size(2)));
  const Value encoded = whisper::encoder(mel, Weights(oracle.checkpoint()), settings);
  graph.output("encoded",
               slice(encoded, 1, 0, oracle["encoder_output"].size(1), oracle.ids("encoder_output_stride")[0]));
  const std::vector<Tensor> outputs = oracle.compile(graph)->run({audio});
  oracle.expect_features(outputs[0], oracle["audio_features"]);
  oracle.expect_close(outputs[1], oracle["encoder_output"], "encoder");
}

// Step by step through each layout's cache, against one pass of transformers over all the tokens.
TEST_P(Whisper, DecoderMatchesTransformersInEveryLayout) {
  const Oracle oracle(GetParam());
  for (const std::string_view name : {std::string_view("sherpa-onnx"), kTunedLayout}) {
    const TemporaryFolder folder;
    Monitor silent;
    const Manifest manifest =
        write_bundle(SourceModel({.path = oracle.path()}, oracle.checkpoint()), oracle.layout(name), name,
                     format_named(test_engine().format()), {{.tuned = name == kTunedLayout}}, folder.path(), silent);
    const Runner runner(Bundle(folder.path(), manifest, std::nullopt, test_engine()));
    Stream stream = runner.listen({sample_audio().values<float>()}, silent);

    const std::vector<int64_t> tokens = oracle.ids("tokens");
    const Tensor expected = oracle["logits"].row(0).rows(2, std::ssize(tokens) - 2);
    const Tensor logits = Tensor::zeros(DType::f32, expected.sizes());
    for (int64_t last = 2; last < std::ssize(tokens); ++last) {
      const std::vector<int64_t> fed(tokens.begin() + (last == 2 ? 0 : last), tokens.begin() + last + 1);
      std::ranges::copy(Runner::next_logits(stream, {fed})[0].bytes(), logits.row(last - 2).data());
    }
    oracle.expect_close(logits, expected, fmt("logits ({})", name));

    stream.reset();
    const SpecialTokens special = SpecialTokens::from_metadata(runner.metadata());
    std::vector<int64_t> greedy = oracle.ids("audio_tokens");
    Hypothesis hypothesis(special, /*temperature=*/0);
    for (size_t step = 0; step < greedy.size(); ++step) {
      const std::vector<int64_t> fed = step == 0 ? oracle.ids("audio_prompt") : std::vector{hypothesis.tokens().back()};
      hypothesis.advance(Runner::next_logits(stream, {fed})[0].values<float>());
    }
    std::erase(greedy, special.end);
    EXPECT_EQ(hypothesis.tokens(), greedy) << name;
  }
}

TEST(WhisperLoop, DetectsTheLanguageThatTransformersDoes) {
  const Oracle oracle("whisper");
  const SpecialTokens special = SpecialTokens::from_checkpoint(oracle.checkpoint());
  const auto language =
      std::ranges::find(special.languages, oracle.ids("audio_language")[0], &std::pair<std::string, int64_t>::second);
  const std::unique_ptr<Recognizer> recognizer = oracle.tuned(Precision::fp32);
  EXPECT_EQ(recognize(*recognizer, sample_audio().values<float>()).language, language->first);
  EXPECT_THAT(error_of([&] { recognizer->check({.itn = true}); }), HasSubstr("--itn"));
}

TEST(WhisperTokens, ComeFromTheTokenizerWhenThereIsNoGenerationConfig) {
  const TemporaryFolder folder;
  const fs::path copy = edited_checkpoint(folder, "whisper", "generation_config.json", "\"lang_to_id\"", "\"other\"");
  Monitor silent;
  const auto languages = [&](const fs::path& path) {
    return SpecialTokens::from_checkpoint(Checkpoint::open(path, {}, silent)).languages;
  };
  EXPECT_EQ(languages(copy).size(), 8);
  EXPECT_EQ(languages(copy), languages(source_path("tests/fixtures/whisper/checkpoint")));
}

// Text is 0 to 9, the end is 10, and timestamp n is 20 + n.
Hypothesis::Reading reading_of(const std::vector<int64_t>& tokens, int64_t window_steps) {
  static const SpecialTokens special{.count = 120, .end = 10, .start = 11, .no_timestamps = 19};
  Hypothesis hypothesis(special, /*temperature=*/0);
  for (const int64_t token : tokens) {
    std::vector<float> logits(special.count);
    logits[token] = 50;
    hypothesis.advance(logits);
  }
  return hypothesis.read(window_steps);
}

TEST(WhisperReading, LosesNoTextAndAlwaysMovesOn) {
  const Hypothesis::Reading closed = reading_of({20, 1, 2, 50, 55, 3, 90, 10}, 99);
  ASSERT_EQ(closed.spans.size(), 2);
  EXPECT_EQ(std::pair(closed.spans[1].start, closed.spans[1].end), std::pair(int64_t{35}, int64_t{70}));
  EXPECT_FALSE(closed.resume_at);

  EXPECT_EQ(reading_of({20, 1, 50, 55, 10}, 99).resume_at, 30);
  // Out of tokens in the middle of a span, which the next window then starts with.
  EXPECT_EQ(reading_of({20, 1, 50, 50, 2, 3}, 99).resume_at, 30);

  // As from a fine-tune that has forgotten timestamps.
  const Hypothesis::Reading open = reading_of({20, 1, 2, 10}, 99);
  ASSERT_EQ(open.spans.size(), 1);
  EXPECT_THAT(open.spans[0].text, ElementsAre(1, 2));
  EXPECT_EQ(open.spans[0].end, 99);
  EXPECT_FALSE(open.resume_at);
}

}  // namespace
}  // namespace voxport
