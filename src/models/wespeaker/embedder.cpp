#include "models/wespeaker/embedder.h"

#include <algorithm>

#include "base/profile.h"
#include "models/common/preprocessor.h"
#include "models/wespeaker/network.h"
#include "nn/spectrum.h"

namespace voxport::wespeaker {
namespace {

// Of an input's axis: its fixed size, or else `wanted`.
int64_t size_taken(const Session& graph, size_t input, size_t axis, int64_t wanted) {
  const std::vector<Port>& ports = graph.inputs();
  require(input < ports.size() && axis < ports[input].sizes.size(), "a graph has other inputs than this family's");
  return ports[input].sizes[axis] < 0 ? wanted : ports[input].sizes[axis];
}

// A matrix as a batch of one, with zeros after its rows and columns.
Tensor padded(const Tensor& matrix, int64_t rows, int64_t columns) {
  if (matrix.sizes() == Sizes{rows, columns}) return matrix.reshaped({1, rows, columns});
  const Tensor result = Tensor::zeros(DType::f32, {rows, columns});
  for (int64_t row = 0; row < matrix.size(0); ++row) std::ranges::copy(matrix.row(row).bytes(), result.row(row).data());
  return result.reshaped({1, rows, columns});
}

// `count` rows, of which `run(first, count)` makes up to `most` at a time, as the start of a batch of one.
Tensor in_parts(int64_t count, int64_t most, const std::function<Tensor(int64_t first, int64_t count)>& run) {
  require(most > 0, "a graph's window is too short");
  Tensor whole;
  for (int64_t first = 0; first < count; first += most) {
    const int64_t rows = std::min(most, count - first);
    const Tensor batch = run(first, rows);
    require(batch.rank() == 3 && batch.size(1) >= rows, "a graph gives {} for {} rows", to_string(batch.sizes()), rows);
    Tensor part = batch.row(0).rows(0, rows);
    if (rows == count) return part;
    if (!whole) whole = Tensor::uninitialized(DType::f32, {count, part.size(1)});
    std::ranges::copy(part.bytes(), whole.row(first).data());
  }
  return whole;
}

class Embedder final : public SpeakerEmbedder {
 public:
  explicit Embedder(const GraphSource& graphs)
      : trunk_(graphs.load("model")),
        pooling_(graphs.load("pooling")),
        dimension_(Metadata(trunk_->metadata()).integer("output_dim", 1)),
        mixes_rows_(graphs.mixes_rows()) {
    const int64_t bands = size_taken(*trunk_, 0, 2, 0);
    preprocessor_ = load_preprocessor(
        graphs, [bands](const Value& audio, const Value& lengths) { return filter_bank(audio, lengths, bands); });
  }

  EmbedderSizes sizes() const override { return {kKaldiHopSamples, kKaldiFrameSamples, kFeaturesPerFrame, dimension_}; }

  Tensor features(std::span<const float> samples) const override {
    const ProfiledStage stage("embedding voices");
    const auto count_in = [](int64_t length) { return ((length - kKaldiFrameSamples) / kKaldiHopSamples) + 1; };
    const int64_t window = size_taken(*preprocessor_, 0, 1, std::ssize(samples));
    return in_parts(count_in(std::ssize(samples)), count_in(window), [&](int64_t first, int64_t /*count*/) {
      const std::span<const float> rest = samples.subspan(first * kKaldiHopSamples);
      const int64_t length = std::min<int64_t>(std::ssize(rest), window);
      const Tensor audio = Tensor::zeros(DType::f32, {1, window});
      std::copy_n(rest.begin(), length, audio.values<float>().begin());
      return preprocessor_->run({audio, Tensor::of(Sizes{length})}).at(0);
    });
  }

  Tensor frames(const Tensor& features) const override {
    const ProfiledStage stage("embedding voices");
    const auto count_in = [](int64_t length) { return (length + kFeaturesPerFrame - 1) / kFeaturesPerFrame; };
    const int64_t window = size_taken(*trunk_, 0, 1, features.size(0));
    return in_parts(count_in(features.size(0)), count_in(window), [&](int64_t first, int64_t /*count*/) {
      const int64_t start = first * kFeaturesPerFrame;
      const Tensor part = features.rows(start, std::min(window, features.size(0) - start));
      return trunk_->run({padded(part, window, part.size(1))}).back();
    });
  }

  Tensor embed(const Tensor& frames, const Tensor& weights) const override {
    const ProfiledStage stage("embedding voices");
    const int64_t window = size_taken(*pooling_, 0, 1, frames.size(0));
    require(frames.size(0) <= window, "its graphs take {} frames, not {}; export it with a longer `window`", window,
            frames.size(0));
    const int64_t most = size_taken(*pooling_, 1, 1, mixes_rows_ ? 1 : weights.size(0));
    const Tensor result = in_parts(weights.size(0), most, [&](int64_t first, int64_t count) {
      return pooling_->run({padded(frames, window, frames.size(1)), padded(weights.rows(first, count), most, window)})
          .at(0);
    });
    require(result.size(1) == dimension_, "its graph gives {} numbers for a voice, not {}", result.size(1), dimension_);
    return result;
  }

 private:
  std::unique_ptr<Session> trunk_;
  std::unique_ptr<Session> pooling_;
  std::unique_ptr<Session> preprocessor_;
  int64_t dimension_;
  bool mixes_rows_;
};

}  // namespace

std::unique_ptr<SpeakerEmbedder> load_embedder(const GraphSource& graphs) { return std::make_unique<Embedder>(graphs); }

}  // namespace voxport::wespeaker
