#include "models/wespeaker/wespeaker.h"

#include "models/common/config_bounds.h"
#include "models/common/preprocessor.h"
#include "models/common/pyannote_files.h"
#include "models/tasks/recognizer.h"
#include "models/wespeaker/embedder.h"
#include "models/wespeaker/network.h"

namespace voxport::wespeaker {
namespace {

// Of a fixed window: the samples, which are those that the segmentation sees, and the voices that are pooled at once.
constexpr int64_t kUsualWindow = int64_t{10} * kRecognizerSampleRate;
constexpr int64_t kVoicesAtOnce = 16;

int64_t bands_of(const Checkpoint& checkpoint) {
  const Config settings = pyannote_settings(checkpoint);
  settings["frame_length"].expect({"25", "25.0"});
  settings["frame_shift"].expect({"10", "10.0"});
  settings["window_type"].expect({"hamming"});
  settings["use_energy"].expect({"false"});
  settings["round_to_power_of_two"].expect({"true"});
  settings["snip_edges"].expect({"true"});
  settings["fbank_centering_span"].expect({});
  return integer_within(settings["num_mel_bins"], 8, 256, 80);
}

class WeSpeakerModel : public Model {
 public:
  explicit WeSpeakerModel(const Checkpoint& checkpoint) : checkpoint_(checkpoint), bands_(bands_of(checkpoint)) {}

  ModelFacts facts() const override {
    return {.config = {{"network", "ResNet with statistics pooling"}},
            .front_end = {{"kind", "Kaldi filter bank, 16 kHz"}, {"bands", fmt("{}", bands_)}},
            .license = "CC-BY-4.0",
            .credit = "ResNet34, by the WeSpeaker contributors"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const Weights weights(checkpoint_);
    const Weights w = weights["resnet"];
    Layout layout;
    Shape features = {Dim::named("B"), Dim::named("T"), bands_};
    const bool windowed = request.layout == kWindowLayout;
    if (windowed) {
      layout.graphs.push_back(window_preprocessor(
          request.window.value_or(kUsualWindow),
          [&](const Value& audio, const Value& lengths) { return filter_bank(audio, lengths, bands_); }));
      features = layout.graphs[0].outputs()[0].value.shape();
    }

    Graph model("model");
    const Value frames = trunk(model.input("feats", DType::f32, features), w);
    // sherpa-onnx reads the first output, which is that of all the frames.
    if (request.layout != kTunedLayout && !windowed) {
      const Value all = broadcast(scalar(1, DType::f32), {frames.dim(0), 1, frames.dim(1)});
      // With a copy of the weights, so that the file needs no other beside it.
      model.output("embs", squeeze(embeddings(frames, all, Weights(checkpoint_)["resnet"]), 1));
    }
    model.output("frames", frames);

    Graph pooling("pooling");
    const Value given =
        pooling.input("frames", DType::f32, windowed ? frames.shape() : frames.shape_with(1, Dim::named("F")));
    const Shape masks = {given.dim(0), windowed ? kVoicesAtOnce : Dim::named("S"), given.dim(1)};
    pooling.output("embs", embeddings(given, pooling.input("weights", DType::f32, masks), w));
    weights.check_all_used();

    model.metadata() = {{"framework", "wespeaker"},
                        {"language", "any"},
                        {"sample_rate", fmt("{}", kRecognizerSampleRate)},
                        {"normalize_samples", "0"},
                        {"feature_normalize_type", "global-mean"},
                        {"output_dim", pooling.outputs()[0].value.dim(2).text()}};
    layout.graphs.insert(layout.graphs.end(), {model, pooling});
    return layout;
  }

 private:
  Checkpoint checkpoint_;
  int64_t bands_;
};

}  // namespace

Family family() {
  return {
      .name = "wespeaker",
      .loader = {kEmbed, load_embedder},
      .layouts = {{"onnx", "sherpa-onnx", {"sherpa_onnx.SpeakerEmbeddingExtractorConfig({model})"}},
                  {"coreml", kWindowLayout}},
      .is_checkpoint = [](const Checkpoint& checkpoint) { return has_pyannote_class(checkpoint, "WeSpeakerResNet34"); },
      .open = open_as<WeSpeakerModel>};
}

}  // namespace voxport::wespeaker
