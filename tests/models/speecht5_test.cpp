#include <cmath>

#include "bundle/bundle.h"
#include "models/parity.h"
#include "models/speecht5/decoding.h"
#include "models/speecht5/generator.h"
#include "models/speecht5/layouts.h"
#include "models/speecht5/synthesizer.h"
#include "text/tokenizers/piece_encoder.h"

namespace voxport {
namespace {

using speecht5::Generated;
using speecht5::GenerationOptions;
using speecht5::Generator;
using speecht5::TokenBatch;

Checkpoint open_checkpoint(const fs::path& path) {
  Monitor silent;
  return Checkpoint::open(path, std::nullopt, silent);
}

// A fixture, written for the engine under test. Each is made once.
class Written {
 public:
  static const Written& of(const char* name, std::string_view layout = kTunedLayout,
                           Precision precision = Precision::fp32) {
    test_engine();  // It must outlive these.
    static std::map<std::string, Written> all;
    return all.try_emplace(fmt("{} {} {}", name, layout, name_of(precision)), name, layout, precision).first->second;
  }

  Written(const std::string& name, std::string_view layout, Precision precision)
      : oracle(name), bundle(folder.path(), write(layout, precision), std::nullopt, test_engine()), generator(bundle) {}

  // Texts of the oracle, padded on the left or on the right.
  TokenBatch batch(const std::vector<std::string>& texts, bool pad_left = false) const {
    const Sizes sizes = {std::ssize(texts), oracle["long.input_ids"].count()};
    TokenBatch all{Tensor::zeros(DType::i64, sizes), Tensor::zeros(DType::i64, sizes)};
    for (int64_t row = 0; row < sizes[0]; ++row) {
      const std::vector<int64_t> ids = oracle.ids(texts[row] + ".input_ids");
      const int64_t start = pad_left ? sizes[1] - std::ssize(ids) : 0;
      std::ranges::copy(ids, all.ids.row(row).values<int64_t>().begin() + start);
      std::fill_n(all.mask.row(row).values<int64_t>().begin() + start, ids.size(), 1);
      all.seeds.push_back(oracle.ids("seed")[0]);
    }
    return all;
  }

  std::vector<Generated> generate(const TokenBatch& texts, const GenerationOptions& options = {}) const {
    return generator.generate(texts, oracle["speaker"], options, Monitor());
  }
  Generated generate(const std::string& text, const GenerationOptions& options = {}) const {
    return generate(batch({text}), options).at(0);
  }
  Tensor vocode(const Tensor& spectrogram) const { return Tensor::of(generator.vocode(spectrogram, Monitor())); }

  Oracle oracle;
  TemporaryFolder folder;
  Bundle bundle;
  Generator generator;

 private:
  Manifest write(std::string_view layout, Precision precision) const {
    const SourceModel model({.path = oracle.path()}, oracle.checkpoint(),
                            open_checkpoint(oracle.path().parent_path() / "vocoder"));
    return write_for_test_engine(model, layout, precision, folder.path());
  }
};

std::vector<std::string_view> layouts() {
  return {kTunedLayout, test_engine().format() == "onnx" ? "voxport" : speecht5::kOptimumLayout};
}

double decibels(const Tensor& actual, const Tensor& expected) {
  double signal = 0;
  double noise = 0;
  EXPECT_EQ(actual.count(), expected.count());
  for (int64_t i = 0; i < std::min(actual.count(), expected.count()); ++i) {
    signal += std::pow(expected.values<float>()[i], 2);
    noise += std::pow(expected.values<float>()[i] - actual.values<float>()[i], 2);
  }
  return 10 * std::log10(signal / noise);
}

class SpeechT5 : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Variants, SpeechT5, testing::Values("speecht5", "speecht5-steady"));

TEST_P(SpeechT5, EncoderMatchesTransformersOnAPaddedBatch) {
  const Oracle oracle(GetParam());
  const std::vector<Tensor> outputs =
      oracle.compile(oracle.layout(speecht5::kOptimumLayout).graphs.at(0))->run({oracle["batch.input_ids"]});
  oracle.expect_close(outputs[0], oracle["batch.last_hidden_state"], "encoder");
  EXPECT_EQ(outputs[1].bytes(), oracle["batch.attention_mask"].bytes());
}

TEST_P(SpeechT5, EachGraphMatchesTransformersInEveryLayout) {
  for (const std::string_view layout : layouts()) {
    const Written& model = Written::of(GetParam(), layout);
    const Oracle& oracle = model.oracle;
    const std::unique_ptr<Session> decoder = model.bundle.load("decoder_model");
    const auto decoding =
        speecht5::Decoding::start(*model.bundle.load("encoder_model"), *decoder, {oracle["long.input_ids"]},
                                  oracle["speaker"], model.generator.settings());
    const Tensor spectrum = Tensor::zeros(DType::f32, oracle["long.spectrum"].sizes());
    const Tensor stop = Tensor::zeros(DType::f32, oracle["long.prob"].sizes());
    for (int64_t i = 0; i < stop.size(0); ++i) {
      const speecht5::Decoding::Frames step = decoding->step(oracle["long.noise"].rows(i, 1));
      std::ranges::copy(step.spectrum.bytes(), spectrum.row(i).data());
      std::ranges::copy(step.stop.bytes(), stop.row(i).data());
    }
    oracle.expect_close(spectrum, oracle["long.spectrum"], fmt("decoder's frames ({})", layout));
    oracle.expect_close(stop, oracle["long.prob"], fmt("decoder's stop probabilities ({})", layout));
    oracle.expect_close(model.bundle.load("postnet")->run({oracle["long.spectrum"]})[0], oracle["long.spectrogram"],
                        fmt("post-net ({})", layout));
    oracle.expect_close(model.vocode(oracle["long.spectrogram"].row(0)), oracle["long.waveform"].row(0),
                        fmt("vocoder ({})", layout));
  }
}

// The shapes are compared too, so each row has stopped at its own step.
TEST_P(SpeechT5, RowsOfABatchMatchTransformersOnEachAlone) {
  const std::vector<std::string> texts = {"short", "long", "short"};
  for (const std::string_view layout : layouts()) {
    const Written& model = Written::of(GetParam(), layout);
    const std::vector<Generated> rows = model.generate(model.batch(texts, /*pad_left=*/layout == kTunedLayout));
    for (size_t i = 0; i < texts.size(); ++i) {
      EXPECT_FALSE(rows.at(i).cut_off);
      model.oracle.expect_close(model.vocode(rows[i].spectrogram), model.oracle[texts[i] + ".waveform"].row(0),
                                fmt("{} waveform ({})", texts[i], layout));
    }
  }
}

TEST(SpeechT5Loop, ATextOwesNothingToEarlierOnesAndDependsOnItsSeed) {
  for (const std::string_view layout : layouts()) {
    const Written& model = Written::of("speecht5", layout);
    const Tensor first = model.generate("long").spectrogram;
    model.generate("short");
    EXPECT_EQ(relative_difference(model.generate("long").spectrogram, first), 0) << layout;
    TokenBatch reseeded = model.batch({"long"});
    reseeded.seeds[0] += uint64_t{1} << 40U;
    EXPECT_GT(relative_difference(model.generate(reseeded, {.max_length_ratio = 1})[0].spectrogram.rows(0, 2),
                                  first.rows(0, 2)),
              0.01)
        << layout;
  }
}

TEST(SpeechT5Loop, CrossAttentionMatchesTransformers) {
  const Written& model = Written::of("speecht5");
  const std::vector<Generated> rows = model.generate(model.batch({"short", "long"}), {.cross_attention = true});
  model.oracle.expect_close(rows[0].cross_attention, model.oracle["short.cross_attention"], "cross-attention");
  model.oracle.expect_close(rows[1].cross_attention, model.oracle["long.cross_attention"], "cross-attention");
}

TEST(SpeechT5Loop, LengthsFollowTheRatiosAndEndAtThePositionTable) {
  const Written& model = Written::of("speecht5-steady");
  const int64_t tokens = model.oracle["long.input_ids"].count();
  const Generated cut = model.generate("long", {.max_length_ratio = 0.5});
  EXPECT_TRUE(cut.cut_off);
  EXPECT_EQ(cut.spectrogram.size(0), tokens / 4 * 2);
  const Generated held = model.generate("long", {.threshold = 0, .min_length_ratio = 3});
  EXPECT_FALSE(held.cut_off);
  EXPECT_EQ(held.spectrogram.size(0), tokens * 3 / 2 * 2);
  const Generated endless = model.generate("long", {.threshold = 3, .max_length_ratio = 1e300});
  EXPECT_TRUE(endless.cut_off);
  EXPECT_EQ(endless.spectrogram.size(0), 2 * model.generator.settings().decoder.positions);
}

TEST(SpeechT5Loop, ALongSpectrogramHasNoSeams) {
  const Written& model = Written::of("speecht5-steady");
  const Tensor frames = random_tensor({1, 1100, model.generator.settings().mels}, /*seed=*/1);
  model.oracle.expect_close(model.vocode(frames.row(0)), model.bundle.load("vocoder")->run({frames})[0].row(0),
                            "vocoder in pieces", 1e-5);
}

TEST(SpeechT5Loop, Int8StaysCloseAndKeepsRowsApart) {
  const Written& model = Written::of("speecht5", kTunedLayout, Precision::int8);
  const Tensor expected = model.oracle["long.spectrogram"].row(0);
  const double ratio =
      static_cast<double>(expected.size(0) + 1) / static_cast<double>(model.oracle["long.input_ids"].count());
  const GenerationOptions forced{.min_length_ratio = ratio, .max_length_ratio = ratio};
  const Tensor alone = model.generate("long", forced).spectrogram;
  const double frames = decibels(alone, expected);
  const double vocoder = decibels(model.vocode(expected), model.oracle["long.waveform"]);
  std::puts(fmt("int8 signal to noise: spectrogram {:.1f} dB, vocoder {:.1f} dB, both {:.1f} dB", frames, vocoder,
                decibels(model.vocode(alone), model.oracle["long.waveform"]))
                .c_str());
  // Under what the released sizes give, which round far more layers than the tiny ones.
  EXPECT_GT(frames, 20);
  // A portable file's vocoder is all floats, so ours may add nothing that counts beside the spectrogram's own error.
  EXPECT_GT(vocoder, 60);
  EXPECT_GT(vocoder, decibels(model.vocode(alone), model.oracle["long.waveform"]) + 15);
  model.oracle.expect_close(model.generate(model.batch({"short", "long", "short"}), forced)[1].spectrogram, alone,
                            "int8 row in a batch");
}

TEST(SpeechT5Loop, RefusesWhatItCannotRun) {
  const Written& model = Written::of("speecht5-steady");
  const auto error_for = [&](const std::vector<int64_t>& ids) {
    return error_of([&] { model.generate({.ids = Tensor::of<int64_t>(ids, {1, std::ssize(ids)}), .seeds = {0}}); });
  };
  EXPECT_THAT(error_for({5, 81, 2}), HasSubstr("token 81"));
  EXPECT_THAT(error_for({5, 2, 1}), HasSubstr("give a mask"));
  EXPECT_THAT(error_for(std::vector<int64_t>(601, 5)), HasSubstr("1 to 600"));
  TokenBatch hidden = model.batch({"long"});
  hidden.mask = Tensor::zeros(DType::i64, hidden.ids.sizes());
  EXPECT_THAT(error_of([&] { model.generate(hidden); }), HasSubstr("0 tokens"));
  EXPECT_THAT(error_of([&] { model.generate("long", {.min_length_ratio = 21}); }), HasSubstr("is above"));
  EXPECT_THAT(
      error_of([&] { model.generator.generate(model.batch({"long"}), random_tensor({192}, 1), {}, Monitor()); }),
      HasSubstr("192 numbers"));
}

TEST_P(SpeechT5, TokensMatchTransformers) {
  const Oracle oracle(GetParam());
  const PieceEncoder encoder(oracle.checkpoint().file(speecht5::kTokenizerFile),
                             {{"<mask>", 79}, {"ç", 81}, {"çç", 82}});
  for (int i = 0; oracle.has(fmt("tokenizer.{}.ids", i)); ++i) {
    std::vector<int64_t> ids = encoder.encode(oracle.text(fmt("tokenizer.{}.text", i))).ids;
    ids.push_back(2);
    EXPECT_EQ(ids, oracle.ids(fmt("tokenizer.{}.ids", i))) << i;
  }
  EXPECT_THAT(encoder.encode("ççç<mask>").ids, ElementsAre(82, 81, 79));
}

TEST(SpeechT5Synthesizer, SpeaksTextAndReportsWhatItCannot) {
  const Written& model = Written::of("speecht5");
  const std::unique_ptr<Synthesizer> synthesizer = speecht5::load_synthesizer(model.bundle);
  const auto seed = static_cast<uint64_t>(model.oracle.ids("seed")[0]);
  const std::array utterances = {Utterance{"你 好"},
                                 Utterance{replace_all(model.oracle.text("long.text"), "'", "’"), seed}};
  const std::vector<Speech> speech =
      synthesizer->synthesize(utterances, {.voice_file = model.oracle.path().parent_path() / "speaker.npy"}, Monitor());
  EXPECT_EQ(speech[0].unsaid, U"你好");
  EXPECT_TRUE(speech[0].samples.empty());
  EXPECT_TRUE(speech[1].unsaid.empty());
  model.oracle.expect_close(Tensor::of(speech[1].samples), model.oracle["long.waveform"].row(0), "speech");
  EXPECT_EQ(synthesizer->limits().language, "en");

  const Generator& generator = speecht5::generator_of(*synthesizer);
  const Generated row = generator.generate(model.batch({"long"}), model.oracle["speaker"], {}, Monitor()).at(0);
  model.oracle.expect_close(Tensor::of(generator.vocode(row.spectrogram, Monitor())),
                            model.oracle["long.waveform"].row(0), "speech from token ids");
}

TEST(SpeechT5Config, NamesWhatDoesNotFit) {
  const TemporaryFolder folder;
  const auto error_with = [&](std::string_view from, std::string_view to) {
    return conversion_error(edited_checkpoint(folder, "speecht5", "config.json", from, to));
  };
  EXPECT_THAT(error_with("ForTextToSpeech", "ForSpeechToText"), HasSubstr("SpeechT5ForSpeechToText"));
  EXPECT_THAT(error_with("\"decoder_layers\": 2", "\"decoder_layers\": 1"), HasSubstr("layers.1"));
  EXPECT_THAT(error_with("prenet_dropout\": 0.5", "prenet_dropout\": 1.0"), HasSubstr("prenet_dropout"));
  EXPECT_THAT(error_with("1876", "16000000"), HasSubstr("max_speech_positions"));
  EXPECT_THAT(error_with("\"eos_token_id\": 2", "\"eos_token_id\": 81"), HasSubstr("eos_token_id is 81"));
}

}  // namespace
}  // namespace voxport
