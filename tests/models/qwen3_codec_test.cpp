#include "base/files/output.h"
#include "base/files/text_file.h"
#include "bundle/open.h"
#include "models/parity.h"
#include "models/qwen3/codec/codec.h"
#include "models/qwen3/codec/names.h"
#include "models/qwen3/codec/runner.h"
#include "models/qwen3/codec/speaker_encoder.h"
#include "models/tasks/synthesizer.h"

namespace voxport::qwen3 {
namespace {

// The codec's graphs and the speaker encoder, compiled as they are asked for.
class Compiled : public GraphSource {
 public:
  explicit Compiled(const Oracle& oracle)
      : oracle_(oracle), graphs_(Codec::of_model(oracle.checkpoint()).graphs({.one_pass = true, .encoder = true})) {
    graphs_.push_back(speaker_encoder_graph(Weights(oracle.checkpoint())["speaker_encoder"],
                                            oracle.checkpoint().config("config.json")["speaker_encoder_config"]));
  }

  bool has_graph(std::string_view name) const override { return std::ranges::count(graphs_, name, &Graph::name) > 0; }
  std::unique_ptr<Session> load(std::string_view name) const override {
    return oracle_.compile(*std::ranges::find(graphs_, name, &Graph::name));
  }
  bool has_file(std::string_view /*name*/) const override { return false; }
  Bytes file(std::string_view /*name*/) const override { return {}; }
  const Engine& engine() const override { return test_engine(); }

 private:
  const Oracle& oracle_;
  std::vector<Graph> graphs_;
};

class Qwen3Codec : public testing::Test {
 public:
  const Oracle oracle{"qwen3-base"};
  const Compiled graphs{oracle};
  const Tensor audio = oracle["reference.audio"];
};

TEST_F(Qwen3Codec, DecodesAPaddedBatchInOnePass) {
  const Tensor waveform = graphs.load(kCodecDecoderGraph)->run({oracle["tok_decoder.audio_codes"]}).at(0);
  oracle.expect_close(waveform, oracle["tok_decoder.waveform"], "tok_decoder");
}

TEST_F(Qwen3Codec, AStreamEqualsOnePassHoweverItIsDivided) {
  const CodecDecoder decoder(graphs);
  const int64_t groups = decoder.groups();
  const int64_t hop = decoder.frame_samples();
  // The last two frames may be padding.
  const int64_t frames = oracle["tok_decoder.audio_codes"].size(1) - 2;
  const std::vector<int64_t> codes = oracle.ids("tok_decoder.audio_codes");
  DecoderState state = decoder.start();
  std::vector<float> samples;
  for (int64_t first = 0, count = 0; first < frames; first += count, count = std::min(2 * count + 1, frames - first)) {
    const std::vector<float> part = decoder.decode(state, std::span(codes).subspan(first * groups, count * groups));
    samples.insert(samples.end(), part.begin(), part.end());
  }
  oracle.expect_close(Tensor::of(samples), oracle["tok_decoder.waveform"].row(0).row(0).rows(0, frames * hop),
                      "stream");

  EXPECT_THAT(error_of([&] { decoder.decode(state, std::vector<int64_t>(groups + 1)); }), HasSubstr("whole frames"));
  EXPECT_THAT(error_of([&] { decoder.decode(state, std::vector<int64_t>(groups, 5000)); }), HasSubstr("not 5000"));
}

TEST_F(Qwen3Codec, SkippingAReferenceLeavesAStateThatCanBeUsedTwice) {
  const CodecDecoder decoder(graphs);
  DecoderState voice = decoder.start();
  decoder.skip(voice, oracle.ids("reference.codes"));
  for (int use = 0; use < 2; ++use) {
    DecoderState state = voice;
    const std::vector<float> samples = decoder.decode(state, oracle.ids("generate.codes"));
    oracle.expect_close(Tensor::of(samples), oracle["generate.waveform"], "after the reference");
  }
}

TEST_F(Qwen3Codec, EncodesABatchAndAnyLength) {
  const Tensor seconds = audio.rows(0, 48000).reshaped({2, 1, 24000});
  const Tensor codes = graphs.load(kCodecEncoderGraph)->run({seconds}).at(0);
  EXPECT_THAT(codes.sizes(), ElementsAre(2, 13, 16));
  EXPECT_THAT(oracle.ids("tok_encoder.audio_codes"), ElementsAreArray(codes.values<int64_t>()));
  EXPECT_EQ(encode_audio(graphs, audio.values<float>()), oracle.ids("tok_encoder_long.audio_codes"));
  EXPECT_EQ(encode_audio(graphs, audio.values<float>().first(1)).size(), 16);
}

TEST_F(Qwen3Codec, EmbedsASpeaker) {
  oracle.expect_close(Tensor::of(embed_speaker(graphs, audio.values<float>())),
                      oracle["speaker_encoder.speaker_embedding"].row(0), "speaker_encoder");
  EXPECT_FALSE(embed_speaker(graphs, audio.values<float>().first(1280)).empty());
  EXPECT_THAT(error_of([&] { embed_speaker(graphs, audio.values<float>().first(1279)); }), HasSubstr("at least 1280"));
}

TEST(Qwen3CodecFiles, WhatDoesNotFitIsRefusedByName) {
  const TemporaryFolder folder;
  const fs::path original = source_path("tests/fixtures/qwen3-base/checkpoint");
  fs::copy(original, folder / "copy", fs::copy_options::recursive);
  const auto convert = [&](const std::optional<fs::path>& base = {}) {
    Monitor silent;
    return Codec::of_model(Checkpoint::open(folder / "copy", base, silent)).graphs({.encoder = true});
  };
  const auto error = [&](std::string_view from, std::string_view to) {
    const std::string config = read_text(original / "speech_tokenizer/config.json");
    write_file(folder / "copy/speech_tokenizer/config.json", replace_all(config, from, to));
    return error_of(convert);
  };
  EXPECT_THAT(error("tokenizer_12hz", "tokenizer_25hz"), HasSubstr("model_type"));
  EXPECT_THAT(error("\"constant\"", "\"reflect\""), HasSubstr("encoder_config.pad_mode"));
  EXPECT_THAT(error("\"sliding_window\": 6", "\"sliding_window\": 9999999"), HasSubstr("sliding_window"));
  EXPECT_THAT(error("\"num_quantizers\": 16", "\"num_quantizers\": 15"), HasSubstr("its decoder takes 15"));
  EXPECT_THAT(error("valid_num_quantizers\": 16", "valid_num_quantizers\": 8"), HasSubstr("frames of 8 codes"));
  EXPECT_THAT(error("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 1"), HasSubstr("no place for"));
  EXPECT_THAT(error("24000", "16000000"), HasSubstr("output_sample_rate"));
  EXPECT_THAT(error("\"latent_dim\": 40", "\"latent_dim\": 48"), HasSubstr("pre_conv"));

  fs::remove_all(folder / "copy/speech_tokenizer");
  EXPECT_THAT(error_of(convert), HasSubstr("without speech_tokenizer/config.json; use `base`"));
  EXPECT_EQ(convert(original).size(), 3);
}

TEST(Qwen3CodecFiles, AreRefusedForSpeakingBeforeAnythingIsBuilt) {
  const TemporaryFolder folder;
  const ScopedVariable cache("VOXPORT_CACHE", (folder / "cache").string());
  const fs::path model = source_path("tests/fixtures/qwen3-base/checkpoint");
  Monitor silent;
  EXPECT_THAT(
      error_of([&] { open_model(kSynthesize, {.path = model / "speech_tokenizer"}, {}, test_engine(), silent); }),
      HasSubstr("encodes audio and cannot speak; it can only be exported"));
  EXPECT_THAT(error_of([&] { open_model(kRecognize, {.path = model}, {}, test_engine(), silent); }),
              HasSubstr("use it with speak"));
  EXPECT_FALSE(fs::exists(folder / "cache/tuned-builds"));
}

}  // namespace
}  // namespace voxport::qwen3
