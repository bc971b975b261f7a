#include "models/unsupported.h"

#include <array>

#include "base/ascii.h"

namespace voxport {
namespace {

using Description = std::pair<std::string_view, std::string_view>;

// By how transformers' `model_type`, FunASR's `model` or NeMo's class starts, in lower case. The first match counts.
constexpr auto kOtherArchitectures = std::to_array<Description>({
    {"bark", "Bark"},
    {"canary", "Canary"},
    {"cohere_asr", "Cohere's recognizer"},
    {"data2vec", "data2vec"},
    {"encdecmultitask", "Canary"},
    {"encdecspeakerlabel", "one of NeMo's speaker models, such as TitaNet"},
    {"fastpitch", "FastPitch"},
    {"granite_speech", "Granite Speech"},
    {"kyutai_speech_to_text", "Kyutai's streaming recognizer"},
    {"moonshine", "Moonshine"},
    {"nemotron_asr_streaming", "Nemotron's streaming recognizer"},
    {"omniasr", "Omnilingual ASR"},
    {"parakeet_encoder", "Parakeet's encoder without a head"},
    {"paraformer", "Paraformer"},
    {"qwen2_audio", "Qwen2-Audio"},
    {"qwen3_asr", "Qwen3-ASR"},
    {"seamless_m4t", "SeamlessM4T"},
    {"sew", "SEW"},
    {"sortformer", "Sortformer"},
    {"speech-encoder-decoder", "a speech encoder with a text decoder"},
    {"speech_to_text", "Speech2Text"},
    {"unispeech", "UniSpeech"},
    {"vits", "transformers' VITS, as in MMS-TTS"},
    {"voxtral", "Voxtral"},
    {"wav2vec2-bert", "w2v-BERT"},
    {"wav2vec2-conformer", "wav2vec2 with Conformer blocks"},
    {"wavlm", "WavLM"},
});

// By how a tensor's name starts.
constexpr auto kOtherToolkits = std::to_array<Description>({
    {"w2v_encoder.", "a fairseq checkpoint; use the model as transformers saves it"},
    {"post_extract_proj.", "a fairseq checkpoint; use the model as transformers saves it"},
    {"encoder_embed.", "an icefall checkpoint, such as a Zipformer, which voxport does not support"},
});

}  // namespace

std::string other_architecture(const Config& setting) {
  const std::string stated = setting.text();
  const std::string name = ascii_lower(stated.substr(stated.rfind('.') + 1));
  for (const auto& [start, title] : kOtherArchitectures) {
    if (name.starts_with(start))
      return fmt("it is {} ('{}' in {}), which voxport does not support", title, stated, setting.where());
  }
  return fmt("its architecture, '{}' ({}), is unknown", stated, setting.where());
}

std::string quantized_weights(const Config& config) {
  const Config stated = config["quantization_config"];
  std::string method;
  if (stated["quant_method"].is_text()) {
    method = stated["quant_method"].text();
  } else if (stated.has("load_in_8bit")) {
    method = "bitsandbytes";
  } else if (config["quantization"].has("bits")) {
    method = "MLX";
  } else {
    return {};
  }
  return fmt("its weights were quantized with {}, which voxport does not read; use the model as it was before", method);
}

std::string other_toolkit(const Checkpoint& checkpoint) {
  if (checkpoint.has_file("hyperparams.yaml")) return "it is a SpeechBrain model, which voxport does not support";
  const Config json = checkpoint.config("config.json");
  if (json["target"].is_text() && json["target"].text().starts_with("nemo."))
    return "it is a NeMo model that was converted for MLX; use the .nemo that it was made from";
  if (checkpoint.config("config.yaml").has("token_list") && checkpoint.config("config.yaml").has("required"))
    return "it is an ESPnet model, which voxport does not support";
  for (const auto& [start, description] : kOtherToolkits) {
    const auto found = checkpoint.tensors().lower_bound(std::string(start));
    if (found != checkpoint.tensors().end() && found->first.starts_with(start)) return fmt("it is {}", description);
  }
  return {};
}

}  // namespace voxport
