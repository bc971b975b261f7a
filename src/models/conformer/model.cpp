#include "models/conformer/model.h"

#include "models/common/window.h"
#include "models/conformer/window_layout.h"

namespace voxport::conformer {
namespace {

std::string describe_heads(const Settings& c) {
  if (!c.transducer) return "CTC";
  const std::string kind = c.is_tdt() ? fmt("TDT with durations {}", join(c.transducer->durations)) : "RNN-T";
  return c.has_ctc() ? kind + ", and CTC" : kind;
}

Facts config_facts(const Settings& c) {
  const ConformerConfig& e = c.encoder;
  Facts facts = {{"width", fmt("{}", e.width)},
                 {"heads", fmt("{}", e.heads)},
                 {"feed-forward", fmt("{}", e.hidden)},
                 {"layers", fmt("{}", e.layers)},
                 {"positions", e.rotary_base > 0 ? fmt("rotary, base {}", e.rotary_base) : "relative"},
                 {"convolution", fmt("{} taps, {} norm", e.kernel, e.conv_layer_norm ? "layer" : "batch")},
                 {"subsampling", fmt("{}", e.subsampling.factor())},
                 {"decoder", describe_heads(c)}};
  if (const auto& [left, right, global_token] = e.context; left || right) {
    const auto frames = [](std::optional<int64_t> limit) { return limit ? fmt("{}", *limit) : "all"; };
    facts.emplace_back("attention", fmt("{} frames before and {} after{}", frames(left), frames(right),
                                        global_token ? ", and a global token" : ""));
  }
  if (const auto& t = c.transducer) {
    facts.emplace_back("predictor", fmt("{}, {} x {}", t->kda ? "KDA" : "LSTM", t->layers, t->width));
  }
  return facts;
}

Facts front_end_facts(const FrontEnd& c) {
  const auto milliseconds = [](int64_t samples) { return static_cast<double>(samples) * 1000 / kRecognizerSampleRate; };
  return {{"kind", fmt("log-mel, 16 kHz, {} ms every {} ms", milliseconds(std::ssize(c.window)), milliseconds(c.hop))},
          {"mels", fmt("{}", c.mels())},
          {"transform", fmt("{} points{}", c.fft_size, c.padding == FrontEnd::Padding::none ? "" : ", centred")},
          {"normalising", c.normalize ? "each mel, over the clip" : "none"}};
}

class ConformerModel : public Model {
 public:
  ConformerModel(Checkpoint checkpoint, Settings settings, Release release)
      : checkpoint_(std::move(checkpoint)), settings_(std::move(settings)), release_(std::move(release)) {}

  ModelFacts facts() const override {
    return {.config = config_facts(settings_),
            .front_end = front_end_facts(settings_.front_end),
            .vocabulary_size = settings_.vocabulary.size(),
            .license = release_.license,
            .credit = release_.credit,
            .warnings = settings_.warnings};
  }

  Layout layout(const LayoutRequest& request) const override {
    const std::string& name = request.layout;
    const Network network(checkpoint_, settings_,
                          settings_.transducer && !name.ends_with("-ctc") ? Head::transducer : Head::ctc);
    Layout layout = name == kTunedLayout              ? tuned_layout(network)
                    : name.starts_with(kWindowLayout) ? window_layout(network, window_of(request))
                    : name.starts_with("onnx-asr")    ? release_.onnx_asr_layout(network)
                                                      : sherpa_layout(network);
    network.check_all_used();
    layout.graphs.front().metadata() = metadata(network);
    return layout;
  }

 private:
  std::map<std::string, std::string> metadata(const Network& network) const {
    std::map<std::string, std::string> entries = to_metadata(settings_.front_end);
    entries.insert(release_.metadata.begin(), release_.metadata.end());
    entries["version"] = "1";
    entries["maintainer"] = "voxport";
    entries["subsampling_factor"] = fmt("{}", settings_.encoder.subsampling.factor());
    if (network.head() == Head::ctc) {
      entries["model_type"] = "EncDecCTCModel";
      entries["vocab_size"] = fmt("{}", settings_.vocabulary.size());
      return entries;
    }
    const TransducerConfig& c = network.transducer();
    entries["model_type"] = "EncDecRNNTBPEModel";
    // For a transducer sherpa-onnx leaves out the blank, sizes the states by pred_hidden, and tells a TDT by its url.
    entries["vocab_size"] = fmt("{}", settings_.vocabulary.size() - 1);
    entries["pred_rnn_layers"] = fmt("{}", c.layers);
    entries["pred_hidden"] = fmt("{}", c.state_width());
    entries["max_symbols"] = fmt("{}", c.max_symbols);
    if (settings_.is_tdt()) {
      entries["url"] += "#tdt";
      entries["durations"] = join(c.durations, ",");
    }
    return entries;
  }

  Checkpoint checkpoint_;
  Settings settings_;
  Release release_;
};

}  // namespace

std::unique_ptr<Model> make_model(const Checkpoint& checkpoint, Settings settings, Release release) {
  return std::make_unique<ConformerModel>(checkpoint, std::move(settings), std::move(release));
}

}  // namespace voxport::conformer
