// Two stages of GigaAM's 2-D subsampler: a linear layer in floats with a ReLU, the gathering of its rows into windows,
// and an int8 linear layer over those. After it: ReLU.
#include <algorithm>

#include "fusion/common/neighbours.h"
#include "fusion/common/weights.h"
#include "fusion/convolutions/convolution.h"
#include "graph/ops.h"
#include "kernels/convolution/subsampling.h"

namespace voxport::fusion {
namespace {

Schema gathered_linear_schema() {
  return {.name = "GatheredLinear",
          .inputs =
              {
                  required_input("table"),  // The first layer's input.
                  required_input("indices", DType::i64),
                  required_input("first_weights"),  // [the table's width, channels]
                  required_input("weights", DType::u8),
                  optional_input("first_bias"),
                  optional_input("bias"),
              },
          .attributes = {integer_attribute("outputs", 1), flag_attribute("relu")}};
}

struct FusedGatheredLinear {
  Value first;
  Value indices;
  Value layer;
  bool relu = false;

  Value node() const {
    return gathered_linear_schema().node({{"table", first.input(0)},
                                          {"indices", indices},
                                          {"first_weights", transpose(cast(stored_half(first.input(1)), DType::f32))},
                                          {"weights", packed_weights(unquantized(layer.input(1)))},
                                          {"first_bias", first.input(2)},
                                          {"bias", layer.input(2)}},
                                         {{"outputs", layer.dim(1).fixed()}, {"relu", relu}}, layer.shape(),
                                         layer.name());
  }

  bool absorb(const Value& next, size_t /*side*/) {
    relu = true;
    return is(next, op::Unary::relu);
  }
};

Value fuse_gathered(const Value& value, Fuser& fuser) {
  const Value& windows = value.input(0);
  const Value& activated = fuser.unfused(windows.input(0));
  if (!is(activated, op::Unary::relu)) return {};
  const Value& first = fuser.unfused(activated.input(0));
  if (first.as<op::Linear>() == nullptr || !stored_half(first.input(1))) return {};
  return fuser.add(FusedGatheredLinear{.first = first, .indices = windows.input(1), .layer = value});
}

// The next layer joins a frame's bands. Its inputs are never negative, so signed bytes would waste a bit on them, and
// its noise goes through every block. It is 3% of the model's products, and runs in 16 bits.
Value fuse_after_gathered(const Value& value, Fuser& fuser) {
  const Value& joined = value.input(0);
  const auto* before = fuser.layer_of<FusedGatheredLinear>(joined.input(0));
  if (before == nullptr || !before->relu) return {};
  const Int16Layer layer{joined, unquantized(value.input(1)), value.input(2), value.shape()};
  return fuser.add(FusedConvolution(layer, fuser));
}

Value gathered_linear_rule(const Value& value, Fuser& fuser) {
  if (value.as<op::Linear>() == nullptr || !is_int8(value.input(1))) return {};
  if (value.input(0).as<op::GatherRows>() != nullptr) return fuse_gathered(value, fuser);
  return value.input(0).as<op::Reshape>() != nullptr ? fuse_after_gathered(value, fuser) : Value();
}

class GatheredLinearKernel {
 public:
  explicit GatheredLinearKernel(const Attributes& attributes)
      : outputs_(attributes.integer("outputs")),
        activation_(attributes.flag("relu") ? kernels::Activation::relu : kernels::Activation::none) {}

  void operator()(const KernelContext& context) const {
    const Argument table = context.input("table");
    const Argument indices = context.input("indices");
    const Argument first_weights = context.input("first_weights");
    for (const Argument& matrix : {table, indices, first_weights})
      require(matrix.sizes.size() == 2 && matrix.sizes[1] > 0, "the input {} must be a matrix", matrix.name);
    kernels::GatheredLinear g{.table = table.elements<float>(),
                              .width = table.sizes[1],
                              .channels = first_weights.sizes[1],
                              .indices = indices.elements<int64_t>(),
                              .taps = indices.sizes[1]};
    require(std::all_of(g.indices, g.indices + indices.count, [&](int64_t i) { return i >= 0 && i <= table.sizes[0]; }),
            "an index is outside a table of {} rows", table.sizes[0]);
    g.first_weights = first_weights.elements<float>(g.width * g.channels);
    g.first_bias = context.input("first_bias").elements<float>(g.channels);
    kernels::Linear& linear = g.linear;
    linear = {.rows = indices.sizes[0],
              .weights = {.outputs = outputs_, .inputs = g.taps * g.channels},
              .activation = activation_};
    linear.weights.data = context.input("weights").elements<char>(linear.weights.bytes());
    linear.bias = context.input("bias").elements<float>(outputs_);
    linear.y = context.output({linear.rows, outputs_});
    kernels::run(g, context.threads());
  }

 private:
  int64_t outputs_;
  kernels::Activation activation_;
};

}  // namespace

Operator gathered_linear_operator() {
  return {{gathered_linear_schema()}, gathered_linear_rule, kernel_of<GatheredLinearKernel>};
}

}  // namespace voxport::fusion
