#include "models/conformer/nemo_config.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "checkpoint/archive/tar.h"
#include "models/common/config_bounds.h"
#include "models/tasks/recognizer.h"

namespace voxport::conformer {
namespace {

constexpr int64_t kMaxContext = 1 << 20;
constexpr int64_t kMaxTaps = 1024;

void expect_class(const Config& section, std::initializer_list<std::string_view> supported) {
  if (std::ranges::find(supported, class_name(section)) != supported.end()) return;
  fail("{} is {}, which is not supported; expected {}", section["_target_"].where(), section["_target_"].text(),
       join(supported, " or "));
}

// NeMo takes a length in samples or in seconds.
int64_t samples_of(const Config& front, const std::string& key, double default_seconds) {
  if (const Config count = front["n_" + key]) return count.size();
  const double seconds = front[key].number_or(default_seconds);
  require(seconds * kRecognizerSampleRate >= 1 && seconds <= 1, "{} is {}; expected up to a second", front[key].where(),
          seconds);
  return static_cast<int64_t>(seconds * kRecognizerSampleRate);
}

double log_guard(const Config& setting) {
  if (setting.is_text()) {
    setting.expect({"tiny", "eps"});
    return setting.text() == "tiny" ? std::numeric_limits<float>::min() : std::numeric_limits<float>::epsilon();
  }
  const double guard = setting.number_or(0x1p-24);
  require(guard > 0 && guard < std::numeric_limits<float>::max(), "{} is {}; expected a small positive number",
          setting.where(), guard);
  return guard;
}

void check_front_end(const Config& front, MelExtractor extractor) {
  expect_class(front, {"AudioToMelSpectrogramPreprocessor"});
  expect_keys(front,
              "_target_ sample_rate window_size window_stride n_window_size n_window_stride window normalize n_fft "
              "preemph features lowfreq highfreq log log_zero_guard_type log_zero_guard_value frame_splicing exact_pad "
              "pad_value mag_power mel_norm mel_scale use_torchaudio stft_exact_pad stft_conv "
              // These act only in training.
              "dither pad_to rng nb_augmentation_prob nb_max_freq");
  front["sample_rate"].expect({"16000"});
  front["window"].expect({"hann", "hamming"});
  require(front["window"] || !front.has("window"), "{} is null; expected hann or hamming", front["window"].where());
  front["normalize"].expect({"per_feature", "NA"});
  front["log"].expect({"true"});
  front["log_zero_guard_type"].expect({"add", "clamp"});
  front["frame_splicing"].expect({"1"});
  front["pad_value"].expect({"0"});
  front["mag_power"].expect({"2"});
  front["mel_norm"].expect({"slaney"});
  front["mel_scale"].expect({"slaney", "htk"});
  for (const char* key : {"exact_pad", "stft_exact_pad", "stft_conv"}) front[key].expect({"false"});
  if (extractor == MelExtractor::nemo) front["use_torchaudio"].expect({"false"});
}

FrontEnd read_front_end(const Config& front, MelExtractor extractor) {
  check_front_end(front, extractor);
  const bool torchaudio = extractor == MelExtractor::torchaudio;
  // A key that is absent has NeMo's default, and one that is null turns its step off.
  const auto is_on = [&](std::string_view key) { return !front.has(key) || front[key]; };
  const int64_t window = samples_of(front, "window_size", 0.02);
  const int64_t fft_size = front["n_fft"].size_or(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window))));
  const bool htk = front["mel_scale"].text_or(torchaudio ? "htk" : "slaney") == "htk";
  const MelOptions mels{.bands = front["features"].size_or(64),
                        .fft_size = fft_size,
                        .low = front["lowfreq"].number_or(0),
                        .high = front["highfreq"].number_or(kRecognizerSampleRate / 2.0),
                        .scale = htk ? MelOptions::Scale::htk : MelOptions::Scale::slaney,
                        .equal_areas = is_on("mel_norm")};
  const bool clamp = front["log_zero_guard_type"].text_or("add") == "clamp";
  const double guard = log_guard(front["log_zero_guard_value"]);
  const Config stride = front["n_window_stride"] ? front["n_window_stride"] : front["window_stride"];
  const auto make_window = front["window"].text_or("hann") == "hann" ? hann_window : hamming_window;
  return {.window = make_window(window, /*periodic=*/torchaudio),
          .fft_size = fft_size,
          .hop = checked_hop(samples_of(front, "window_stride", 0.01), fft_size, stride),
          .filters = make_tensor(mel_filters(mels)),
          .padding = torchaudio ? FrontEnd::Padding::reflect : FrontEnd::Padding::zeros,
          .preemphasis = is_on("preemph") ? front["preemph"].number_or(0.97) : 0,
          .guard = clamp ? 0 : guard,
          .floor = clamp ? guard : 0,
          .normalize = is_on("normalize") && front["normalize"].text_or("") != "NA"};
}

void refuse_streaming_only(const Config& encoder) {
  const auto refuse_if = [&](bool is_streaming, std::string_view key) {
    require(!is_streaming,
            "{} makes this a cache-aware streaming model, which is not supported; use an offline or a unified one",
            encoder[key].where());
  };
  refuse_if(encoder["att_context_style"].text_or("") == "chunked_limited", "att_context_style");
  refuse_if(encoder["causal_downsampling"].boolean_or(false), "causal_downsampling");
  const Config convolution = encoder["conv_context_size"];
  refuse_if(convolution.is_text() && convolution.text() == "causal", "conv_context_size");
}

AttentionContext read_context(const Config& encoder) {
  encoder["self_attention_model"].expect({"rel_pos", "rel_pos_local_attn"});
  encoder["att_context_style"].expect({"regular", "chunked_limited_with_rc"});
  encoder["conv_context_style"].expect({"regular", "dcc"});
  const bool is_local = encoder["self_attention_model"].text_or("") == "rel_pos_local_attn";
  // A unified model is also trained in chunks, but NeMo gives it the whole clip unless it is told to stream.
  if (!is_local && encoder["att_context_style"].text_or("regular") != "regular") return {};

  const Config stated = encoder["att_context_size"];
  std::vector<Config> sides = stated ? stated.items() : std::vector<Config>();
  // Of several that training draws from, the first is for inference.
  if (!sides.empty() && sides[0].is_list()) sides = sides[0].items();
  require(sides.size() == 2 || (sides.empty() && !is_local), "{} is not [left, right]", stated.where());
  const auto limit = [&](size_t side) {
    const int64_t frames = sides.empty() ? -1 : integer_within(sides[side], -1, kMaxContext);
    return frames < 0 ? std::nullopt : std::optional(frames);
  };
  AttentionContext context{.left = limit(0), .right = limit(1)};
  if (!is_local) return context;
  // With unequal sides, NeMo's local attention adds the positions' scores to the wrong keys.
  require(context.left > 0 && context.left == context.right,
          "{} is not supported; rel_pos_local_attn needs the same number of frames on both sides", stated.where());
  encoder["global_tokens"].expect({"0", "1"});
  encoder["global_attn_separate"].expect({"false"});
  context.global_token = encoder["global_tokens"].integer_or(0) == 1;
  return context;
}

ConformerConfig read_encoder(const Config& encoder) {
  expect_class(encoder, {"ConformerEncoder"});
  refuse_streaming_only(encoder);
  expect_keys(encoder,
              "_target_ feat_in feat_out n_layers d_model n_heads ff_expansion_factor conv_kernel_size conv_norm_type "
              "subsampling subsampling_factor subsampling_conv_channels causal_downsampling self_attention_model "
              "att_context_size att_context_style xscaling use_bias global_tokens global_attn_separate "
              // These do not change what is computed, unless with an option that is refused.
              "untie_biases pos_emb_max_len subsampling_conv_chunking_factor reduction_position reduction_factor "
              "att_context_probs att_chunk_context_size conv_context_style global_tokens_spacing "
              "use_pytorch_sdpa use_pytorch_sdpa_backends "
              "sync_max_audio_length dropout dropout_pre_encoder dropout_emb dropout_att stochastic_depth_drop_prob "
              "stochastic_depth_mode stochastic_depth_start_layer");
  encoder["subsampling"].expect({"dw_striding", "striding"});
  ConformerConfig c = read_encoder_sizes(encoder, /*default_heads=*/4);
  encoder["feat_out"].expect({"-1", fmt("{}", c.width)});
  if (encoder["subsampling"].text_or("") == "dw_striding") c.subsampling.kind = SubsamplingConfig::Kind::separable;
  const Config channels = encoder["subsampling_conv_channels"];
  if (channels.integer_or(-1) != -1) c.subsampling.channels = channels.size();
  c.scale_input = encoder["xscaling"].boolean_or(true);
  c.bias = encoder["use_bias"].boolean_or(true);
  c.context = read_context(encoder);
  return c;
}

KdaConfig read_kda(const Config& prednet) {
  prednet["kda_expand_v"].expect({"1"});
  return {.heads = prednet["kda_num_heads"].size(),
          .head_size = prednet["kda_head_dim"].size(),
          .taps = integer_within(prednet["kda_conv_size"], 2, kMaxTaps),
          .final_norm = prednet["kda_final_norm"].boolean()};
}

std::vector<int64_t> read_durations(const Config& config) {
  const Config extra = config["joint"]["num_extra_outputs"];
  if (extra.integer_or(0) == 0) return {};
  config["decoding"]["big_blank_durations"].expect({"[]"});
  for (const Config& list : {config["decoding"]["durations"], config["loss"]["tdt_kwargs"]["durations"],
                             config["model_defaults"]["tdt_durations"]}) {
    if (!list || list.items().empty()) continue;
    std::vector<int64_t> durations = checked_durations(list);
    require(std::ssize(durations) == extra.integer(), "{} has {} entries, but {} is {}", list.where(), durations.size(),
            extra.where(), extra.integer());
    return durations;
  }
  fail("{} is {}, but decoding.durations is missing; a TDT is supported, a multi-blank transducer is not",
       extra.where(), extra.integer());
}

TransducerConfig read_transducer(const Config& config) {
  const Config decoder = config["decoder"];
  const Config prednet = decoder["prednet"];
  const Config jointnet = config["joint"]["jointnet"];
  expect_class(decoder, {"RNNTDecoder", "KDATransducerDecoder"});
  expect_class(config["joint"], {"RNNTJoint"});
  const bool is_kda = class_name(decoder) != "RNNTDecoder";
  expect_keys(prednet, fmt("pred_hidden pred_rnn_layers rnn_hidden_size t_max dropout forget_gate_bias "
                           "weights_init_scale hidden_hidden_bias_scale{}",
                           is_kda ? " kda_num_heads kda_head_dim kda_expand_v kda_conv_size kda_final_norm" : ""));
  expect_keys(jointnet, "joint_hidden encoder_hidden pred_hidden activation dropout");
  decoder["normalization_mode"].expect({});
  decoder["blank_as_pad"].expect({"true"});
  prednet["rnn_hidden_size"].expect({"-1"});
  jointnet["activation"].expect({"relu"});

  const Config greedy = config["decoding"]["greedy"];
  const Config limit = greedy["max_symbols"] ? greedy["max_symbols"] : greedy["max_symbols_per_step"];
  return {.width = prednet["pred_hidden"].size(),
          .layers = prednet["pred_rnn_layers"].size(),
          .joint_width = jointnet["joint_hidden"].size(),
          .kda = is_kda ? std::optional(read_kda(prednet)) : std::nullopt,
          .durations = read_durations(config),
          .max_symbols = read_max_symbols(limit)};
}

// An archive puts a random prefix before each file's name. A bare config names the tokenizer's folder, which GigaAM v1
// comes with as a tar of its own.
Vocabulary read_tokenizer(const Config& tokenizer, const Checkpoint& checkpoint) {
  constexpr std::string_view kUsualName = "tokenizer.model";
  constexpr std::string_view kGigaAmTokenizerFolder = "tokenizer_all_sets";
  tokenizer["type"].expect({"bpe"});
  const std::string path = tokenizer["model_path"].text_or(kUsualName);
  const std::string stated = path.substr(path.find_last_of(":/\\") + 1);
  const std::vector<std::string> names = checkpoint.file_names();
  if (!checkpoint.has_file(stated)) {
    // The config's path is one on its makers' machine, and their script replaces it.
    const fs::path folder = (fs::path(tokenizer["dir"].text_or("")) / "").parent_path().filename();
    for (const fs::path& each : {folder, fs::path(kGigaAmTokenizerFolder)}) {
      const std::string name = (each / kUsualName).string();
      if (each.native().starts_with("tokenizer") && checkpoint.has_file(name))
        return pieces_and_blank(checkpoint.file(name), name);
    }
    for (const std::string& name : names) {
      if (name.ends_with(kUsualName)) return pieces_and_blank(checkpoint.file(name), name);
      if (!name.starts_with("tokenizer") || !name.ends_with(".tar")) continue;
      Monitor silent;
      for (const auto& [member, bytes] : with_context(name, [&] { return index_tar(checkpoint.file(name), silent); })) {
        if (fs::path(member).filename() == kUsualName) return pieces_and_blank(bytes, name);
      }
    }
  }
  return pieces_and_blank(checkpoint.file(stated), stated);
}

Vocabulary read_vocabulary(const Config& config, const Checkpoint& checkpoint) {
  if (config["tokenizer"]) return read_tokenizer(config["tokenizer"], checkpoint);
  for (const Config& labels : {config["joint"]["vocabulary"], config["decoder"]["vocabulary"]}) {
    if (labels) return labels_and_blank(labels);
  }
  return labels_and_blank(config["labels"]);
}

}  // namespace

Settings read_nemo_settings(const Config& config, const Checkpoint& checkpoint, MelExtractor extractor) {
  const Weights w(checkpoint);
  const bool has_transducer = w.has("joint");
  const std::string ctc = has_transducer ? "ctc_decoder" : "decoder";
  require(has_transducer || w.has("decoder.decoder_layers"),
          "{} has neither a CTC nor a transducer head; only models that were trained to recognise speech with one of "
          "those are supported",
          checkpoint.weights_name());
  if (!has_transducer) expect_class(config["decoder"], {"ConvASRDecoder"});
  Settings c{.front_end = read_front_end(config["preprocessor"], extractor),
             .encoder = read_encoder(config["encoder"]),
             .vocabulary = read_vocabulary(config, checkpoint),
             .scopes = {.encoder = "encoder", .ctc = w.has(ctc) ? ctc : "", .unused = {"preprocessor"}}};
  config["encoder"]["feat_in"].expect({fmt("{}", c.front_end.mels())});
  take_stored_buffers(c.front_end, checkpoint, "preprocessor.", extractor);
  if (has_transducer) {
    c.transducer = read_transducer(config);
    c.scopes.embedding = "decoder.prediction.embed";
    c.scopes.recurrence = c.transducer->kda ? "decoder.prediction.dec_rnn" : "decoder.prediction.dec_rnn.lstm";
    c.scopes.joint = "joint";
  }
  if (const Config strategy = config["decoding"]["strategy"]; !strategy.text_or("greedy").starts_with("greedy")) {
    c.warnings.push_back(fmt("{} is {}, but voxport decodes greedily unless it is given `beam_size`.", strategy.where(),
                             strategy.text()));
  }
  return c;
}

Config nemo_config(const Checkpoint& checkpoint, std::string_view file_name) {
  const Config config = checkpoint.config(file_name);
  return config["model"]["encoder"] ? config["model"] : config;
}

}  // namespace voxport::conformer
