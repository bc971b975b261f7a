#include "models/pyannet/segmenter.h"

#include <algorithm>

#include "base/profile.h"
#include "models/pyannet/network.h"
#include "models/tasks/recognizer.h"

namespace voxport::pyannet {
namespace {

SegmentationWindow window_in(const Metadata& metadata) {
  constexpr int64_t kSecond = kRecognizerSampleRate;
  metadata.integer("sample_rate", kSecond, kSecond);
  const int64_t samples = metadata.integer("window_size", kSecond, 60 * kSecond);
  const int64_t speakers = metadata.integer("num_speakers", 1, kMostSpeakers);
  return {.samples = samples,
          .frame_step = metadata.integer("receptive_field_shift", 1, samples),
          .frame_samples = metadata.integer("receptive_field_size", 1, samples),
          .speakers = static_cast<int>(speakers),
          .classes = powerset(speakers, metadata.integer("powerset_max_classes", 1, speakers))};
}

class Segmenter final : public SpeakerSegmenter {
 public:
  explicit Segmenter(const GraphSource& graphs)
      : network_(graphs.load("model")), window_(window_in(Metadata(network_->metadata()))) {
    const std::vector<Port>& ports = network_->inputs();
    require(ports.size() == 1 && ports[0].sizes.size() == 3, "its graph does not take audio [batch, 1, samples]");
    takes_batches_ = ports[0].sizes[0] < 0 && !graphs.mixes_rows();
  }

  const SegmentationWindow& window() const override { return window_; }

  std::vector<Tensor> segment(std::span<const std::span<const float>> windows) const override {
    const ProfiledStage stage("finding turns");
    const int64_t batch = takes_batches_ ? std::ssize(windows) : 1;
    const Sizes expected = {batch, window_.frames(), std::ssize(window_.classes)};
    std::vector<Tensor> results;
    while (results.size() < windows.size()) {
      const Tensor audio = Tensor::zeros(DType::f32, {batch, 1, window_.samples});
      for (int64_t row = 0; row < batch; ++row) {
        const std::span<const float> samples = windows[results.size() + row];
        std::copy_n(samples.begin(), std::min<int64_t>(std::ssize(samples), window_.samples),
                    audio.row(row).values<float>().begin());
      }
      const Tensor scores = network_->run({audio}).at(0);
      require(scores.sizes() == expected, "its graph gives {}, but its metadata calls for {}",
              to_string(scores.sizes()), to_string(expected));
      for (int64_t row = 0; row < batch; ++row) results.push_back(scores.row(row));
    }
    return results;
  }

 private:
  std::unique_ptr<Session> network_;
  SegmentationWindow window_;
  bool takes_batches_;
};

}  // namespace

std::unique_ptr<SpeakerSegmenter> load_segmenter(const GraphSource& graphs) {
  return std::make_unique<Segmenter>(graphs);
}

}  // namespace voxport::pyannet
