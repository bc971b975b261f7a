#include "models/pyannet/pyannet.h"

#include "graph/ops.h"
#include "models/common/pyannote_files.h"
#include "models/pyannet/network.h"
#include "models/pyannet/segmenter.h"
#include "models/tasks/recognizer.h"

namespace voxport::pyannet {
namespace {

constexpr std::string_view kModelType = "pyannote-segmentation-3.0";

class PyanNetModel : public Model {
 public:
  explicit PyanNetModel(const Checkpoint& checkpoint) : checkpoint_(checkpoint), settings_(checkpoint) {}

  ModelFacts facts() const override {
    const Settings& c = settings_;
    return {.config = {{"LSTM", fmt("{} layers of {}, in both directions", c.lstm_layers, c.lstm_width)},
                       {"speakers", fmt("{} in a window, {} at once", c.speakers, c.most_at_once)}},
            .front_end = {{"kind", "SincNet, 16 kHz"},
                          {"window", fmt("{} samples", c.window)},
                          {"hop", fmt("{} samples", c.frame_step())}},
            .license = "CC-BY-4.0",
            .credit = "PyanNet, by Hervé Bredin and the pyannote contributors"};
  }

  // sherpa-onnx's signature serves every layout.
  Layout layout(const LayoutRequest& request) const override {
    const Settings& c = settings_;
    const bool windowed = request.layout == kWindowLayout;
    if (windowed && request.window.value_or(c.window) != c.window) {
      fail_usage("it was trained on windows of {} s; leave out `window`",
                 static_cast<double>(c.window) / kRecognizerSampleRate);
    }
    const Weights weights(checkpoint_);
    Graph graph("model");
    const Value audio =
        graph.input("x", DType::f32, windowed ? Shape{1, 1, c.window} : Shape{Dim::named("N"), 1, Dim::named("T")});
    graph.output("y", log_probabilities(reshape(audio, {audio.dim(0), audio.dim(2), 1}), weights, c));
    weights.check_all_used();
    graph.metadata() = {{"model_type", std::string(kModelType)},
                        {"sample_rate", fmt("{}", kRecognizerSampleRate)},
                        {"window_size", fmt("{}", c.window)},
                        {"receptive_field_size", fmt("{}", c.frame_samples())},
                        {"receptive_field_shift", fmt("{}", c.frame_step())},
                        {"num_speakers", fmt("{}", c.speakers)},
                        {"powerset_max_classes", fmt("{}", c.most_at_once)},
                        {"num_classes", graph.outputs()[0].value.dim(2).text()}};
    return {{graph}};
  }

 private:
  Checkpoint checkpoint_;
  Settings settings_;
};

}  // namespace

Family family() {
  return {.name = "pyannet",
          .loader = {kSegment, load_segmenter},
          .layouts = {{"onnx", "sherpa-onnx", {"sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig({model})"}},
                      {"coreml", kWindowLayout}},
          .is_checkpoint = [](const Checkpoint& checkpoint) { return has_pyannote_class(checkpoint, "PyanNet"); },
          .open = open_as<PyanNetModel>,
          .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "") == kModelType; }};
}

}  // namespace voxport::pyannet
