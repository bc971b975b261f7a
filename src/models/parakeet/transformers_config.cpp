#include "models/parakeet/transformers_config.h"

#include <array>
#include <bit>

#include "base/error.h"
#include "models/common/config_bounds.h"
#include "models/common/transformers_files.h"

namespace voxport::parakeet {
namespace {

// A part of a tensor's name, and what NeMo has there.
constexpr auto kNemoNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"subsampling.layers.", "pre_encode.conv."},
    {"subsampling.linear.", "pre_encode.out."},
    {"encode_positions.", "pos_enc."},
    {".conv.norm.", ".conv.batch_norm."},
    {".relative_k_proj.", ".linear_pos."},
    {".q_proj.", ".linear_q."},
    {".k_proj.", ".linear_k."},
    {".v_proj.", ".linear_v."},
    {".o_proj.", ".linear_out."},
    {"self_attn.bias_", "self_attn.pos_bias_"},
    {"ctc_head.", "ctc_head.decoder_layers.0."},
    {"encoder_projector.", "joint.enc."},
    {"decoder.decoder_projector.", "joint.pred."},
    {"joint.head.", "joint.joint_net.1."},
});

std::string nemo_name(std::string name) {
  for (const auto& [theirs, nemos] : kNemoNames) name = replace_all(name, theirs, nemos);
  return name;
}

conformer::FrontEnd read_extractor(const Checkpoint& checkpoint, int64_t mels) {
  const Config extractor = feature_extractor_config(checkpoint);
  require(static_cast<bool>(extractor),
          "preprocessor_config.json is missing, so its front end is unknown; `base=MODEL` can supply it");
  extractor["sampling_rate"].expect({"16000"});
  extractor["padding_value"].expect({"0"});
  require(extractor["feature_size"].size_or(80) == mels, "{} is not the {} mels that config.json calls for",
          extractor["feature_size"].where(), mels);
  const int64_t fft_size = extractor["n_fft"].size_or(512);
  conformer::FrontEnd front_end =
      conformer::nemo_front_end(mels, integer_within(extractor["win_length"], 2, fft_size, 400), fft_size);
  front_end.hop = checked_hop(extractor["hop_length"].size_or(front_end.hop), fft_size, extractor["hop_length"]);
  // Null turns it off.
  if (extractor.has("preemphasis")) front_end.preemphasis = extractor["preemphasis"].number_or(0);
  return front_end;
}

ConformerConfig read_encoder(const Config& encoder) {
  encoder["model_type"].expect({"parakeet_encoder"});
  encoder["hidden_act"].expect({"silu", "swish"});
  encoder["subsampler_hidden_act"].expect({"relu"});
  encoder["subsampling_factor"].expect({"2", "4", "8", "16"});
  encoder["subsampling_conv_stride"].expect({"2"});
  ConformerConfig c{
      .subsampling = {.kind = SubsamplingConfig::Kind::separable,
                      .stages = std::countr_zero(static_cast<uint64_t>(encoder["subsampling_factor"].size_or(8))),
                      .channels = encoder["subsampling_conv_channels"].size_or(256)},
      .layers = encoder["num_hidden_layers"].size_or(24),
      .width = encoder["hidden_size"].size_or(1024),
      .heads = encoder["num_attention_heads"].size_or(8),
      .hidden = encoder["intermediate_size"].size_or(4096),
      .kernel = odd_size(encoder["conv_kernel_size"], 9),
      .scale_input = encoder["scale_input"].boolean_or(true),
      .bias = encoder["attention_bias"].boolean_or(true)};
  c.subsampling.kernel = odd_size(encoder["subsampling_conv_kernel_size"], 3);
  conformer::check_heads(c, encoder["hidden_size"]);
  require(encoder["convolution_bias"].boolean_or(true) == c.bias,
          "{} differs from attention_bias, which is not supported", encoder["convolution_bias"].where());
  return c;
}

// The blank is last, whatever the tokenizer has there: its converter may add a padding token first.
Vocabulary read_pieces(const Checkpoint& checkpoint, int64_t blank) {
  const Config tokenizer = Config::parse_json(checkpoint.file("tokenizer.json").view(), "tokenizer.json");
  tokenizer["model"]["type"].expect({"BPE"});
  std::map<int64_t, std::string> by_id;
  for (const auto& [piece, id] : added_tokens(checkpoint)) by_id[id] = piece;
  for (const auto& [piece, id] : tokenizer["model"]["vocab"].entries()) {
    by_id[integer_within(id, 0, blank)] = piece;
  }
  std::vector<std::string> pieces;
  for (int64_t id = 0; id < blank; ++id) {
    require(by_id.contains(id), "tokenizer.json has no token {}, but config.json has a vocab_size of {}", id,
            blank + 1);
    pieces.push_back(by_id[id]);
  }
  return conformer::with_blank(std::move(pieces));
}

conformer::TransducerConfig read_transducer(const Config& config, bool is_tdt) {
  config["hidden_act"].expect({"relu"});
  const int64_t width = config["decoder_hidden_size"].size_or(640);
  conformer::TransducerConfig c{.width = width,
                                .layers = config["num_decoder_layers"].size_or(2),
                                .joint_width = width,
                                .max_symbols = conformer::read_max_symbols(config["max_symbols_per_step"])};
  if (!is_tdt) return c;
  c.durations = config["durations"] ? conformer::checked_durations(config["durations"]) : Sizes{0, 1, 2, 3, 4};
  return c;
}

}  // namespace

bool is_transformers_port(const Checkpoint& checkpoint) {
  return has_model_type(checkpoint, "parakeet_ctc") || has_model_type(checkpoint, "parakeet_rnnt") ||
         has_model_type(checkpoint, "parakeet_tdt");
}

conformer::Settings read_transformers_settings(const Checkpoint& checkpoint) {
  const Config config = checkpoint.config("config.json");
  const Config encoder = config["encoder_config"];
  const bool is_ctc = has_model_type(checkpoint, "parakeet_ctc");
  const int64_t blank = config["vocab_size"].size() - 1;
  config[is_ctc ? "pad_token_id" : "blank_token_id"].expect({fmt("{}", blank)});
  conformer::Settings c{.front_end = read_extractor(checkpoint, encoder["num_mel_bins"].size_or(80)),
                        .encoder = read_encoder(encoder),
                        .vocabulary = read_pieces(checkpoint, blank),
                        .scopes = {.encoder = "encoder", .rename = nemo_name}};
  if (is_ctc) {
    c.scopes.ctc = "ctc_head";
    return c;
  }
  c.transducer = read_transducer(config, has_model_type(checkpoint, "parakeet_tdt"));
  c.scopes.embedding = "decoder.embedding";
  c.scopes.recurrence = "decoder.lstm";
  c.scopes.joint = "joint";
  return c;
}

}  // namespace voxport::parakeet
