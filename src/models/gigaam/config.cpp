#include "models/gigaam/config.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/config/config.h"
#include "models/common/config_bounds.h"
#include "models/conformer/nemo_config.h"

namespace voxport::gigaam {
namespace {

using conformer::class_name;
using conformer::Settings;

constexpr std::array<std::string_view, 8> kReleases = {"v1_ctc", "v1_rnnt", "v2_ctc",     "v2_rnnt",
                                                       "v3_ctc", "v3_rnnt", "v3_e2e_ctc", "v3_e2e_rnnt"};

// The first release's front end is a class in its user's script, not NeMo's. Both heads' configs may be in one folder.
Config first_release_config(const Checkpoint& checkpoint) {
  const std::string twin = replace_all(checkpoint.weights_name(), "_weights.ckpt", "_config.yaml");
  Config found;
  for (const std::string& name : checkpoint.file_names()) {
    if (!name.ends_with("model_config.yaml")) continue;
    const Config config = conformer::nemo_config(checkpoint, name);
    const Config front = config["preprocessor"];
    if (class_name(front) != "AudioToMelSpectrogramPreprocessor" || front["_target_"].text().starts_with("nemo."))
      continue;
    if (name == twin) return config;
    if (!found || static_cast<bool>(config["joint"]) == Weights(checkpoint).has("joint")) found = config;
  }
  return found;
}

bool is_on_hub(const Checkpoint& checkpoint) {
  const Config type = checkpoint.config("config.json")["model_type"];
  return type.is_text() && ascii_lower(type.text()).starts_with("gigaam");
}

// The hub nests the package's config in its own.
Config package_config(const Checkpoint& checkpoint) {
  Config pickled = checkpoint.inner_settings()["cfg"];
  if (const Config target = pickled["encoder"]["_target_"];
      target.is_text() && target.text().find("gigaam") != std::string::npos) {
    return pickled;
  }
  return is_on_hub(checkpoint) ? checkpoint.config("config.json")["cfg"]["model"]["cfg"] : Config();
}

// The name of the model that a fine-tune started from; empty for any other checkpoint.
std::string base_name(const Checkpoint& checkpoint) {
  const Config name = checkpoint.inner_settings()["hyper_parameters"]["model_name"];
  if (!name.is_text() || !Weights(checkpoint).has("encoder.pre_encode") || !Weights(checkpoint).has("head")) return {};
  // The package takes a name without a version for v3.
  return std::ranges::count(kReleases, "v3_" + name.text()) > 0 ? "v3_" + name.text() : name.text();
}

std::string russian_labels() {
  return replace_all(R"([" ,а,б,в,г,д,е,ж,з,и,й,к,л,м,н,о,п,р,с,т,у,ф,х,ц,ч,ш,щ,ъ,ы,ь,э,ю,я"])", ",", R"(",")");
}

// What the named release's config says, but with the sizes that the tensors show.
Config preset(const std::string& name, const Checkpoint& checkpoint) {
  require(std::ranges::count(kReleases, name) > 0,
          "it was trained from '{}', whose settings are unknown (those of {} are built in); use `base` to name that "
          "model's folder or hub id",
          name, join(kReleases));
  const Weights w(checkpoint);
  const int64_t width = w.size("encoder.layers.0.norm_out.weight", 0);
  const bool is_v3 = name.starts_with("v3");
  const std::string encoder =
      fmt(R"("_target_": "ConformerEncoder", "n_layers": {}, "d_model": {}, "ff_expansion_factor": {},
             "conv_kernel_size": {}, "self_attention_model": "{}"{})",
          w["encoder.layers"].count(), width, w.size("encoder.layers.0.feed_forward1.linear1.weight", 0) / width,
          w.size("encoder.layers.0.conv.depthwise_conv.weight", 2), name.starts_with("v1") ? "rel_pos" : "rotary",
          is_v3 ? R"(, "subsampling": "conv1d", "subs_kernel_size": 5, "conv_norm_type": "layer_norm")" : "");
  const std::string head =
      name.ends_with("ctc")
          ? ""
          : fmt(R"("decoder": {{"pred_hidden": {}, "pred_rnn_layers": 1}}, "joint": {{"joint_hidden": {}}})",
                w.size("head.decoder.embed.weight", 1), w.size("head.joint.enc.weight", 0));
  const bool has_pieces = name == "v1_rnnt" || name.starts_with("v3_e2e");
  return Config::parse_json(
      fmt(R"({{"model_name": "{}", "preprocessor": {{{}}}, "encoder": {{{}}}, "head": {{{}}}, "labels": {}}})", name,
          is_v3 ? R"("win_length": 320, "n_fft": 320, "center": false)" : "", encoder, head,
          has_pieces ? "null" : russian_labels()),
      "the settings of " + name);
}

void refuse_later_architectures(const Config& config, const Checkpoint& checkpoint) {
  const Config name = config["model_name"];
  const bool is_v4 = (name.is_text() && name.text().starts_with("v4")) || base_name(checkpoint).starts_with("v4") ||
                     class_name(config["encoder"]).starts_with("Zap") ||
                     (is_on_hub(checkpoint) &&
                      ascii_lower(checkpoint.file("config.json").view()).find("zapformer") != std::string::npos);
  require(!is_v4, "this is GigaAM v4 (Zapformer), another architecture, which is not supported; v1, v2 and v3 are");
  require(config || !is_on_hub(checkpoint),
          "config.json has no cfg.model.cfg, as that of GigaAM v3 does; v4 and later are not supported");
}

conformer::FrontEnd read_front_end(const Config& front) {
  conformer::expect_keys(front, "_target_ sample_rate features win_length hop_length n_fft center mel_scale mel_norm");
  front["sample_rate"].expect({"16000"});
  front["mel_scale"].expect({"htk"});
  front["mel_norm"].expect({});
  const int64_t frame = front["win_length"].size_or(400);
  require(front["n_fft"].size_or(400) == frame, "{} differs from win_length, which is not supported",
          front["n_fft"].where());
  conformer::FrontEnd result =
      conformer::gigaam_front_end(front["features"].size_or(64), frame, front["center"].boolean_or(true));
  result.hop = checked_hop(front["hop_length"].size_or(result.hop), frame, front["hop_length"]);
  return result;
}

ConformerConfig read_encoder(const Config& encoder) {
  require(class_name(encoder) == "ConformerEncoder",
          "{} is {}, which is not supported; expected the ConformerEncoder of GigaAM v1 to v3",
          encoder["_target_"].where(), encoder["_target_"].text());
  conformer::expect_keys(
      encoder,
      "_target_ feat_in n_layers d_model n_heads ff_expansion_factor conv_kernel_size conv_norm_type "
      "subsampling subs_kernel_size subsampling_factor self_attention_model pos_emb_max_len "
      "apply_rope_before_projections flash_attn activation_checkpointing");
  encoder["subsampling"].expect({"conv2d", "conv1d", "striding"});
  encoder["self_attention_model"].expect({"rotary", "rel_pos"});
  encoder["apply_rope_before_projections"].expect({"true"});
  ConformerConfig c = conformer::read_encoder_sizes(encoder, /*default_heads=*/16);
  if (encoder["subsampling"].text_or("") == "conv1d") c.subsampling.kind = SubsamplingConfig::Kind::conv1d;
  c.subsampling.kernel = odd_size(encoder["subs_kernel_size"], 3);
  if (encoder["self_attention_model"].text_or("rotary") == "rotary") {
    require(c.width % (2 * c.heads) == 0, "{} gives heads of an odd size, which cannot be rotated",
            encoder["n_heads"].where());
    // The makers pass the length of their table as its base.
    c.rotary_base = encoder["pos_emb_max_len"].size_or(5000);
  }
  return c;
}

// The stored path of the tokenizer is one on the makers' machine; their loader looks for it beside the weights.
Vocabulary read_vocabulary(const Config& config, const Checkpoint& checkpoint) {
  const Config decoding = config["decoding"];
  const std::string model = config["model_name"].text_or("");
  const Config labels = decoding["vocabulary"] ? decoding["vocabulary"] : config["labels"];
  if (labels && !labels.items().empty() && !decoding["model_path"] && model != "v1_rnnt") {
    return conformer::labels_and_blank(labels);
  }
  const std::string own = fs::path(checkpoint.weights_name()).stem().string() + "_tokenizer.model";
  const std::string usual = is_on_hub(checkpoint) || model.empty() ? "tokenizer.model" : model + "_tokenizer.model";
  for (const std::string& name : {own, usual, std::string("tokenizer.model")}) {
    if (checkpoint.has_file(name)) return conformer::pieces_and_blank(checkpoint.file(name), name);
  }
  return conformer::pieces_and_blank(checkpoint.file(usual), usual);
}

conformer::TransducerConfig read_transducer(const Config& config) {
  const Config head = config["head"];
  const Config limit = config["decoding"]["max_symbols_per_step"];
  return {.width = head["decoder"]["pred_hidden"].size(),
          .layers = head["decoder"]["pred_rnn_layers"].size(),
          .joint_width = head["joint"]["joint_hidden"].size(),
          .max_symbols = conformer::read_max_symbols(limit),
          .zero_start = true};
}

Settings read_package_settings(const Config& config, const Checkpoint& checkpoint) {
  const Weights w(checkpoint);
  const std::string root = w.has("model.encoder") ? "model." : "";
  const bool has_transducer = w.has(root + "head.joint");
  require(has_transducer || w.has(root + "head.decoder_layers"),
          "{} has neither a CTC nor an RNN-T head; GigaAM's ssl and emo models do not recognise speech",
          checkpoint.weights_name());
  Settings c{.front_end = read_front_end(config["preprocessor"]),
             .encoder = read_encoder(config["encoder"]),
             .vocabulary = read_vocabulary(config, checkpoint),
             .scopes = {.encoder = root + "encoder", .unused = {root + "preprocessor"}}};
  config["encoder"]["feat_in"].expect({fmt("{}", c.front_end.mels())});
  take_stored_buffers(c.front_end, checkpoint, root + "preprocessor.", conformer::MelExtractor::torchaudio);
  if (has_transducer) {
    c.transducer = read_transducer(config);
    c.scopes.embedding = root + "head.decoder.embed";
    c.scopes.recurrence = root + "head.decoder.lstm";
    c.scopes.joint = root + "head.joint";
  } else {
    c.scopes.ctc = root + "head";
  }
  // A fine-tune also saves the modules that only training has.
  if (base_name(checkpoint).empty()) return c;
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    const std::string scope = name.substr(0, name.find('.'));
    if (scope != "encoder" && scope != "head" && scope != c.scopes.unused.back()) c.scopes.unused.push_back(scope);
  }
  return c;
}

}  // namespace

bool is_checkpoint(const Checkpoint& checkpoint) {
  return is_on_hub(checkpoint) || package_config(checkpoint) || !base_name(checkpoint).empty() ||
         first_release_config(checkpoint);
}

Settings read_settings(const Checkpoint& checkpoint) {
  const Config config = package_config(checkpoint);
  refuse_later_architectures(config, checkpoint);
  if (config) return read_package_settings(config, checkpoint);
  if (const std::string name = base_name(checkpoint); !name.empty()) {
    return read_package_settings(preset(name, checkpoint), checkpoint);
  }
  return read_nemo_settings(first_release_config(checkpoint), checkpoint, conformer::MelExtractor::torchaudio);
}

int version_of(const Settings& settings) {
  if (settings.encoder.rotary_base == 0) return 1;
  return settings.encoder.subsampling.kind == SubsamplingConfig::Kind::conv1d ? 3 : 2;
}

bool is_multilingual(const Checkpoint& checkpoint) {
  return package_config(checkpoint)["model_name"].text_or("").starts_with("multilingual");
}

}  // namespace voxport::gigaam
