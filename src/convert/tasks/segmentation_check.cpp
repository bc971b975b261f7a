// A segmenter scores windows of speech, and is judged by the frames in which it finds the same speakers as fp32.
#include "convert/tasks/row_scores.h"
#include "models/tasks/speaker_segmenter.h"

namespace voxport {
namespace {

Exercise load_segmentation(const Loader& loader, const GraphSource& graphs, const fs::path& /*scratch*/) {
  const std::shared_ptr<const SpeakerSegmenter> segmenter = loader.load(kSegment, graphs);
  return [segmenter](const Sample& sample, const Monitor& /*monitor*/) {
    std::vector<std::span<const float>> windows;
    for (const std::vector<float>& clip : sample.clips) {
      for_each_batch<float>(clip, segmenter->window().samples, [&](auto window) { windows.push_back(window); });
    }
    return Outcome{.matrices = segmenter->segment(windows)};
  };
}

double same_class(std::span<const float> found, std::span<const float> wanted) {
  return std::ranges::max_element(found) - found.begin() == std::ranges::max_element(wanted) - wanted.begin() ? 1 : 0;
}

}  // namespace

TaskCheck segmentation_check() {
  return {.task = kSegment, .samples = kSpeechSamples, .load = load_segmentation, .score = [](const Trial& trial) {
            return score_rows(trial, {"Turns", "same_frames", "of a sample's frames have fp32's speakers", same_class});
          }};
}

}  // namespace voxport
