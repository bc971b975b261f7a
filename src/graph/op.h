// The operations of a graph, with their attributes. Their inputs are described in ops.h and compound.h.
#pragma once

#include <functional>
#include <variant>

#include "graph/dim.h"
#include "graph/precision.h"

namespace voxport::op {

// Simple operations: every writer has them all.

struct Input {};
struct Constant {
  std::function<Tensor()> make;
};
struct Range {
  Dim start;
};
struct Uniform {
  int64_t seed;
};
enum class Unary : uint8_t { abs, atan, cos, erf, exp, floor, log, relu, sigmoid, sin, softplus, sqrt, square, tanh };
enum class Binary : uint8_t { add, subtract, multiply, divide, maximum, minimum, less, logical_and };
struct Where {};
struct Cast {};
struct MatMul {};
struct Reshape {};
struct Broadcast {};
struct Transpose {
  std::vector<int> order;
};
struct Slice {
  int axis;
  Dim start;
  int64_t step;
};
struct Concat {
  int axis;
};
enum class PadMode : uint8_t { zeros, reflect };
struct Pad {
  int axis;
  Dim before;
  Dim after;
  PadMode mode;
};
struct Gather {
  int axis;
};
struct Scatter {};
struct Reduce {
  enum class Kind : uint8_t { sum, mean, max } kind;
  int axis;
};
struct CumulativeSum {
  int axis;
};
struct ArgMax {};
struct Softmax {
  bool log;
};
// How a kernel slides along one axis.
struct Window {
  int64_t stride = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t dilation = 1;

  // The number of positions that a kernel of this size takes on an axis of this length.
  Dim positions(const Dim& length, int64_t kernel) const {
    return (length + (pad_before + pad_after - (dilation * (kernel - 1)) - 1)) / stride + 1;
  }
};
struct Conv {
  std::vector<Window> windows;
  int64_t groups;
  Tolerance tolerance;
};
struct Lstm {
  Tolerance tolerance;
};

// Only ONNX has these two, for clients that want a model which predicts its own length as one graph.

struct Normal {};
struct RangeUpTo {};

// Compound operations: each has one definition in others, which a writer with no fused form uses.

struct Linear {
  Tolerance tolerance;
};
struct Conv1d {
  Window window;
  int64_t groups;
  Tolerance tolerance;
};
struct Embedding {
  Tolerance tolerance;
};
struct Dequantize {
  int zero_point;
  // The original weights, if known, for a kernel that quantizes in its own way.
  std::function<Tensor()> unquantized;
};
struct LayerNorm {
  float epsilon;
};
struct RmsNorm {
  float epsilon;
};
struct InstanceNorm {
  float epsilon;
};
struct MaxPool {
  int64_t size;
};
struct Gelu {};
struct Silu {};
struct LeakyRelu {
  float slope;
};
struct Snake {};
enum class Gated : uint8_t { glu, swiglu };
struct MaskFrames {};
struct PrependPast {};
struct NextPast {};
struct RangeFrom {};
struct GatherRows {};
struct Rotary {};
struct RelativeShift {};
struct Once {};
struct Attention {
  int64_t heads;
  int64_t kv_heads;
  float scale;
  bool causal;
  int64_t window;
};

// An operator that only one format has, or a tuned operator. Passes put it in; networks never do.
struct Foreign {
  using Attribute = std::variant<int64_t, float, std::string, std::vector<int64_t>>;
  using Attributes = std::vector<std::pair<std::string, Attribute>>;

  std::string domain;
  std::string type;
  Attributes attributes;
};

using Any = std::variant<Input, Constant, Range, Uniform, Unary, Binary, Where, Cast, MatMul, Reshape, Broadcast,
                         Transpose, Slice, Concat, Pad, Gather, Scatter, Reduce, CumulativeSum, ArgMax, Softmax, Conv,
                         Lstm, Normal, RangeUpTo, Linear, Conv1d, Embedding, Dequantize, LayerNorm, RmsNorm,
                         InstanceNorm, MaxPool, Gelu, Silu, LeakyRelu, Snake, Gated, MaskFrames, PrependPast, NextPast,
                         RangeFrom, GatherRows, Rotary, RelativeShift, Once, Attention, Foreign>;

}  // namespace voxport::op
