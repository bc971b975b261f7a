// An embedder makes vectors of speech, and is judged by their cosines with fp32's.
#include <cmath>
#include <numeric>

#include "convert/tasks/row_scores.h"
#include "models/tasks/recognizer.h"
#include "models/tasks/speaker_embedder.h"

namespace voxport {
namespace {

constexpr size_t kSecondsEmbeddedAtOnce = 10;

// Of all the frames, and of their first half.
Tensor two_embeddings(const SpeakerEmbedder& embedder, std::span<const float> samples) {
  const Tensor features = embedder.features(samples);
  const Tensor frames = embedder.frames(without_mean(features, features.size(0)));
  const Tensor weights = Tensor::zeros(DType::f32, {2, frames.size(0)});
  std::ranges::fill(weights.values<float>().first(frames.size(0) + ((frames.size(0) + 1) / 2)), 1.0F);
  return embedder.embed(frames, weights);
}

Exercise load_embedding(const Loader& loader, const GraphSource& graphs, const fs::path& /*scratch*/) {
  const std::shared_ptr<const SpeakerEmbedder> embedder = loader.load(kEmbed, graphs);
  return [embedder](const Sample& sample, const Monitor& /*monitor*/) {
    Outcome outcome;
    for (const std::vector<float>& clip : sample.clips) {
      for_each_batch<float>(clip, kSecondsEmbeddedAtOnce * kRecognizerSampleRate, [&](auto part) {
        if (std::ssize(part) >= embedder->sizes().feature_samples)
          outcome.matrices.push_back(two_embeddings(*embedder, part));
      });
    }
    return outcome;
  };
}

double cosine_between(std::span<const float> found, std::span<const float> wanted) {
  const auto dot = [](auto left, auto right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  };
  return dot(found, wanted) / std::sqrt((dot(found, found) * dot(wanted, wanted)) + 1e-30);
}

}  // namespace

TaskCheck embedding_check() {
  return {.task = kEmbed, .samples = kSpeechSamples, .load = load_embedding, .score = [](const Trial& trial) {
            return score_rows(trial, {"Voices", "cosine", "alike to fp32's, by the cosine", cosine_between});
          }};
}

}  // namespace voxport
