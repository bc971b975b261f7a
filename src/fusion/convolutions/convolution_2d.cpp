// A convolution over two axes in int8, of what a ReLU gave: the layers of a ResNet. After it: a residual, then ReLU.
//
// The graph has the channels first and the kernel has them last. The transposes between two such layers cancel.
#include "kernels/convolution/convolution_2d.h"

#include "fusion/common/neighbours.h"
#include "fusion/common/sliding_window.h"
#include "fusion/common/weights.h"
#include "graph/ops.h"

namespace voxport::fusion {
namespace {

Schema convolution_2d_schema() {
  return {.name = "Convolution2d",
          .inputs = {required_input("x"), required_input("filters", DType::u8), optional_input("bias"),
                     optional_input("residual")},
          .attributes = {integer_attribute("outputs", 1), window_attribute("down"), window_attribute("across"),
                         flag_attribute("relu")}};
}

struct FusedResNetLayer {
  Value layer;
  Value filters;
  Value residual;
  bool relu = false;

  Value node() const {
    const auto channels_last = [](const Value& x) { return x ? transpose(x, {0, 2, 3, 1}) : x; };
    const auto window = [&](int axis) {
      return window_list(layer.as<op::Conv>()->windows[axis], layer.input(1).dim(2 + axis).fixed());
    };
    const Value result = convolution_2d_schema().node(
        {{"x", channels_last(layer.input(0))},
         {"filters", filters},
         {"bias", layer.input(2)},
         {"residual", channels_last(residual)}},
        {{"outputs", layer.dim(1).fixed()}, {"down", window(0)}, {"across", window(1)}, {"relu", relu}},
        channels_last(layer).shape(), layer.name());
    return transpose(result, {0, 3, 1, 2});
  }

  bool absorb(const Value& next, size_t side) {
    if (relu) return false;
    relu = is(next, op::Unary::relu);
    if (relu || residual) return relu;
    residual = residual_of(next, side);
    return static_cast<bool>(residual);
  }
};

Value convolution_2d_rule(const Value& value, Fuser& fuser) {
  const auto* op = value.as<op::Conv>();
  if (op == nullptr || op->windows.size() != 2 || op->groups != 1 || !is_int8(value.input(1))) return {};
  const Sizes sizes = fixed_sizes(value.input(1).shape());
  if (!is(fuser.unfused(value.input(0)), op::Unary::relu) || op->windows[0].dilation * op->windows[1].dilation != 1 ||
      element_count(sizes) > sizes[0] * kernels::Filters2d::kMostInputs) {
    return {};
  }
  const kernels::Filters2d shape{.outputs = sizes[0], .channels = sizes[1], .rows = sizes[2], .columns = sizes[3]};
  const auto pack = [shape](auto floats, auto packed) { kernels::pack_filters(floats, shape, packed); };
  return fuser.add(FusedResNetLayer{value, packed_constant(unquantized(value.input(1)), shape.bytes(), pack)});
}

class Convolution2dKernel {
 public:
  explicit Convolution2dKernel(const Attributes& attributes)
      : down_(attributes.list("down")),
        across_(attributes.list("across")),
        fixed_{.filters = {.outputs = attributes.integer("outputs")}, .relu = attributes.flag("relu")} {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 4 && x.count > 0, "a convolution expected [batch, rows, columns, channels]");
    kernels::Convolution2d c = fixed_;
    c.batch = x.sizes[0];
    c.down = down_.over(x.sizes[1]);
    c.across = across_.over(x.sizes[2]);
    c.x = x.elements<float>();
    c.filters.channels = x.sizes[3];
    c.filters.rows = c.down.taps;
    c.filters.columns = c.across.taps;
    require(c.down.dilation == 1 && c.across.dilation == 1 &&
                element_count({c.down.taps, c.across.taps, x.sizes[3]}) <= kernels::Filters2d::kMostInputs,
            "a convolution over two axes has no dilation, and at most {} inputs", kernels::Filters2d::kMostInputs);
    c.filters.data = context.input("filters").elements<char>(c.filters.bytes());
    c.bias = context.input("bias").elements<float>(c.filters.outputs);
    const Sizes sizes = {c.batch, c.down.output_frames, c.across.output_frames, c.filters.outputs};
    c.residual = context.input("residual").elements<float>(element_count(sizes));
    c.y = static_cast<float*>(context.output(sizes));
    kernels::run(c, context.threads());
  }

 private:
  SlidingWindow down_;
  SlidingWindow across_;
  kernels::Convolution2d fixed_;
};

}  // namespace

Operator convolution_2d_operator() {
  return {{convolution_2d_schema()}, convolution_2d_rule, kernel_of<Convolution2dKernel>};
}

}  // namespace voxport::fusion
