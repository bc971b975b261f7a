// A bidirectional LSTM in int8.
#include "kernels/recurrent/lstm.h"

#include "fusion/common/weights.h"
#include "graph/lstm.h"
#include "graph/ops.h"
#include "kernels/linear/linear.h"

namespace voxport::fusion {
namespace {

Schema lstm_schema() {
  return {.name = "Lstm",
          .inputs = {required_input("x"), required_input("weights", DType::u8), required_input("bias"),
                     required_input("back_weights", DType::u8), required_input("back_bias")},
          .attributes = {integer_attribute("width", 1, 1 << 20), flag_attribute("rotated")}};
}

Value lstm_rule(const Value& value, Fuser& /*fuser*/) {
  if (value.as<op::Lstm>() == nullptr || !is_int8(value.input(1))) return {};
  const auto [forwards, backwards] = lstm_weights(value);
  const int64_t width = forwards.hidden.dim(1).fixed();
  const bool rotated =
      kernels::gains_from_rotation() && value.input(0).dim(2).fixed() + width <= kernels::kMostRotatedInputs;
  const auto packed = [&](const LstmWeights& w) {
    const Value joined = concat({transpose(unquantized(w.input)), transpose(unquantized(w.hidden))}, 0);
    return packed_weights(transpose(joined), kernels::WeightBits::eight, rotated);
  };
  return lstm_schema().node({{"x", value.input(0)},
                             {"weights", packed(forwards)},
                             {"bias", forwards.bias},
                             {"back_weights", packed(backwards)},
                             {"back_bias", backwards.bias}},
                            {{"width", width}, {"rotated", rotated}}, value.shape(), value.name());
}

class LstmKernel {
 public:
  explicit LstmKernel(const Attributes& attributes)
      : width_(attributes.integer("width")), rotated_(attributes.flag("rotated")) {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 3, "an LSTM expected [batch, frames, channels]");
    const auto direction = [&](std::string_view weights, std::string_view bias) {
      kernels::PackedWeights packed{.outputs = 4 * width_, .inputs = x.sizes[2] + width_, .rotated = rotated_};
      packed.data = context.input(weights).elements<char>(packed.bytes());
      return kernels::Lstm::Direction{packed, context.input(bias).elements<float>(packed.outputs)};
    };
    const kernels::Lstm lstm{.batch = x.sizes[0],
                             .frames = x.sizes[1],
                             .channels = x.sizes[2],
                             .width = width_,
                             .x = x.elements<float>(),
                             .directions = {direction("weights", "bias"), direction("back_weights", "back_bias")},
                             .y = static_cast<float*>(context.output({x.sizes[0], x.sizes[1], 2 * width_}))};
    kernels::run(lstm, context.threads());
  }

 private:
  int64_t width_;
  bool rotated_;
};

}  // namespace

Operator lstm_operator() { return {{lstm_schema()}, lstm_rule, kernel_of<LstmKernel>}; }

}  // namespace voxport::fusion
