#include "models/whisper/whisper.h"

#include <algorithm>

#include "checkpoint/tensors/ggml_file.h"
#include "models/common/optimum.h"
#include "models/common/transformers_files.h"
#include "models/whisper/graphs/layouts.h"
#include "models/whisper/graphs/optimum_layout.h"
#include "models/whisper/graphs/tuned_layout.h"
#include "models/whisper/options.h"
#include "models/whisper/recognizer.h"
#include "models/whisper/stored_padding.h"
#include "models/whisper/tables/other_forms.h"
#include "models/whisper/tables/table_layouts.h"
#include "models/whisper/vocabulary/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {
namespace {

std::string without_prefix(const std::string& name, std::string_view prefix) {
  return name.starts_with(prefix) && name != prefix ? name.substr(prefix.size()) : name;
}

// From "faster-whisper-base" to "whisper-base", and from "ggml-base-q5_1" to "base".
std::string without_form(std::string name) {
  name = without_prefix(without_prefix(name, "ggml-"), "faster-");
  const size_t dash = name.rfind('-');
  const auto is_type = [&](const GgmlType& type) { return name.substr(dash + 1) == type.name; };
  return dash != name.npos && dash > 0 && std::ranges::any_of(kGgmlTypes, is_type) ? name.substr(0, dash) : name;
}

class WhisperModel : public Model {
 public:
  explicit WhisperModel(const Checkpoint& checkpoint)
      : was_in_other_form_(is_in_other_form(checkpoint)),
        checkpoint_(in_transformers_form(checkpoint)),
        settings_(checkpoint_),
        tokens_(SpecialTokens::from_checkpoint(checkpoint_)) {}

  ModelFacts facts() const override {
    const Settings& c = settings_;
    return {.config = {{"width", fmt("{}", c.width)},
                       {"encoder", describe(c.encoder)},
                       {"decoder", describe(c.decoder)},
                       {"languages", tokens_.multilingual() ? fmt("{}", tokens_.languages.size()) : "English only"}},
            .front_end = {{"kind", "log-mel spectrogram, 16 kHz, 25 ms every 10 ms"}, {"mels", fmt("{}", c.mels)}},
            .vocabulary_size = c.vocabulary,
            .license = "MIT",
            .credit = "Whisper, by OpenAI"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const std::string name =
        without_prefix(was_in_other_form_ ? without_form(request.model_name) : request.model_name, "whisper-");
    const ByteBpe text = ByteBpe::from_checkpoint(checkpoint_, tokens_.end);
    if (request.layout == kWhisperCppLayout) return for_core_ml(name, text, request.window);
    if (request.layout == kFasterWhisperLayout) return faster_whisper_layout(checked(), settings_, text, tokens_);
    if (request.layout == kGgmlFormat) return for_ggml(name, text);
    const bool tuned = request.layout == kTunedLayout;
    const bool optimum = request.layout == kOptimum;
    // sherpa-onnx's own files are "base-encoder.onnx" and so on.
    const std::string prefix = tuned || optimum ? "" : name + "-";

    const Weights weights(checkpoint_);
    Layout layout = optimum ? optimum_layout(request, checkpoint_, text, tokens_, weights, settings_)
                            : Layout{tuned ? tuned_graphs(request.precision, weights, settings_)
                                           : sherpa_graphs(prefix, weights, settings_)};
    weights.check_all_used();
    layout.graphs[0].metadata() = metadata(name);
    layout.files[prefix + "tokens.txt"] = text.token_list();
    return layout;
  }

 private:
  // Building the network checks the name and the shape of every tensor.
  const Checkpoint& checked() const {
    const Weights weights(checkpoint_);
    sherpa_graphs("", weights, settings_);
    weights.check_all_used();
    return checkpoint_;
  }

  Layout for_ggml(const std::string& name, const ByteBpe& text) const {
    const Checkpoint& checkpoint = checked();
    const std::string obstacle = ggml_obstacle(settings_, tokens_);
    require(obstacle.empty(), "whisper.cpp cannot run it, as {}; `to={}` takes such a model", obstacle,
            kCTranslate2Format);
    return ggml_layout(name, checkpoint, settings_, text, tokens_);
  }

  // whisper.cpp takes the encoder from Core ML, and all else from its own file.
  Layout for_core_ml(const std::string& name, const ByteBpe& text, std::optional<int64_t> window) const {
    Layout layout = whisper_cpp_layout(window, Weights(checkpoint_), settings_);
    if (const std::string obstacle = ggml_obstacle(settings_, tokens_); !obstacle.empty()) {
      layout.notes = {fmt("There is no ggml file, since whisper.cpp cannot run this model: {}.", obstacle)};
      return layout;
    }
    Layout rest = ggml_layout(name, checked(), settings_, text, tokens_);
    layout.table = std::move(rest.table);
    layout.notes = std::move(rest.notes);
    return layout;
  }

  std::map<std::string, std::string> metadata(const std::string& name) const {
    const Settings& c = settings_;
    std::map<std::string, std::string> entries = tokens_.metadata();
    entries.insert({{"model_type", "whisper-" + name},
                    {"version", "1"},
                    {"maintainer", "voxport"},
                    {"n_mels", fmt("{}", c.mels)},
                    {"n_audio_ctx", fmt("{}", c.encoder.positions)},
                    {"n_audio_state", fmt("{}", c.width)},
                    {"n_audio_head", fmt("{}", c.encoder.heads)},
                    {"n_audio_layer", fmt("{}", c.encoder.layers)},
                    {"n_text_ctx", fmt("{}", c.decoder.positions)},
                    {"n_text_state", fmt("{}", c.width)},
                    {"n_text_head", fmt("{}", c.decoder.heads)},
                    {"n_text_layer", fmt("{}", c.decoder.layers)}});
    return entries;
  }

  bool was_in_other_form_;
  Checkpoint checkpoint_;
  Settings settings_;
  SpecialTokens tokens_;
};

}  // namespace

Family family() {
  return {
      .name = "whisper",
      .loader = {kRecognize, load_recognizer},
      .layouts =
          {{"onnx", "sherpa-onnx", {"sherpa_onnx.OfflineRecognizer.from_whisper({encoder}, {decoder}, {tokens.txt})"}},
           {"onnx",
            kOptimum,
            {"optimum.onnxruntime.ORTModelForSpeechSeq2Seq.from_pretrained({plain_folder})",
             "optimum.onnxruntime.ORTModelForSpeechSeq2Seq.from_pretrained({folder}, "
             "encoder_file_name={encoder_model.name}, decoder_file_name={decoder_model_merged.name}, "
             "decoder_with_past_file_name={decoder_model_merged.name})"}},
           {"openvino", kTunedLayout},
           {"openvino",
            kOptimum,
            {R"(openvino_genai.WhisperPipeline({plain_folder}, "CPU"))",
             "optimum.intel.OVModelForSpeechSeq2Seq.from_pretrained({folder}, "
             "encoder_file_name={openvino_encoder_model.name}, decoder_file_name={openvino_decoder_model.name})"}},
           {.format = "coreml", .name = kWhisperCppLayout, .is_partial = true},
           {kCTranslate2Format, kFasterWhisperLayout, {"faster_whisper.WhisperModel({folder})"}},
           {kGgmlFormat, kGgmlFormat, {"pywhispercpp.model.Model({first})"}}},
      .architectures = {"whisper"},
      .is_checkpoint =
          [](const Checkpoint& checkpoint) {
            return is_in_other_form(checkpoint) || has_model_type(checkpoint, "whisper");
          },
      .open = open_as<WhisperModel>,
      .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "").starts_with("whisper"); },
      .unordered_metadata = {"all_language_tokens", "non_speech_tokens"},
      .usual_base = model_with_its_tokenizer,
      .precompute = precompute_padding,
      .options = &option_table()};
}

}  // namespace voxport::whisper
