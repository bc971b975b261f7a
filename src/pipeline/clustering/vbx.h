// VBx (Landini et al., 2022) without its hidden Markov model: a Bayesian mixture of speakers in the space of a PLDA.
#pragma once

#include "base/format.h"
#include "pipeline/clustering/vectors.h"

namespace voxport {

class Plda {
 public:
  // From xvec_transform.npz and plda.npz in that folder.
  explicit Plda(const fs::path& folder);

  size_t inputs() const { return input_mean_.size(); }
  // Into the space in which a speaker's embeddings have unit variance, and the speakers have these.
  Embedding project(const Embedding& embedding) const;
  const std::vector<float>& variances() const { return variances_; }

 private:
  Embedding input_mean_;
  std::vector<Embedding> lda_;  // A row for each output.
  Embedding lda_mean_;
  Embedding mean_;
  std::vector<Embedding> rotation_;
  std::vector<float> variances_;
};

struct VbxSettings {
  double acoustic_scale = 0.07;  // Fa.
  double speaker_penalty = 0.8;  // Fb: the larger, the fewer speakers.
};

// For each speaker who remains of those in `labels`, the share that they have in each embedding.
std::vector<std::vector<float>> vbx(std::span<const Embedding> embeddings, std::span<const size_t> labels,
                                    const Plda& plda, const VbxSettings& settings);

}  // namespace voxport
