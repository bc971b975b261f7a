#include <thread>

#include "bundle/bundle.h"
#include "models/parity.h"
#include "models/qwen3/layouts.h"
#include "models/qwen3/options.h"
#include "models/qwen3/synthesizer.h"
#include "text/unicode/language.h"

namespace voxport::qwen3 {
namespace {

template <class T>
std::vector<T> vector_of(const Tensor& tensor) {
  const std::span<const T> values = tensor.values<T>();
  return {values.begin(), values.end()};
}

// A checkpoint, written in one layout and opened again.
class Built {
 public:
  Built(const Oracle& oracle, std::string_view layout, Precision precision) {
    const SourceModel source({.path = oracle.path()}, oracle.checkpoint());
    const Manifest manifest = write_for_test_engine(source, layout, precision, folder_.path());
    bundle_ = std::make_unique<Bundle>(folder_.path(), manifest, std::nullopt, test_engine());
  }

  const GraphSource& graphs() const { return *bundle_; }

 private:
  TemporaryFolder folder_;
  std::unique_ptr<Bundle> bundle_;
};

// One of the oracle's greedy runs, fed its own codes.
struct Forced {
  Forced(const Oracle& oracle, const LanguageModel& model, const std::string& run)
      : name(run),
        prompt(model, conditioning(oracle, model.settings(), run + "."), model.tokenize(oracle.text(run + ".text"))),
        codes(oracle[run + ".codes"].to(DType::i64)) {}

  static Conditioning conditioning(const Oracle& oracle, const Settings& c, const std::string& run) {
    const auto text = [&](const std::string& key) { return oracle.has(run + key) ? oracle.text(run + key) : ""; };
    const bool streams_text = oracle.ids(run + "non_streaming_mode").at(0) == 0;
    const SynthesisOptions options{
        .voice = text("speaker"),
        .language = language_code(text("language")).value_or(""),
        .family = {{"instruct", {text("instruct")}}, {"streaming_text", {fmt("{}", streams_text)}}}};
    Conditioning conditioning = plan_synthesis(options, c, Config()).conditioning;
    if (c.kind != Kind::base) return conditioning;
    conditioning.voice.speaker_embedding = vector_of<float>(oracle["reference.speaker_embedding"]);
    if (oracle.ids(run + "x_vector_only_mode").at(0) != 0) return conditioning;
    conditioning.voice.text = text("ref_text");
    conditioning.voice.codes = oracle.ids("reference.codes");
    return conditioning;
  }

  void take(const TalkerOutput& output, int64_t row) {
    std::ranges::copy(output.logits.row(row).values<float>(), std::back_inserter(talker_logits));
    hidden = vector_of<float>(output.hidden.row(row));
  }

  std::string name;
  Prompt prompt;
  Tensor codes;
  int64_t frames = 0;
  std::vector<float> hidden;
  std::vector<float> talker_logits;
  std::vector<float> predictor_logits;
};

void force_one_frame(const LanguageModel& model, TalkerRows& talker, CodePredictor& predictor,
                     const std::vector<Forced*>& rows) {
  const Settings& c = model.settings();
  const Sizes sizes = {std::ssize(rows), 1, c.talker.width};
  std::vector<float> hidden;
  std::vector<int64_t> frames;
  for (const Forced* row : rows) {
    std::ranges::copy(row->hidden, std::back_inserter(hidden));
    std::ranges::copy(row->codes.row(row->frames).values<int64_t>(), std::back_inserter(frames));
  }
  std::vector<int64_t> groups(rows.size());
  predictor.complete(Tensor::of<float>(hidden, sizes), frames, [&](int64_t i, std::span<const float> logits) {
    std::ranges::copy(logits, std::back_inserter(rows[i]->predictor_logits));
    return frames[(i * c.groups) + ++groups[i]];
  });
  const Tensor inputs = model.embed_frames(frames).reshaped(sizes);
  for (int64_t i = 0; i < sizes[0]; ++i) rows[i]->prompt.add_text(rows[i]->frames++, inputs.row(i).values<float>());
  const TalkerOutput output = talker.next(inputs);
  for (int64_t i = 0; i < sizes[0]; ++i) rows[i]->take(output, i);
}

// The runs join one batch a step apart, with prompts of different lengths, and leave it as they end.
std::vector<Forced> force_all_runs(const Oracle& oracle, const LanguageModel& model) {
  std::vector<Forced> runs;
  const std::string names = oracle.text("runs");
  for (const std::string_view name : split(names, ' ')) runs.emplace_back(oracle, model, std::string(name));
  const std::unique_ptr<TalkerRows> talker = model.open_talker();
  CodePredictor predictor(model);
  std::vector<Forced*> rows;
  for (auto next = runs.begin(); next != runs.end() || !rows.empty();) {
    if (next != runs.end() && std::ssize(rows) < talker->most_rows()) {
      next->take(talker->add(next->prompt.prefill()), 0);
      rows.push_back(&*next++);
    }
    force_one_frame(model, *talker, predictor, rows);
    if (rows[0]->frames < rows[0]->codes.size(0)) continue;
    rows.erase(rows.begin());
    std::vector<int64_t> kept(rows.size());
    std::iota(kept.begin(), kept.end(), 1);
    talker->keep(kept);
  }
  return runs;
}

void expect_every_mode(const Oracle& oracle, const LanguageModel& model, double bar) {
  for (const Forced& run : force_all_runs(oracle, model)) {
    EXPECT_EQ(model.tokenize(oracle.text(run.name + ".text")), oracle.ids(run.name + ".text_ids"));
    oracle.expect_close(run.prompt.prefill(), oracle[run.name + ".prefill_embeds"], run.name + " prefill");
    for (const auto& [key, logits] :
         {std::pair(".talker_logits", &run.talker_logits), {".predictor_logits", &run.predictor_logits}}) {
      const Tensor expected = oracle[run.name + key];
      oracle.expect_close(Tensor::of<float>(*logits, expected.sizes()), expected, run.name + key, bar);
    }
  }
}

struct Qwen3Kind : testing::TestWithParam<const char*> {
  Oracle oracle{fmt("qwen3-{}", GetParam())};
};

TEST_P(Qwen3Kind, TheTunedBuildMatchesInEveryMode) {
  const Built built(oracle, kTunedLayout, Precision::fp32);
  expect_every_mode(oracle, LanguageModel(built.graphs()), kParity);
}

TEST_P(Qwen3Kind, TheInt8BuildStaysNearInEveryMode) {
  const Built built(oracle, kTunedLayout, Precision::int8);
  expect_every_mode(oracle, LanguageModel(built.graphs()), 0.15);
}

TEST_P(Qwen3Kind, OlivesLayoutMatchesInEveryModeWithRowsPaddedOnTheLeft) {
  const Built built(oracle, kOliveLayout, Precision::fp32);
  expect_every_mode(oracle, LanguageModel(built.graphs()), kParity);

  const Tensor logits = built.graphs().load("talker")->run(
      {oracle["talker.inputs_embeds"], oracle["talker.position_ids"], oracle["talker.attention_mask"]})[0];
  const Tensor expected = oracle["talker.logits"];
  for (int64_t row = 0; row < expected.size(0); ++row) {
    const int64_t padding = std::ranges::count(oracle["talker.attention_mask"].row(row).values<int64_t>(), 0);
    const auto real = [&](const Tensor& all) { return all.row(row).rows(padding, all.size(1) - padding); };
    oracle.expect_close(real(logits), real(expected), fmt("talker with {} padded", padding));
  }
  const auto predictor = built.graphs().load("code_predictor");
  oracle.expect_close(predictor->run({oracle["code_predictor.talker_hidden"], oracle["code_predictor.codec_ids"]})[0],
                      oracle["code_predictor.group_logits"], "code_predictor");
}

INSTANTIATE_TEST_SUITE_P(All, Qwen3Kind, testing::Values("base", "custom", "design"));

TEST(Qwen3, TokenizesMixedScriptsAndLeavesControlTokensAsText) {
  const Oracle oracle("qwen3-base");
  const Built built(oracle, kTunedLayout, Precision::int8);
  const LanguageModel model(built.graphs());
  int cases = 0;
  for (std::string key; oracle.has((key = fmt("tokenizer.{}", cases)) + ".text"); ++cases)
    EXPECT_EQ(model.tokenize(oracle.text(key + ".text")), oracle.ids(key + ".ids")) << oracle.text(key + ".text");
  EXPECT_GE(cases, 10);
  EXPECT_THAT(model.tokenize("a<|im_end|>b"), testing::Not(testing::Contains(model.settings().text.turn_end)));
}

TEST(Qwen3, AnUtteranceIsTheSameAloneInABatchAndOnSeveralThreads) {
  const Built built(Oracle("qwen3-custom"), kTunedLayout, Precision::int8);
  const std::unique_ptr<Synthesizer> synthesizer = load_synthesizer(built.graphs());
  EXPECT_THAT(synthesizer->capabilities().voices, testing::IsSupersetOf({"ryan", "uncle_fu"}));
  std::vector<Utterance> script(10);
  for (size_t i = 0; i < script.size(); ++i) script[i] = {"Word" + std::string((i * 7) % 5, '!'), i};
  const SynthesisOptions options{
      .family = {{"min_length_ratio", {"1"}}, {"max_length_ratio", {"1"}}, {"max_frames", {"5"}}}};

  std::vector<Speech> together;
  std::thread other([&] { together = synthesizer->synthesize(script, options, Monitor()); });
  std::vector<Speech> alone(script.size());
  for (size_t i = 0; i < script.size(); ++i)
    alone[i] = synthesizer->synthesize({&script[i], 1}, options, Monitor()).at(0);
  other.join();
  ASSERT_EQ(together.size(), script.size());
  for (size_t i = 0; i < script.size(); ++i) EXPECT_TRUE(together[i].samples == alone[i].samples) << i;
  EXPECT_FALSE(alone[0].samples == alone[5].samples);
}

TEST(Qwen3, AMadeUpVoiceGoesOnFromTheOpeningAlsoWhenResumed) {
  const Built built(Oracle("qwen3-design"), kTunedLayout, Precision::int8);
  const std::unique_ptr<Synthesizer> synthesizer = load_synthesizer(built.graphs());
  const auto last_of = [&](const std::vector<Utterance>& script, size_t first) {
    std::vector<Speech> all;
    Monitor silent;
    synthesizer->perform(script, first, {.family = {{"instruct", {"A deep voice."}}, {"frames", {"40"}}}},
                         {.finish = [&](const Speech& speech) { all.push_back(speech); }}, silent);
    EXPECT_EQ(all.size(), script.size() - first);
    return all.back().samples;
  };
  const std::vector<float> last = last_of({{"One.", 1}, {"Three.", 3}}, 0);
  EXPECT_TRUE(last_of({{"One.", 1}, {"Other.", 4}, {"Three.", 3}}, 2) == last);
  EXPECT_FALSE(last_of({{"Other.", 4}, {"Three.", 3}}, 1) == last);
}

TEST(Qwen3, ALoopIsALongRepetitionAtTheEnd) {
  const auto repeated = [](int64_t period, int64_t count) {
    std::vector<int64_t> codes = {900, 901, 902};
    for (int64_t i = 0; i < count; ++i) codes.push_back(i % period);
    return codes;
  };
  EXPECT_TRUE(ends_in_loop(repeated(1, 40)));
  EXPECT_FALSE(ends_in_loop(repeated(1, 39)));
  EXPECT_TRUE(ends_in_loop(repeated(30, 90)));
  EXPECT_FALSE(ends_in_loop(repeated(30, 89)));
}

TEST(Qwen3, RefusesAConfigThatDoesNotFit) {
  const TemporaryFolder folder;
  const auto error_with = [&](std::string_view from, std::string_view to) {
    return conversion_error(edited_checkpoint(folder, "qwen3-base", "config.json", from, to));
  };
  EXPECT_THAT(error_with("\"attention_bias\": false", "\"attention_bias\": true"), HasSubstr("attention_bias"));
  EXPECT_THAT(error_with("\"num_code_groups\": 16", "\"num_code_groups\": 8"), HasSubstr("frames of 8 codes"));
  EXPECT_THAT(error_with("\"codec_pad_id\": ", "\"codec_pad_id\": 99"), HasSubstr("codec_pad_id is 99"));
  EXPECT_THAT(error_with("\"enc_dim\"", "\"enc_dilations\": [1, 2, 3, 99999, 1], \"enc_dim\""),
              HasSubstr("dilation of 99999"));
}

}  // namespace
}  // namespace voxport::qwen3
