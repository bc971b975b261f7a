// Blocks of networks that never look ahead, and so can be run piece by piece with the result of a single pass.
#pragma once

#include "graph/graph.h"
#include "nn/layers.h"

namespace voxport {

// Supplies the frames that came before a layer's input.
class Past {
 public:
  // For a single pass: they are zeros.
  Past() = default;
  // For a stream. Each use adds an input past.N to `graph`, which is zeros at first and then the last run's present.N.
  explicit Past(Graph& graph) : graph_(&graph) {}

  // x [batch, frames, channels], after the `count` frames that came before it.
  Value before(const Value& x, int64_t count);
  // Adds the outputs present.N, after those that the graph has.
  void add_outputs() const;

 private:
  Graph* graph_ = nullptr;
  std::vector<Value> present_;
};

// x + sin(x e^alpha)^2 / e^beta, for each channel. It keeps zeros, so it may come after the padding.
Value snake(const Value& x, const Weights& w);

struct CausalOptions {
  int64_t dilation = 1;
  int64_t groups = 1;
  // The weights of a Snake that the input passes first.
  std::optional<Weights> snake;
  Tolerance tolerance;
};

// As many frames as x has.
Value causal_conv(const Value& x, Past& past, const Weights& w, int64_t outputs, int64_t kernel,
                  const CausalOptions& options);
// A transposed convolution without what would reach past the end: `rate` frames for each of x.
Value causal_upsample(const Value& x, Past& past, const Weights& w, int64_t outputs, int64_t kernel, int64_t rate,
                      const CausalOptions& options);

}  // namespace voxport
