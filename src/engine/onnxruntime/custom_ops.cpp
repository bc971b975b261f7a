#include "engine/onnxruntime/custom_ops.h"

#include <array>

#include "engine/onnxruntime/operators/operators.h"

namespace voxport::ort {
namespace {

// Never released, like the environment: sessions refer to it.
OrtCustomOpDomain* make_domain() {
  static const std::array operators = {
      attention_operator(),             //
      convolution_operator(),           //
      spectral_convolution_operator(),  //
      depthwise_2d_operator(),          //
      gathered_linear_operator(),       //
      latest_frames_operator(),         //
      standardize_operator(),           //
      depthwise_operator(),             //
      embedding_operator(),             //
      half_linear_operator(),           //
      linear_operator(),                //
      half_rowwise_operator(),          //
      rowwise_operator(),               //
  };
  auto* domain = get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, tuned::kDomain);
  for (const Operator& op : operators) check(api().CustomOpDomain_Add(domain, &op));
  return domain;
}

}  // namespace

void add_custom_ops(OrtSessionOptions* options) {
  static OrtCustomOpDomain* const domain = make_domain();
  check(api().AddCustomOpDomain(options, domain));
}

}  // namespace voxport::ort
