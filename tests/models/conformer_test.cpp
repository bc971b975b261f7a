// GigaAM, Parakeet and Haas against their makers' code. tests/reference/conformer.py lists the oracles' keys.
#include <cmath>

#include "bundle/bundle.h"
#include "checkpoint/archive/tar.h"
#include "checkpoint/checkpoint_files.h"
#include "decode/ctc.h"
#include "engine/stream.h"
#include "formats/onnx/onnx.h"
#include "graph/quantize.h"
#include "models/common/clips.h"
#include "models/conformer/nemo_config.h"
#include "models/conformer/network.h"
#include "models/conformer/transducer_graphs.h"
#include "models/gigaam/config.h"
#include "models/options.h"
#include "models/parakeet/transformers_config.h"
#include "models/parity.h"

namespace voxport::conformer {
namespace {

using testing::AllOf;

Settings settings_of(const Oracle& oracle) {
  const Checkpoint& checkpoint = oracle.checkpoint();
  if (gigaam::is_checkpoint(checkpoint)) return gigaam::read_settings(checkpoint);
  if (parakeet::is_transformers_port(checkpoint)) return parakeet::read_transformers_settings(checkpoint);
  return read_nemo_settings(nemo_config(checkpoint, "model_config.yaml"), checkpoint, MelExtractor::nemo);
}

// One row of [rows, channels, frames], as [length, channels].
Tensor frames_of(const Tensor& batch, int64_t row, int64_t length) {
  return batch.row(row).transposed().rows(0, length);
}

// The sample, after a longer row and with noise for padding.
std::vector<Tensor> sample_in_a_batch(int64_t samples) {
  const Tensor batch = random_tensor({2, samples}, 1, 0.1F);
  std::ranges::copy(sample_audio().bytes(), batch.row(1).data());
  return {batch, Tensor::of(std::vector{samples, sample_audio().size(1)})};
}

// Tokens and their frames.
std::vector<std::pair<int64_t, int64_t>> placed(const std::vector<Emission>& emissions) {
  std::vector<std::pair<int64_t, int64_t>> all(emissions.size());
  std::ranges::transform(emissions, all.begin(),
                         [](const Emission& each) { return std::pair(each.token, each.frame); });
  return all;
}

std::vector<Emission> makers_result(const Oracle& oracle, const std::string& name) {
  std::vector<Emission> emissions;
  const std::vector<int64_t> frames = oracle.ids(name + "_token_frames");
  for (const int64_t token : oracle.ids(name + "_tokens")) emissions.push_back({token, frames[emissions.size()]});
  return emissions;
}

std::vector<std::pair<std::string, double>> word_starts(const std::vector<Phrase>& phrases) {
  std::vector<std::pair<std::string, double>> starts;
  for (const Word& word : phrases.at(0).words) starts.emplace_back(word.text, word.start);
  return starts;
}

// One that is a whole text.
std::string plain_piece(const Vocabulary& vocabulary) {
  for (int64_t id = vocabulary.size() - 1;; --id) {
    if (std::string text = vocabulary.decode(std::array{id}); !text.empty() && text != "\uFFFD") return text;
  }
}

std::string collapsed(std::string_view text) {
  std::vector<std::string_view> words = split(text, ' ');
  std::erase(words, "");
  return join(words, " ");
}

// A layout's graphs, straight from memory.
class LayoutGraphs : public GraphSource {
 public:
  LayoutGraphs(const Oracle& oracle, std::string_view layout) : oracle_(oracle), layout_(oracle.layout(layout)) {}

  bool has_graph(std::string_view ending) const override { return find(ending) != layout_.graphs.end(); }
  std::unique_ptr<Session> load(std::string_view ending) const override { return oracle_.compile(*find(ending)); }
  bool has_file(std::string_view /*ending*/) const override { return false; }
  Bytes file(std::string_view ending) const override { fail("{} is missing", ending); }
  const Engine& engine() const override { return test_engine(); }

 private:
  std::vector<Graph>::const_iterator find(std::string_view ending) const {
    return std::ranges::find_if(layout_.graphs, [&](const Graph& graph) { return graph.name().ends_with(ending); });
  }

  const Oracle& oracle_;
  Layout layout_;
};

class Conformers : public testing::TestWithParam<std::string> {
 protected:
  const Oracle oracle_{GetParam()};
  const Settings settings_ = settings_of(oracle_);
  const Network network_{oracle_.checkpoint(), settings_, settings_.transducer ? Head::transducer : Head::ctc};
};
class Transducers : public Conformers {};
class CtcHeads : public Conformers {};

TEST_P(Conformers, FeaturesMatchAloneAndInABatch) {
  const Metadata metadata(oracle_.layout("sherpa-onnx").graphs[0].metadata());
  Graph graph("front_end");
  const Value audio = graph.input("audio", DType::f32, {Dim::named("N"), Dim::named("S")});
  const Frames features = log_mels(audio, graph.input("lengths", DType::i64, {audio.dim(0)}),
                                   from_metadata(metadata, settings_.front_end.mels()));
  graph.output("features", features.values);
  graph.output("feature_lengths", features.lengths);
  const std::unique_ptr<Session> session = oracle_.compile(graph);

  const int64_t length = oracle_.ids("audio_feature_length")[0];
  const std::vector<Tensor> alone = session->run({sample_audio(), sample_length()});
  EXPECT_THAT(alone[1].values<int64_t>(), ElementsAre(length));
  EXPECT_EQ(alone[0].size(1), oracle_["audio_features"].size(2));
  const Tensor expected = frames_of(oracle_["audio_features"], 0, length).transposed();
  // Pre-emphasis leaves so little in the lowest bands that NeMo's fp32 transform is itself 1.2e-4 to 1.5e-4 from the
  // exact result there. They are held to the absolute bar for features.
  const int64_t noisy = settings_.front_end.preemphasis != 0 ? 4 : 0;
  const int64_t rest = expected.size(0) - noisy;
  for (const Tensor& row : {alone[0].row(0), session->run(sample_in_a_batch(80001))[0].row(1)}) {
    const Tensor actual = row.rows(0, length).transposed();
    oracle_.expect_close(actual.rows(noisy, rest), expected.rows(noisy, rest), fmt("mels from {}", noisy));
    oracle_.expect_features(actual, expected);
  }
}

TEST_P(Conformers, EncoderMatchesWhateverThePaddingHolds) {
  Graph graph("encoder");
  const Value x = graph.input("x", DType::f32, {Dim::named("N"), settings_.front_end.mels(), Dim::named("T")});
  const Frames encoded = network_.encode({transpose(x), graph.input("lengths", DType::i64, {x.dim(0)})});
  graph.output("encoded", transpose(encoded.values));
  graph.output("encoded_lengths", encoded.lengths);
  const std::unique_ptr<Session> session = oracle_.compile(graph);

  const int64_t length = oracle_.ids("audio_encoded_length")[0];
  const Tensor alone = session->run({oracle_["audio_features"], oracle_["audio_feature_length"]})[0];
  oracle_.expect_close(frames_of(alone, 0, length), frames_of(oracle_["audio_encoded"], 0, length), "encoder");

  const Tensor features = oracle_["features"].transposed();
  const int64_t shorter = oracle_.ids("feature_lengths")[0];
  const Tensor padding = features.row(0).rows(shorter, features.size(1) - shorter);
  std::ranges::fill(padding.values<float>(), 7.0F);
  const std::vector<Tensor> batch = session->run({features.transposed(), oracle_["feature_lengths"]});
  const std::vector<int64_t> lengths = oracle_.ids("batch_encoded_lengths");
  EXPECT_THAT(batch[1].values<int64_t>(), ElementsAreArray(lengths));
  for (const int64_t row : {0, 1}) {
    oracle_.expect_close(frames_of(batch[0], row, lengths[row]), frames_of(oracle_["batch_encoded"], row, lengths[row]),
                         "batched encoder");
  }
}

TEST_P(Conformers, AFixedWindowGivesTheSameFrames) {
  Graph graph("window");
  const Value audio = graph.input("audio", DType::f32, {1, 96000});
  graph.output("encoded",
               network_.encode(log_mels(audio, graph.input("length", DType::i32, {1}), settings_.front_end)).values);
  const Tensor encoded = oracle_.compile(graph)->run({sample_in_a_batch(96000)[0].rows(1, 1), sample_length()})[0];
  const int64_t length = oracle_.ids("audio_encoded_length")[0];
  oracle_.expect_close(encoded.row(0).rows(0, length), frames_of(oracle_["audio_encoded"], 0, length),
                       "audio to encoder, fixed window");
}

TEST_P(Conformers, TunedBuildGivesTheMakersWordsInAnyBatch) {
  const std::unique_ptr<Recognizer> recognizer = oracle_.tuned(Precision::fp32);
  const std::span<const float> sample = sample_audio().values<float>();
  const Tensor noise = random_tensor({80001}, 2, 0.1F);
  RecordingContext context{{.word_times = true}};
  const std::array clips = {Clip{sample.first(20011), &context}, Clip{noise.values<float>(), &context},
                            Clip{sample, &context}, Clip{sample.first(1), &context}};
  const std::vector<Recognition> results = recognizer->recognize(clips, Monitor());

  const double frame_seconds = static_cast<double>(settings_.encoder.subsampling.factor()) / 100;
  EXPECT_EQ(word_starts(results[2].phrases),
            word_starts(phrases_of(makers_result(oracle_, "audio"), settings_.vocabulary, frame_seconds, clips[2])));
  EXPECT_EQ(text_of(results[2]), collapsed(oracle_.text("audio_text")));
  expect_independent_clips(*recognizer, plain_piece(settings_.vocabulary));
  EXPECT_THAT(error_of([&] { check_options(recognizer->capabilities(), {.translate = true}); }),
              HasSubstr("cannot use `translate`"));
}

TEST_P(Conformers, TunedInt8EncoderIsNearAndIgnoresItsBatch) {
  const TemporaryFolder folder;
  Monitor silent;
  write_onnx(quantize(oracle_.layout(kTunedLayout).graphs[0], Precision::int8), folder / "tuned.onnx", {.tuned = true},
             silent);
  const std::unique_ptr<Session> session = Engine::open()->load(folder / "tuned.onnx");
  const int64_t length = oracle_.ids("batch_encoded_lengths")[0];
  const auto first_row = [&](const Tensor& batch) {
    return settings_.transducer ? frames_of(batch, 0, length) : batch.row(0).rows(0, length);
  };
  const Tensor batched = first_row(session->run({oracle_["features"], oracle_["feature_lengths"]})[0]);
  oracle_.expect_close(batched, first_row(oracle_[settings_.transducer ? "batch_encoded" : "log_probs"]), "int8", 0.2);
  const Tensor alone = session->run({oracle_["features"].rows(0, 1), oracle_["feature_lengths"].rows(0, 1)})[0];
  oracle_.expect_close(first_row(alone), batched, "int8 alone");
}

TEST_P(CtcHeads, LogProbabilitiesMatch) {
  const std::unique_ptr<Session> session = oracle_.compile(oracle_.layout("sherpa-onnx-ctc").graphs[0]);
  const Tensor batch = session->run({oracle_["features"], oracle_["feature_lengths"]})[0];
  for (const int64_t row : {0, 1}) {
    const int64_t length = oracle_.ids("log_prob_lengths")[row];
    oracle_.expect_close(batch.row(row).rows(0, length), oracle_["log_probs"].row(row).rows(0, length),
                         "log-probabilities");
  }
  const Tensor scores = session->run({oracle_["audio_features"], oracle_["audio_feature_length"]})[0].row(0);
  EXPECT_EQ(placed(greedy_ctc(scores.rows(0, oracle_.ids("audio_encoded_length")[0]), scores.size(1) - 1)),
            placed(makers_result(oracle_, settings_.transducer ? "audio_ctc" : "audio")));
}

TEST_P(Transducers, PredictorAndJointMatch) {
  const LayoutGraphs graphs(oracle_, kTunedLayout);
  const auto [first, second] = network_.state_names();
  const std::vector<Tensor> step = graphs.load("decoder")->run({oracle_["token"], oracle_[first], oracle_[second]});
  oracle_.expect_close(step[0], oracle_["g"], "g");
  oracle_.expect_close(step[1], oracle_[first + "_out"], "state " + first);
  oracle_.expect_close(step[2], oracle_[second + "_out"], "state " + second);

  const Tensor f = graphs.load("joint_enc")->run({oracle_["encoded"]})[0];
  oracle_.expect_close(f, oracle_["f"], "f");
  const Tensor g = Tensor::uninitialized(DType::f32, f.row(0).sizes());
  for (int64_t row = 0; row < g.size(0); ++row) copy_row(step[0], 0, g, row, 0);
  oracle_.expect_close(graphs.load("joint")->run({f.row(0), g})[0], oracle_["joint_logits"], "joint");
}

TEST_P(Transducers, EveryLayoutDecodesAsTheMakersDo) {
  const TransducerRule rule{.blank = settings_.vocabulary.size() - 1, .durations = network_.transducer().durations};
  const auto expect_result = [&](const std::vector<Emission>& emissions, const std::string& name) {
    EXPECT_EQ(placed(emissions), placed(makers_result(oracle_, name))) << name;
  };
  std::vector<Emission> first_searched;
  for (const std::string_view layout : {kTunedLayout, std::string_view("sherpa-onnx"), std::string_view("onnx-asr")}) {
    SCOPED_TRACE(layout);
    const TransducerGraphs graphs(LayoutGraphs(oracle_, layout), settings_.vocabulary.size());
    EXPECT_EQ(graphs.duration_count(), std::ssize(rule.durations));
    const Tensor noise = oracle_["encoded"];
    expect_result(greedy_transducer(*graphs.start(noise), std::array{noise.size(2)}, rule, Monitor())[0], "encoded");
    const auto rows = greedy_transducer(*graphs.start(oracle_["batch_encoded"]), oracle_.ids("batch_encoded_lengths"),
                                        rule, Monitor());
    expect_result(rows[0], "row0");
    expect_result(rows[1], "row1");

    // Each layout branches its states in its own way.
    const auto searched = search_transducer(*graphs.start(noise), noise.size(2), rule, {3}, Monitor());
    if (layout == kTunedLayout) first_searched = searched;
    EXPECT_EQ(placed(searched), placed(first_searched));
  }
}

std::string test_name(const testing::TestParamInfo<std::string>& info) { return replace_all(info.param, "-", "_"); }

INSTANTIATE_TEST_SUITE_P(, Conformers,
                         testing::Values("gigaam-v1", "gigaam-v1-rnnt", "gigaam-v2", "gigaam-v2-rnnt", "gigaam-v3-ctc",
                                         "gigaam-v3-e2e-rnnt", "parakeet-tdt", "parakeet-rnnt", "parakeet-ctc",
                                         "parakeet-hybrid", "haas", "parakeet-band", "parakeet-local",
                                         "parakeet-global", "parakeet-unified", "parakeet-port-ctc",
                                         "parakeet-port-rnnt", "parakeet-port-tdt"),
                         test_name);
INSTANTIATE_TEST_SUITE_P(, Transducers,
                         testing::Values("gigaam-v1-rnnt", "gigaam-v2-rnnt", "gigaam-v3-e2e-rnnt", "parakeet-tdt",
                                         "parakeet-rnnt", "parakeet-hybrid", "haas", "parakeet-port-rnnt",
                                         "parakeet-port-tdt"),
                         test_name);
INSTANTIATE_TEST_SUITE_P(, CtcHeads,
                         testing::Values("gigaam-v1", "gigaam-v2", "gigaam-v3-ctc", "parakeet-ctc", "parakeet-hybrid",
                                         "parakeet-port-ctc"),
                         test_name);

// A tiny .nemo fixture unpacked into a folder, with `from` replaced by `to` in its config.
fs::path unpacked(const TemporaryFolder& folder, const std::string& name, std::string_view from, std::string_view to) {
  Monitor silent;
  for (const auto& [member, bytes] :
       index_tar(Bytes::map(source_path("tests/fixtures") / name / "checkpoint/model.nemo"), silent)) {
    if (member == "model_config.yaml") {
      EXPECT_THAT(std::string(bytes.view()), HasSubstr(std::string(from)));
    }
    folder.write(member, member == "model_config.yaml" ? replace_all(bytes.view(), from, to) : bytes.view());
  }
  return folder.path();
}

TEST(Nemo, RefusesByNameWhatItDoesNotImplement) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"causal_downsampling: false", "causal_downsampling: true", "encoder.causal_downsampling"},
      {"conv_context_size: null", "conv_context_size: causal", "encoder.conv_context_size"},
      {"style: regular", "style: chunked_limited", "encoder.att_context_style"},
      {"  - -1\n  - -1", "  - 70", "encoder.att_context_size"},
      {"  - -1\n  - -1", "  - 70\n  - -2", "encoder.att_context_size"},
      {"model: rel_pos", "model: rel_pos_local_attn", "encoder.att_context_size"},
      {"model: rel_pos", "model: abs_pos", "encoder.self_attention_model"},
      {"reduction: null", "reduction: pooling", "encoder.reduction"},
      {"feat_out: -1", "feat_out: 20", "encoder.feat_out"},
      {"type: batch_norm", "type: group_norm4", "encoder.conv_norm_type"},
      {"subsampling: dw_striding", "subsampling: stacking", "encoder.subsampling"},
      {"untie_biases: true", "next_years_idea: 3", "encoder.next_years_idea"},
      {"conv_kernel_size: 7", "conv_kernel_size: 8", "encoder.conv_kernel_size"},
      {"n_heads: 3", "n_heads: 5", "5 heads"},
      {"n_layers: 2\n  d_model", "n_layers: 1\n  d_model", "no place for (encoder.layers.1."},
      {"use_bias: false", "use_bias: true", "lacks the tensor encoder.layers.0."},
      {"frame_splicing: 1", "frame_splicing: 3", "preprocessor.frame_splicing"},
      {"pad_to: 0", "exact_pad: true", "preprocessor.exact_pad"},
      {"normalize: per_feature", "normalize: all_features", "preprocessor.normalize"},
      {"n_fft: 512", "n_fft: 16000000", "above the limit"},
      {"window_stride: 0.01", "window_stride: 0.0001", "window_stride gives a frame every 1 samples"},
      {"window_stride: 0.01", "window_stride: 0.5", "expected 80 to 512"},
      {"window_size: 0.025", "window_size: 0.02", "preprocessor.featurizer.window"},
      {"activation: relu", "activation: tanh", "jointnet.activation"},
      {"type: bpe", "type: agg", "tokenizer.type"},
      {"kda_expand_v: 1.0", "kda_expand_v: 2.0", "kda_expand_v"},
      {"kda_final_norm: true", "kda_gate_floor: 1", "kda_gate_floor"},
      {"kda_final_norm: true", "", "kda_final_norm is missing"},
      {"pred_rnn_layers: 2", "pred_rnn_layers: 16000000", "lacks the tensor"},
      {"num_extra_outputs: 5", "num_extra_outputs: 4", "num_extra_outputs is 4"},
      {"max_symbols: 10", "max_symbols: 1000000", "greedy.max_symbols"},
      {"haas_asr.prednet.KDA", "nemo.Stateless", "decoder._target_"},
  };
  const TemporaryFolder folder;
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(conversion_error(unpacked(folder, "haas", from, to)), HasSubstr(message)) << to;
  }
}

TEST(Nemo, RefusesLocalAttentionOfOtherKinds) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"  - 3\n  - 3", "  - 3\n  - 2", "on both sides"},
      {"global_tokens: 1", "global_tokens: 2", "encoder.global_tokens"},
      {"global_attn_separate: false", "global_attn_separate: true", "encoder.global_attn_separate"},
  };
  const TemporaryFolder folder;
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(conversion_error(unpacked(folder, "parakeet-global", from, to)), HasSubstr(message)) << to;
  }
}

TEST(ParakeetPort, RefusesByNameWhatItDoesNotImplement) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"config.json", "\"silu\"", "\"gelu\"", "encoder_config.hidden_act"},
      {"config.json", "convolution_bias\": false", "convolution_bias\": true", "convolution_bias"},
      {"config.json", "blank_token_id\": 41", "blank_token_id\": 0", "blank_token_id"},
      {"config.json", "num_attention_heads\": 2", "num_attention_heads\": 3", "3 heads"},
      {"config.json", "    4\n", "    -4\n", "durations"},
      {"processor_config.json", "feature_size\": 24", "feature_size\": 80", "feature_size"},
      {"processor_config.json", "hop_length\": 160", "hop_length\": 1", "hop_length"},
      {"processor_config.json", "n_fft\": 512", "n_fft\": 16000000", "above the limit"},
      {"tokenizer.json", ": 40\n", ": 39\n", "no token 40"},
  };
  const TemporaryFolder folder;
  for (const auto& [file, from, to, message] : cases) {
    EXPECT_THAT(conversion_error(edited_checkpoint(folder, "parakeet-port-tdt", file, from, to)), HasSubstr(message))
        << to;
  }
}

TEST(ParakeetPort, TheWeightsThatAreTakenDecideBetweenTwoFormsInOneFolder) {
  const TemporaryFolder folder;
  for (const char* name : {"parakeet-port-tdt", "parakeet-band"}) {
    fs::copy(source_path("tests/fixtures") / name / "checkpoint", folder.path());
  }
  const auto decoder = [](const fs::path& path) {
    Monitor silent;
    const Facts facts = SourceModel({.path = path}, Checkpoint::open(path, std::nullopt, silent)).facts().config;
    return std::map(facts.begin(), facts.end()).at("decoder");
  };
  EXPECT_EQ(decoder(folder.path()), "CTC");
  EXPECT_THAT(decoder(folder / "model.safetensors"), HasSubstr("TDT"));
}

TEST(Nemo, RefusesLayoutsThatCannotExpressTheModel) {
  const TemporaryFolder folder;
  const fs::path path = unpacked(folder, "parakeet-tdt", "- 4\n", "- 6\n");
  Monitor silent;
  const SourceModel model({.path = path}, Checkpoint::open(path, std::nullopt, silent));
  EXPECT_EQ(model.layout({.layout = std::string(kTunedLayout)}).graphs[0].metadata().at("durations"), "0,1,2,3,6");
  EXPECT_THAT(error_of([&] { model.layout({.layout = "sherpa-onnx"}); }), HasSubstr("[0, 1, 2, 3, 6]"));
  EXPECT_THAT(error_of([&] { model.layout({.layout = "sherpa-onnx-ctc"}); }), HasSubstr("no CTC head"));
}

TEST(Parakeet, TheJapaneseVocabularyAloneGetsShortClips) {
  const TemporaryFolder folder;
  const auto usual_clip = [&](const std::string& last_piece) {
    const fs::path copy = edited_checkpoint(folder, "parakeet-port-ctc", "config.json", "id\": 41", "id\": 3072");
    folder.write(copy / "config.json",
                 replace_all(Bytes::map(copy / "config.json").view(), "size\": 42", "size\": 3073"));
    std::string pieces;
    for (int id = 0; id < 3071; ++id) pieces += fmt(R"("p{0}": {0}, )", id);
    folder.write(copy / "tokenizer.json", fmt(R"({{"model": {{"vocab": {{{}"{}": 3071}}}}}})", pieces, last_piece));
    add_zero_tensors(copy / "model.safetensors", {{"ctc_head.weight", {3073, 16, 1}}, {"ctc_head.bias", {3073}}});
    Monitor silent;
    const SourceModel model({.path = copy}, Checkpoint::open(copy, std::nullopt, silent));
    const TemporaryFolder built;
    const Manifest manifest = write_for_test_engine(model, kTunedLayout, Precision::fp32, built.path());
    const Bundle bundle(built.path(), manifest, std::nullopt, test_engine());
    return model.family().loader.load(kRecognize, bundle)->limits().usual_clip_seconds;
  };
  EXPECT_EQ(usual_clip("の"), 12);
  EXPECT_EQ(usual_clip("no"), std::nullopt);
}

TEST(Haas, CharactersSplitOverByteTokensComeOutWhole) {
  const Oracle oracle("haas");
  EXPECT_THAT(oracle.text("text"), HasSubstr("🙂"));
  EXPECT_EQ(settings_of(oracle).vocabulary.decode(oracle.ids("text_tokens")), oracle.text("text"));
}

TEST(GigaAm, RefusesByNameWhatItDoesNotImplement) {
  const TemporaryFolder folder;
  const auto error = [&](std::string_view from, std::string_view to) {
    return conversion_error(edited_checkpoint(folder, "gigaam-v3-ctc", "config.json", from, to));
  };
  EXPECT_THAT(error("v3_ctc", "v4_ctc"), HasSubstr("GigaAM v4"));
  EXPECT_THAT(error("ConformerEncoder", "ZapformerEncoder"), HasSubstr("GigaAM v4"));
  EXPECT_THAT(error("\"model\": {", "\"other\": {"), HasSubstr("v4 and later"));
  EXPECT_THAT(error("flash_attn", "apply_rope_before_projections"), HasSubstr("encoder.apply_rope_before_projections"));
  EXPECT_THAT(error("flash_attn", "streaming"), HasSubstr("encoder.streaming"));
  EXPECT_THAT(error("\"hop_length\": 160", "\"hop_length\": 2"), HasSubstr("preprocessor.hop_length"));
  EXPECT_THAT(error("\"htk\"", "\"slaney\""), HasSubstr("preprocessor.mel_scale"));
  EXPECT_THAT(error("\"а\",", ""), AllOf(HasSubstr("decoder_layers.0.weight"), HasSubstr("[33, 32, 1]")));

  const fs::path copy = edited_checkpoint(folder, "gigaam-v3-e2e-rnnt", "config.json", "gigaam", "gigaam");
  fs::remove(copy / "tokenizer.model");
  EXPECT_THAT(conversion_error(copy), AllOf(HasSubstr("without tokenizer.model"), HasSubstr("`base`")));
}

// The makers load the first release leniently, so NeMo's own buffers may be in it, unused.
TEST(GigaAm, PassesOverBuffersThatItsFrontEndDoesNotHave) {
  const TemporaryFolder folder;
  const fs::path copy = edited_checkpoint(folder, "gigaam-v1", "ctc_model_config.yaml", "hann", "hann");
  Monitor silent;
  const auto front_end = [&] {
    return to_metadata(gigaam::read_settings(Checkpoint::open(copy, {}, silent)).front_end);
  };
  const auto before = front_end();
  add_zero_tensors(copy / "ctc_model_weights.ckpt",
                   {{"preprocessor.featurizer.window", {400}}, {"preprocessor.featurizer.fb", {1, 64, 201}}});
  EXPECT_TRUE(front_end() == before);
  add_zero_tensors(copy / "ctc_model_weights.ckpt",
                   {{"preprocessor.featurizer._mel_spec_extractor.mel_scale.fb", {201, 64}}});
  EXPECT_FALSE(front_end() == before);
}

// The makers' instructions unpack the tokenizer and delete its archive. Their config has a path of their own.
TEST(GigaAm, FindsTheFirstReleasesTokenizerInItsFolder) {
  const TemporaryFolder folder;
  const fs::path copy =
      edited_checkpoint(folder, "gigaam-v1-rnnt", "rnnt_model_config.yaml", "tokenizer_all_sets", "/data/elsewhere/");
  const fs::path archive = copy / "tokenizer_all_sets.tar";
  Monitor silent;
  fs::create_directory(copy / "tokenizer_all_sets");
  for (const auto& [member, bytes] : index_tar(Bytes::map(archive), silent)) {
    folder.write(copy / "tokenizer_all_sets" / fs::path(member).filename(), bytes.view());
  }
  fs::remove(archive);
  EXPECT_EQ(gigaam::read_settings(Checkpoint::open(copy, {}, silent)).vocabulary.pieces(),
            settings_of(Oracle("gigaam-v1-rnnt")).vocabulary.pieces());
  EXPECT_TRUE(CheckpointFiles(copy, {}, silent).model_files().contains("tokenizer_all_sets/tokenizer.model"));
}

TEST(GigaAm, TakesTheConfigOfItsOwnHeadFromASharedFolder) {
  const TemporaryFolder folder;
  for (const char* name : {"gigaam-v1", "gigaam-v1-rnnt"}) {
    fs::copy(source_path("tests/fixtures") / name / "checkpoint", folder.path());
  }
  fs::copy(folder / "ctc_model_weights.ckpt", folder / "epoch-3.ckpt");
  Monitor silent;
  for (const std::string name : {"ctc_model_weights.ckpt", "rnnt_model_weights.ckpt", "epoch-3.ckpt"}) {
    const Settings settings = gigaam::read_settings(Checkpoint::open(folder / name, std::nullopt, silent));
    EXPECT_EQ(settings.vocabulary.size(), name.starts_with("rnnt") ? 72 : 34) << name;
  }
}

}  // namespace
}  // namespace voxport::conformer
