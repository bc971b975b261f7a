#include "models/common/window.h"

#include <algorithm>

#include "models/common/clips.h"

namespace voxport {
namespace {

constexpr int64_t kDefaultWindow = int64_t{15} * kRecognizerSampleRate;

// Negative if the graph takes any length.
int64_t window_taken_by(const Session& first) {
  const std::vector<Port>& ports = first.inputs();
  require(!ports.empty() && ports[0].sizes.size() == 2, "its first graph does not take audio [batch, samples]");
  return ports[0].sizes[1];
}

}  // namespace

int64_t window_of(const LayoutRequest& request) { return request.window.value_or(kDefaultWindow); }

WindowInputs window_inputs(Graph& graph, int64_t window) {
  return {graph.input("audio", DType::f32, {1, window}), graph.input("audio_length", DType::i32, {1})};
}

// `fixed_window` stays as it is, so that a recording is cut where it would be for the model's other bundles.
RecognizerLimits within_window(const RecognizerLimits& limits, const Session& first) {
  const int64_t window = window_taken_by(first);
  if (window < 0) return limits;
  const double seconds = static_cast<double>(window) / kRecognizerSampleRate;
  return {.clip_seconds = seconds,
          .fixed_window = limits.fixed_window,
          .batch_clips = 1,
          .batch_seconds = seconds,
          .usual_clip_seconds = limits.usual_clip_seconds};
}

std::vector<Tensor> audio_inputs(std::span<const Clip> clips, int64_t shortest, const Session& first) {
  std::vector<Tensor> inputs = pad_clips(clips, shortest);
  const int64_t window = window_taken_by(first);
  if (window < 0) return inputs;
  require(clips.size() == 1 && inputs[0].count() <= window, "the graph takes one clip of up to {} samples, not {}",
          window, to_string(inputs[0].sizes()));
  const Tensor padded = Tensor::zeros(DType::f32, {1, window});
  std::ranges::copy(inputs[0].bytes(), padded.data());
  return {padded, inputs[1]};
}

}  // namespace voxport
