#include "models/whisper/whisper.h"

#include "models/common/transformers_files.h"
#include "models/whisper/graphs/layouts.h"
#include "models/whisper/graphs/tuned_layout.h"
#include "models/whisper/options.h"
#include "models/whisper/recognizer.h"
#include "models/whisper/stored_padding.h"
#include "models/whisper/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {
namespace {

class WhisperModel : public Model {
 public:
  explicit WhisperModel(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint), settings_(checkpoint), tokens_(SpecialTokens::from_checkpoint(checkpoint)) {}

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
    if (request.layout == kWhisperCppLayout) return whisper_cpp_layout(request.window, Weights(checkpoint_), settings_);
    const bool tuned = request.layout == kTunedLayout;
    // sherpa-onnx's own files are "base-encoder.onnx" and so on.
    std::string name = request.model_name;
    if (name.starts_with("whisper-") && name != "whisper-") name.erase(0, name.find('-') + 1);
    const std::string prefix = tuned ? "" : name + "-";

    const Weights weights(checkpoint_);
    std::vector<Graph> graphs =
        tuned ? tuned_graphs(request.precision, weights, settings_) : sherpa_graphs(prefix, weights, settings_);
    weights.check_all_used();
    graphs[0].metadata() = metadata(name);
    return {std::move(graphs),
            {{prefix + "tokens.txt", ByteBpe::from_checkpoint(checkpoint_, tokens_.end).token_list()}}};
  }

 private:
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

  Checkpoint checkpoint_;
  Settings settings_;
  SpecialTokens tokens_;
};

}  // namespace

Family family() {
  return {
      .name = "whisper",
      .loader = {kRecognize, load_recognizer},
      .layouts = {{"onnx",
                   "sherpa-onnx",
                   {"sherpa_onnx.OfflineRecognizer.from_whisper({encoder}, {decoder}, {tokens.txt})"}},
                  {.format = "coreml", .name = kWhisperCppLayout, .is_partial = true}},
      .architectures = {"whisper"},
      .is_checkpoint = [](const Checkpoint& checkpoint) { return has_model_type(checkpoint, "whisper"); },
      .open = open_as<WhisperModel>,
      .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "").starts_with("whisper"); },
      .unordered_metadata = {"all_language_tokens", "non_speech_tokens"},
      .precompute = precompute_padding,
      .options = &option_table()};
}

}  // namespace voxport::whisper
