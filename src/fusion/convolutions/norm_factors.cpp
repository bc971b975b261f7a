#include "fusion/convolutions/norm_factors.h"

#include "fusion/common/operator.h"
#include "kernels/convolution/norm_factors.h"

namespace voxport::fusion {
namespace {

Schema norm_factors_schema() {
  return {.name = "NormFactors",
          .inputs = {required_input("x"), optional_input("gain"), optional_input("bias")},
          .attributes = {real_attribute("epsilon")}};
}

class NormFactorsKernel {
 public:
  explicit NormFactorsKernel(const Attributes& attributes) : epsilon_(attributes.real("epsilon")) {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    require(x.sizes.size() == 3, "an instance norm expected [batch, frames, channels]");
    const int64_t channels = x.sizes[2];
    const kernels::NormFactors norm{.batch = x.sizes[0],
                                    .frames = x.sizes[1],
                                    .channels = channels,
                                    .x = x.elements<float>(),
                                    .gain = context.input("gain").elements<float>(channels),
                                    .bias = context.input("bias").elements<float>(channels),
                                    .epsilon = epsilon_,
                                    .y = static_cast<float*>(context.output({x.sizes[0], 2, channels}))};
    if (channels > 0) kernels::run(norm, context.threads());
  }

 private:
  float epsilon_;
};

}  // namespace

Value norm_factors(const Value& norm) {
  const auto* op = norm.as<op::InstanceNorm>();
  if (op == nullptr || norm.input(1)) return {};
  return norm_factors_schema().node({{"x", norm.input(0)}, {"gain", norm.input(3)}, {"bias", norm.input(4)}},
                                    {{"epsilon", op->epsilon}}, norm.shape_with(1, 2));
}

Operator norm_factors_operator() { return {{norm_factors_schema()}, nullptr, kernel_of<NormFactorsKernel>}; }

}  // namespace voxport::fusion
