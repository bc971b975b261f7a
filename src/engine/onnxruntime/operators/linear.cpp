#include "kernels/linear/linear.h"

#include "engine/onnxruntime/operators/operators.h"
#include "engine/onnxruntime/operators/sliding_window.h"

namespace voxport::ort {
namespace {

// Where a layer that is some rows of a larger table starts.
const char* rows_of_table(const Argument& table, int64_t first, const kernels::PackedWeights& layer) {
  const int64_t rows = table.count / layer.panel_bytes() * kernels::kPanelOutputs;
  require(first >= 0 && first <= rows - layer.outputs && first % kernels::kPanelOutputs == 0,
          "cannot take {} rows of a table of {} from row {}, which must be a multiple of {}", layer.outputs, rows,
          first, kernels::kPanelOutputs);
  return static_cast<const char*>(table.data) + kernels::packed_bytes(first, layer.inputs, layer.bits);
}

template <bool kHalfOutput>
class LinearOp {
 public:
  explicit LinearOp(const Attributes& attributes)
      : window_(attributes),
        fixed_{.norm = {.epsilon = attributes.real("epsilon"), .centred = attributes.integer("centred", 0, 1) == 1},
               .silu_first = attributes.integer("silu_first", 0, 1) == 1,
               .weights = {.outputs = attributes.integer("outputs", 1),
                           .bits = static_cast<kernels::WeightBits>(attributes.integer("four_bits", 0, 1))},
               .activation = static_cast<kernels::Activation>(
                   attributes.integer("activation", 0, static_cast<int64_t>(kernels::Activation::sigmoid))),
               .gate = static_cast<kernels::Gate>(
                   attributes.integer("gate", 0, static_cast<int64_t>(kernels::Gate::second_half))),
               .scale = attributes.real("scale"),
               .half_output = kHalfOutput} {
    require(fixed_.gate == kernels::Gate::none || fixed_.weights.outputs % (2 * kernels::kPanelOutputs) == 0,
            "the halves of {} gated outputs are not whole panels", fixed_.weights.outputs);
  }

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(!x.sizes.empty() && x.sizes.back() > 0, "a linear layer's input has no channels");
    kernels::Linear linear = fixed_;
    const size_t rank = x.sizes.size();
    linear.window = window_.over(rank > 1 ? x.sizes[rank - 2] : 1);
    const int64_t inputs = linear.weights.inputs = x.sizes.back() * linear.window.taps;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = linear.width();
    if (rank > 1) sizes[rank - 2] = linear.window.output_frames;

    linear.rows = element_count(sizes) / linear.width();
    linear.x = static_cast<const float*>(x.data);
    const auto* first = call.input(6).elements<int64_t>(1, "the first output");
    linear.weights.data = first != nullptr ? rows_of_table(call.input(1), *first, linear.weights)
                                           : call.input(1).elements<char>(linear.weights.bytes(), "the packed weights");
    linear.bias = call.input(2).elements<float>(linear.weights.outputs, "the bias");
    linear.norm.gain = call.input(3).elements<float>(inputs, "the norm's gain");
    linear.norm.bias = call.input(4).elements<float>(inputs, "the norm's bias");
    linear.residual = call.input(5).elements<float>(linear.rows * linear.width(), "the residual");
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
  return Operator::of<LinearOp<false>>({tuned::kLinear, {kF32, kU8, kF32, kF32, kF32, kF32, kI64}, 2, kF32});
}

Operator half_linear_operator() {
  return Operator::of<LinearOp<true>>({tuned::kHalfLinear, {kF32, kU8, kF32, kF32, kF32, kF32, kI64}, 2, kF16});
}

Operator embedding_operator() { return Operator::of<EmbeddingOp>({tuned::kEmbedding, {kI64, kU8}, 2, kF32}); }

}  // namespace voxport::ort
