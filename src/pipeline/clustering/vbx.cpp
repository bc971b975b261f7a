#include "pipeline/clustering/vbx.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "checkpoint/tensors/npz.h"

namespace voxport {
namespace {

// The arrays of one file.
class Arrays {
 public:
  explicit Arrays(const fs::path& file) : file_(file), arrays_(read_npz(file)) {}

  int64_t length_of(const char* name) const { return element_count(find(name).sizes); }

  Tensor floats(const char* name, const Sizes& sizes) const {
    const StoredTensor& stored = find(name);
    require(stored.sizes == sizes && element_count(sizes) > 0, "the array {} in {} is {}, where {} belongs", name,
            file_, to_string(stored.sizes), to_string(sizes));
    Tensor values = stored.load().to(DType::f32);
    require(std::ranges::all_of(values.values<float>(), [](float each) { return std::isfinite(each); }),
            "the array {} in {} holds a NaN or an infinity", name, file_);
    return values;
  }

 private:
  const StoredTensor& find(const char* name) const {
    require(arrays_.contains(name), "{} lacks the array {}", file_, name);
    return arrays_.at(name);
  }

  fs::path file_;
  StoredTensors arrays_;
};

Embedding vector_of(const Tensor& tensor) { return {tensor.values<float>().begin(), tensor.values<float>().end()}; }

std::vector<Embedding> rows_of(const Tensor& matrix) {
  std::vector<Embedding> rows(matrix.size(0));
  for (int64_t row = 0; row < matrix.size(0); ++row) rows[row] = vector_of(matrix.row(row));
  return rows;
}

Embedding product(std::span<const Embedding> matrix, const Embedding& vector) {
  Embedding result(matrix.size());
  std::ranges::transform(matrix, result.begin(), [&](const Embedding& row) { return dot(row, vector); });
  return result;
}

// In the paper's names.
struct Component {
  double pi = 0;
  std::vector<float> gamma;
};

// Replaces gamma by each embedding's log likelihood, and returns this speaker's term of the lower bound.
double score_embeddings(Component& speaker, std::span<const Embedding> rho, std::span<const float> psi,
                        const VbxSettings& settings) {
  const double ratio = settings.acoustic_scale / settings.speaker_penalty;
  const double count = std::reduce(speaker.gamma.begin(), speaker.gamma.end(), 0.0);
  Embedding alpha;
  for (size_t i = 0; i < rho.size(); ++i) add_scaled(alpha, rho[i], speaker.gamma[i]);
  double offset = 0;
  double bound = 0;
  for (size_t d = 0; d < psi.size(); ++d) {
    const double variance = 1 / (1 + (ratio * count * psi[d]));
    alpha[d] *= static_cast<float>(ratio * variance);
    offset += (variance + (alpha[d] * alpha[d])) * psi[d] / 2;
    bound += std::log(variance) - variance - (alpha[d] * alpha[d]) + 1;
  }
  const double prior = std::log(speaker.pi + 1e-8);
  for (size_t i = 0; i < rho.size(); ++i)
    speaker.gamma[i] = static_cast<float>((settings.acoustic_scale * (dot(rho[i], alpha) - offset)) + prior);
  return settings.speaker_penalty / 2 * bound;
}

// A softmax over the speakers. Returns the log of its divisor.
double share_out(std::span<Component> speakers, size_t embedding) {
  float best = -INFINITY;
  for (const Component& speaker : speakers) best = std::max(best, speaker.gamma[embedding]);
  float total = 0;
  for (Component& speaker : speakers) {
    // Far smaller shares would be subnormal numbers, which are slow.
    total += speaker.gamma[embedding] = std::exp(std::max(speaker.gamma[embedding] - best, -40.0F));
  }
  for (Component& speaker : speakers) speaker.gamma[embedding] /= total;
  return best + std::log(total);
}

}  // namespace

Plda::Plda(const fs::path& folder) {
  const Arrays transform(folder / "xvec_transform.npz");
  const int64_t inputs = transform.length_of("mean1");
  const int64_t outputs = transform.length_of("mean2");
  input_mean_ = vector_of(transform.floats("mean1", {inputs}));
  lda_ = rows_of(transform.floats("lda", {inputs, outputs}).transposed());
  lda_mean_ = vector_of(transform.floats("mean2", {outputs}));

  const Arrays plda(folder / "plda.npz");
  mean_ = vector_of(plda.floats("mu", {outputs}));
  rotation_ = rows_of(plda.floats("tr", {outputs, outputs}));
  variances_ = vector_of(plda.floats("psi", {outputs}));
  require(std::ranges::min(variances_) >= 0, "the array psi in {} has a negative variance", folder / "plda.npz");
}

Embedding Plda::project(const Embedding& embedding) const {
  const auto less = [](Embedding vector, const Embedding& mean) {
    add_scaled(vector, mean, -1);
    return vector;
  };
  const auto whitened = [](const Embedding& vector) {
    return normalized(vector, std::sqrt(static_cast<float>(vector.size())));
  };
  const Embedding reduced = product(lda_, whitened(less(embedding, input_mean_)));
  return product(rotation_, less(whitened(less(reduced, lda_mean_)), mean_));
}

std::vector<std::vector<float>> vbx(std::span<const Embedding> embeddings, std::span<const size_t> labels,
                                    const Plda& plda, const VbxSettings& settings) {
  constexpr int kMostIterations = 20;
  constexpr double kLeastGain = 1e-4;
  constexpr double kLeastPrior = 1e-7;
  constexpr float kTrustInLabels = 7;
  const std::vector<float>& psi = plda.variances();
  const size_t count = embeddings.size();
  const size_t clusters = std::ranges::max(labels) + 1;
  std::vector<Component> speakers(clusters, {1 / static_cast<double>(clusters), std::vector<float>(count)});
  std::vector<Embedding> rho;
  for (size_t i = 0; i < count; ++i) {
    Embedding& scaled = rho.emplace_back(plda.project(embeddings[i]));
    for (size_t d = 0; d < psi.size(); ++d) scaled[d] *= std::sqrt(psi[d]);
    speakers[labels[i]].gamma[i] = kTrustInLabels;
    share_out(speakers, i);
  }

  double last_bound = -INFINITY;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    double bound = 0;
    for (Component& speaker : speakers) bound += score_embeddings(speaker, rho, psi, settings);
    for (size_t i = 0; i < count; ++i) bound += share_out(speakers, i);
    for (Component& speaker : speakers)
      speaker.pi = std::reduce(speaker.gamma.begin(), speaker.gamma.end(), 0.0) / static_cast<double>(count);
    // One who has no share left never comes back.
    std::erase_if(speakers, [](const Component& speaker) { return speaker.pi <= kLeastPrior; });
    if (bound - std::exchange(last_bound, bound) < kLeastGain) break;
  }
  std::vector<std::vector<float>> shares;
  shares.reserve(speakers.size());
  for (Component& speaker : speakers) shares.push_back(std::move(speaker.gamma));
  return shares;
}

}  // namespace voxport
