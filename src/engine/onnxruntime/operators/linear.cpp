#include "kernels/linear.h"

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"

namespace voxport::ort {
namespace {

template <bool kHalfOutput>
class LinearOp {
 public:
  explicit LinearOp(const Attributes& attributes)
      : window_(attributes),
        fixed_{.norm_epsilon = attributes.real("epsilon"),
               .weights = {.outputs = attributes.integer("outputs", 1)},
               .activation = static_cast<kernels::Activation>(
                   attributes.integer("activation", 0, static_cast<int64_t>(kernels::Activation::silu))),
               .scale = attributes.real("scale"),
               .half_output = kHalfOutput} {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(!x.sizes.empty() && x.sizes.back() > 0, "a linear layer's input has no channels");
    kernels::Linear linear = fixed_;
    const size_t rank = x.sizes.size();
    linear.window = window_.over(rank > 1 ? x.sizes[rank - 2] : 1);
    const int64_t outputs = linear.weights.outputs;
    const int64_t inputs = linear.weights.inputs = x.sizes.back() * linear.window.taps;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = outputs;
    if (rank > 1) sizes[rank - 2] = linear.window.output_frames;

    linear.rows = element_count(sizes) / outputs;
    linear.x = static_cast<const float*>(x.data);
    linear.weights.data = call.input(1).elements<char>(kernels::packed_bytes(outputs, inputs), "the packed weights");
    linear.bias = call.input(2).elements<float>(outputs, "the bias");
    linear.norm_weight = call.input(3).elements<float>(inputs, "the norm's gain");
    linear.norm_bias = call.input(4).elements<float>(inputs, "the norm's bias");
    linear.residual = call.input(5).elements<float>(linear.rows * outputs, "the residual");
    linear.y = call.output(sizes);
    kernels::run(linear, call.threads());
  }

 private:
  SlidingWindow window_;
  kernels::Linear fixed_;
};

class EmbeddingOp {
 public:
  explicit EmbeddingOp(const Attributes& attributes)
      : rows_(attributes.integer("rows", 1)), width_(attributes.integer("width", 1)) {}

  void operator()(const Call& call) const {
    const Argument ids = call.input(0);
    const kernels::PackedWeights table{
        call.input(1).elements<char>(kernels::packed_bytes(rows_, width_), "the packed table"), rows_, width_};
    Sizes sizes(ids.sizes.begin(), ids.sizes.end());
    sizes.push_back(width_);
    auto* y = static_cast<float*>(call.output(sizes));
    for (int64_t i = 0; i < ids.count; ++i)
      kernels::unpack_row(table, static_cast<const int64_t*>(ids.data)[i], y + (i * width_));
  }

 private:
  int64_t rows_;
  int64_t width_;
};

}  // namespace

Operator linear_operator() {
  return Operator::of<LinearOp<false>>({tuned::kLinear, {kF32, kU8, kF32, kF32, kF32, kF32}, 2, kF32});
}

Operator half_linear_operator() {
  return Operator::of<LinearOp<true>>({tuned::kHalfLinear, {kF32, kU8, kF32, kF32, kF32, kF32}, 2, kF16});
}

Operator embedding_operator() { return Operator::of<EmbeddingOp>({tuned::kEmbedding, {kI64, kU8}, 2, kF32}); }

}  // namespace voxport::ort
