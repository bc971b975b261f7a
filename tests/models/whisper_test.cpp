#include "base/files/output.h"
#include "base/files/text_file.h"
#include "bundle/bundle.h"
#include "bundle/write.h"
#include "decode/scores.h"
#include "models/options.h"
#include "models/parity.h"
#include "models/whisper/graphs/network.h"
#include "models/whisper/recognizer.h"
#include "models/whisper/search.h"
#include "models/whisper/tables/released_heads.h"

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
    const SourceModel model({.path = oracle.path()}, oracle.checkpoint());
    const Manifest manifest = write_for_test_engine(model, name, Precision::fp32, folder.path());
    const Runner runner(Bundle(folder.path(), manifest, std::nullopt, test_engine()));
    const whisper::WindowInput window{.sound = sample_audio().values<float>(), .is_aligned = true};
    auto [stream, keys] = runner.encode({&window, 1}, Monitor());
    EXPECT_EQ(static_cast<bool>(keys.at(0)), name == kTunedLayout);

    const std::vector<int64_t> tokens = oracle.ids("tokens");
    const Tensor expected = oracle["logits"].row(0).rows(2, std::ssize(tokens) - 2);
    const Tensor logits = Tensor::zeros(DType::f32, expected.sizes());
    for (int64_t last = 2; last < std::ssize(tokens); ++last) {
      const std::vector<int64_t> fed(tokens.begin() + (last == 2 ? 0 : last), tokens.begin() + last + 1);
      std::ranges::copy(runner.step(stream, {fed})[0].logits.bytes(), logits.row(last - 2).data());
    }
    oracle.expect_close(logits, expected, fmt("logits ({})", name));

    stream.reset();
    const SpecialTokens special = SpecialTokens::from_metadata(runner.metadata());
    std::vector<int64_t> greedy = oracle.ids("audio_tokens");
    Hypothesis hypothesis(special, /*temperature=*/0);
    for (size_t step = 0; step < greedy.size(); ++step) {
      const std::vector<int64_t> fed = step == 0 ? oracle.ids("audio_prompt") : std::vector{hypothesis.tokens().back()};
      const whisper::DecoderOutput output = runner.step(stream, {fed})[0];
      hypothesis.sample(output.logits.values<float>(), output.queries);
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
  // A translation's language is by detection alone. This vocabulary makes any other text look like English.
  EXPECT_EQ(recognize(*recognizer, sample_audio().values<float>(), {.translate = true}).language, language->first);
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.itn = true}); }), HasSubstr("`itn`"));
}

TEST(WhisperLoop, ClipsOweNothingToTheirBatch) {
  const Oracle oracle("whisper");
  // Random weights never stop, and every window is tried at every temperature.
  Layout layout = oracle.layout(kTunedLayout);
  layout.graphs[0].metadata()["n_text_ctx"] = "24";
  const TemporaryFolder folder;
  Monitor silent;
  const Manifest manifest = write_bundle(SourceModel({.path = oracle.path()}, oracle.checkpoint()), layout,
                                         kTunedLayout, format_named(test_engine().format()),
                                         {{.tuned = !test_engine().stock_operators_only()}}, folder.path(), silent);
  const std::unique_ptr<Recognizer> recognizer =
      whisper::load_recognizer(Bundle(folder.path(), manifest, std::nullopt, test_engine()));
  expect_independent_clips(*recognizer, "the");

  const Phrase hot = recognize(*recognizer, sample_audio().values<float>(), {.temperature = 1.5}).phrases.at(0);
  EXPECT_EQ(hot.decoding->temperature, 1.5);
  EXPECT_GE(hot.decoding->tokens[0], SpecialTokens::from_checkpoint(oracle.checkpoint()).first_timestamp());
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.beam_size = 2, .temperature = 1}); }),
              HasSubstr("cannot go with"));
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.hotwords = {"a#"}}); }),
              HasSubstr("no token for '#'"));
}

TEST(WhisperConfig, AlignmentHeadsAreTheUpperLayersUnlessNamed) {
  using Heads = std::vector<std::vector<int64_t>>;
  Monitor silent;
  const auto heads = [&](const fs::path& path) {
    return whisper::Settings(Checkpoint::open(path, {}, silent)).alignment_heads;
  };
  EXPECT_EQ(heads(source_path("tests/fixtures/whisper/checkpoint")), (Heads{{}, {0, 1}, {}}));
  const TemporaryFolder folder;
  for (const char* edit : {"\"other\": [", "\"alignment_heads\": [[25, 6],"}) {
    const fs::path copy =
        edited_checkpoint(folder, "whisper", "generation_config.json", "\"alignment_heads\": [", edit);
    EXPECT_EQ(heads(copy), (Heads{{}, {0, 1}, {0, 1}}));
  }
}

// The pairs are those that openai-whisper has for these releases.
TEST(WhisperConfig, TheFilesNameTellsLargeV1FromLargeV2) {
  using Pairs = std::vector<std::array<int64_t, 2>>;
  const Pairs v1 = {{9, 19}, {11, 2}, {11, 4}, {11, 17}, {22, 7}, {22, 11}, {22, 17}, {23, 2}, {23, 15}};
  const Pairs v2 = {{10, 12}, {13, 17}, {16, 11}, {16, 12}, {16, 13}, {17, 15}, {17, 16}, {18, 4},
                    {18, 11}, {18, 19}, {19, 11}, {21, 2},  {21, 3},  {22, 3},  {22, 9},  {22, 12},
                    {23, 5},  {23, 7},  {23, 13}, {25, 5},  {26, 1},  {26, 12}, {27, 15}};
  const auto heads = [](std::string_view name) { return whisper::released_alignment_heads({1280, 32, 51865}, name); };
  EXPECT_EQ(heads("large-v1.pt"), v1);
  EXPECT_EQ(heads("ggml-large-v2-q5_0.bin"), v2);
  EXPECT_EQ(heads("Whisper_Large_V2.pt"), v2);
  Pairs both;
  std::ranges::merge(v1, v2, std::back_inserter(both));
  EXPECT_EQ(heads("large.pt"), both);
  EXPECT_EQ(whisper::released_alignment_heads({512, 6, 51864}, "large-v1.pt"),
            (Pairs{{3, 3}, {4, 7}, {5, 1}, {5, 5}, {5, 7}}));
  EXPECT_TRUE(whisper::released_alignment_heads({1280, 2, 51865}, "distil-large-v2.pt").empty());
}

TEST(WhisperConfig, AVocabularySizeIsCheckedBeforeItsTokensAreListed) {
  const TemporaryFolder folder;
  const fs::path copy =
      edited_checkpoint(folder, "whisper", "config.json", R"("vocab_size":)", R"("vocab_size": 16000000, "other":)");
  fs::remove(copy / "tokenizer_config.json");
  Monitor silent;
  const SourceModel model({.path = copy}, Checkpoint::open(copy, {}, silent));
  EXPECT_THAT(error_of([&] { model.layout({.layout = "optimum", .format = "onnx"}); }),
              HasSubstr("embed_tokens.weight"));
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

TEST(WhisperTokens, TakeAnyFirstTimestampButNoIdOutOfRange) {
  const TemporaryFolder folder;
  Monitor silent;
  const auto tokens = [&](std::string_view from, std::string_view to) {
    const fs::path copy = edited_checkpoint(folder, "whisper", "generation_config.json", from, to);
    return SpecialTokens::from_checkpoint(Checkpoint::open(copy, {}, silent));
  };
  EXPECT_EQ(tokens("index\": 50", "index\": 0").latest_first_timestamp, 0);
  EXPECT_THAT(error_of([&] { tokens("id\": 362", "id\": 9223372036854775807"); }), HasSubstr("no_timestamps_token_id"));
}

TEST(WhisperTokens, FollowTheTaskAndLanguageThatAFineTuneSaved) {
  const TemporaryFolder folder;
  Monitor silent;
  const auto saved = [&](const std::string& settings, const std::string& in_config = R"("unused": 0)") {
    const fs::path copy = edited_checkpoint(folder, "whisper", "generation_config.json", R"("forced_decoder_ids":)",
                                            settings + R"(, "other":)");
    write_file(copy / "config.json", "{" + in_config + "," + read_text(copy / "config.json").substr(1));
    const SpecialTokens tokens = SpecialTokens::from_checkpoint(Checkpoint::open(copy, {}, silent));
    const SpecialTokens stored = SpecialTokens::from_metadata(Metadata(tokens.metadata()));
    return fmt("{} {}", stored.translates ? "translate" : "transcribe", stored.default_language);
  };
  const SpecialTokens special =
      SpecialTokens::from_checkpoint(Checkpoint::open(source_path("tests/fixtures/whisper/checkpoint"), {}, silent));
  const auto forced = [&](size_t language, int64_t task) {
    return fmt(R"("forced_decoder_ids": [[1, {}], [2, {}]])", special.languages[language].second, task);
  };
  EXPECT_EQ(saved(R"("task": "translate", "language": "german")"), "translate de");
  EXPECT_EQ(saved(forced(2, special.translate())), "translate de");
  EXPECT_EQ(saved(forced(0, special.transcribe())), "transcribe en");
  EXPECT_EQ(saved(R"("forced_decoder_ids": [[1, null]])"), "transcribe ");
  EXPECT_EQ(saved(R"("task": "transcribe",)" + forced(2, special.translate())), "transcribe ");
  EXPECT_EQ(saved(R"("unused": 0)", forced(2, special.transcribe())), "transcribe de");
  EXPECT_EQ(saved(R"("unused": 0)", forced(0, special.transcribe())), "transcribe ");
  EXPECT_THAT(error_of([&] { saved(R"("task": "sing")"); }), HasSubstr("'sing'"));
}

// Text is 0 to 9, the end is 10, and timestamp n is 20 + n.
Hypothesis::Segmentation segmentation_of(const std::vector<int64_t>& tokens, int64_t window_steps) {
  static const SpecialTokens special{.count = 120, .end = 10, .start = 11, .no_timestamps = 19};
  Hypothesis hypothesis(special, /*temperature=*/0);
  for (const int64_t token : tokens) {
    std::vector<float> logits(special.count);
    logits[token] = 50;
    hypothesis.sample(logits, {});
  }
  return hypothesis.segment(window_steps);
}

TEST(WhisperSegmentation, LosesNoTextAndAlwaysMovesOn) {
  const Hypothesis::Segmentation closed = segmentation_of({20, 1, 2, 50, 55, 3, 90, 10}, 99);
  ASSERT_EQ(closed.spans.size(), 2);
  EXPECT_EQ(std::pair(closed.spans[1].start, closed.spans[1].end), std::pair(int64_t{35}, int64_t{70}));
  EXPECT_FALSE(closed.resume_at);

  EXPECT_EQ(segmentation_of({20, 1, 50, 55, 10}, 99).resume_at, 30);
  // Out of tokens in the middle of a span, which the next window then starts with.
  EXPECT_EQ(segmentation_of({20, 1, 50, 50, 2, 3}, 99).resume_at, 30);

  // As from a fine-tune that has forgotten timestamps.
  const Hypothesis::Segmentation open = segmentation_of({20, 1, 2, 10}, 99);
  ASSERT_EQ(open.spans.size(), 1);
  EXPECT_THAT(open.spans[0].text, ElementsAre(1, 2));
  EXPECT_EQ(open.spans[0].end, 99);
  EXPECT_FALSE(open.resume_at);
}

// Text is 0 and 1, the end is 2, and there are three timestamps. The end grows likelier with every token.
// With an odd seed, which has a hotword, it is ruled out until the last: a search does not go on for a bonus to come.
const SpecialTokens kFewTokens{.count = 13, .end = 2, .start = 3, .no_timestamps = 9};

Tensor logits_after(const std::vector<int64_t>& tokens, unsigned seed) {
  uint64_t key = seed;
  for (const int64_t token : tokens) key = extended_key(key, token);
  Tensor logits = random_tensor({kFewTokens.count}, static_cast<unsigned>(key));
  for (const int token : {0, 1}) logits.values<float>()[token] += tokens.size() < 7 ? 2 : -INFINITY;
  const float early_end = seed % 2 == 0 ? 0.5F * static_cast<float>(tokens.size()) : -50;
  logits.values<float>()[kFewTokens.end] += tokens.size() < 7 ? early_end : 100;
  return logits;
}

TEST(WhisperSearch, FindsTheBestOfAllTextsThatTheRulesAllow) {
  const Speller speller(2, [](int64_t token) { return token == 0 ? " a" : "b"; });
  int unlike_greedy = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Beam beam{500, Hotwords(speller, std::vector<std::string>(seed % 2, "ab")), 1000};
    std::pair<double, std::vector<int64_t>> best{-INFINITY, {}};
    std::function<void(const Hypothesis&, const Path&)> walk = [&](const Hypothesis& from, const Path& path) {
      if (from.ended()) return void(best = std::max(best, {beam.final_rank(path), from.tokens()}));
      for (const Hypothesis::Choice& choice : from.choices(logits_after(from.tokens(), seed).values<float>(), beam)) {
        Hypothesis next = from;
        next.append(choice, {});
        walk(next, {path.score + choice.score, beam.hotwords.after(path.match, choice.token)});
      }
    };
    walk({kFewTokens, 0}, {});

    const auto searched = [&](const Beam& with) {
      whisper::Search search(kFewTokens, 0, with);
      for (std::vector<std::vector<int64_t>> rows(1); !rows.empty();) {
        std::vector<whisper::DecoderOutput> steps(rows.size());
        for (size_t row = 0; row < rows.size(); ++row) steps[row].logits = logits_after(rows[row], seed);
        const auto before = std::exchange(rows, {});
        for (const auto& [from, token] : search.advance(steps)) rows.emplace_back(before.at(from)).push_back(token);
      }
      return search.best().tokens();
    };
    EXPECT_EQ(searched(beam), best.second) << seed;
    unlike_greedy += searched({}) != best.second ? 1 : 0;
  }
  EXPECT_GT(unlike_greedy, 3);
}

}  // namespace
}  // namespace voxport
