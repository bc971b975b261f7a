#include "models/whisper/alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/profile.h"
#include "decode/time_warp.h"
#include "engine/stream.h"
#include "graph/graph.h"
#include "graph/ops.h"

namespace voxport::whisper {
namespace {

// A checkpoint that names no heads has dozens of candidates, of which most attend everywhere or to one place.
constexpr size_t kMostHeads = 10;

// The heads attend to a token's onset, so time warping starts it halfway through the token before. Its start is moved
// to where this share of its attention has passed.
constexpr float kOnsetShare = 1.0F / 3;

// One head's attention [tokens, positions]; the same standardised over the tokens; and how sharply it pairs the two.
Graph head_graph(int64_t size) {
  Graph graph("alignment");
  const Value queries = graph.input("queries", DType::f32, {Dim::named("tokens"), size});
  const Value keys = graph.input("keys", DType::f32, {Dim::named("positions"), size});
  const Value weights = softmax(matmul(queries / std::sqrt(size), transpose(keys)));
  graph.output("weights", weights);
  const Value centred = weights - mean(weights, 0);
  graph.output("scores", centred / sqrt(mean(square(centred), 0) + 1e-20));
  const Value squares = square(weights);
  graph.output("sharpness", sum(sqrt(sum(squares, 0)), 1) + sum(sqrt(sum(squares, 1)), 0));
  return graph;
}

// Of [rows, heads, size].
Tensor one_head(const Tensor& all, int64_t head) {
  const Tensor one = Tensor::uninitialized(all.dtype(), {all.size(0), 1, all.size(2)});
  copy_row(all, head, one, 0, 1);
  return one.reshaped({all.size(0), all.size(2)});
}

// Of one output of each head.
Tensor sum_of(const std::vector<std::vector<Tensor>>& heads, size_t output) {
  Tensor total = Tensor::zeros(DType::f32, heads.at(0)[output].sizes());
  const std::span<float> sums = total.values<float>();
  for (const std::vector<Tensor>& outputs : heads)
    std::ranges::transform(sums, outputs[output].values<float>(), sums.begin(), std::plus());
  return total;
}

int64_t onset_in(std::span<const float> weights) {
  float left = kOnsetShare * std::accumulate(weights.begin(), weights.end(), 0.0F);
  int64_t onset = 0;
  while (onset + 1 < std::ssize(weights) && (left -= weights[onset]) > 0) ++onset;
  return onset;
}

}  // namespace

Aligner::Aligner(const Engine& engine, int64_t head_size) : head_(engine.compile(head_graph(head_size))) {}

std::vector<int64_t> Aligner::starts(std::span<const Tensor> queries, const Tensor& keys) const {
  const ProfiledStage stage("aligning");
  const Tensor stacked = Tensor::uninitialized(DType::f32, {std::ssize(queries), keys.size(1), keys.size(2)});
  for (int64_t token = 0; token < std::ssize(queries); ++token)
    copy_row(queries[token].reshaped({1, keys.size(1), keys.size(2)}), 0, stacked, token, 0);

  std::vector<std::vector<Tensor>> heads;
  for (int64_t head = 0; head < keys.size(1); ++head) {
    heads.push_back(head_->run({one_head(stacked, head), one_head(keys, head)}));
    if (heads.size() <= kMostHeads) continue;
    heads.erase(std::ranges::min_element(heads, {},
                                         [](const auto& outputs) { return outputs[2].template values<float>()[0]; }));
  }
  std::vector<int64_t> starts = warp_times(sum_of(heads, 1));
  const Tensor weights = sum_of(heads, 0);
  for (int64_t token = 0; token < std::ssize(starts); ++token) {
    const int64_t end = token + 1 < std::ssize(starts) ? starts[token + 1] : keys.size(0);
    starts[token] += onset_in(weights.row(token).values<float>().subspan(starts[token], end - starts[token]));
  }
  return starts;
}

}  // namespace voxport::whisper
