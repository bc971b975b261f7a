#include "fusion/fusion.h"

#include "fusion/common/fuser.h"
#include "kernels/linear/linear.h"

namespace voxport::fusion {

Operator attention_operator();
Operator convolution_operator();
Operator convolution_2d_operator();
Operator depthwise_2d_operator();
Operator depthwise_operator();
Operator embedding_operator();
Operator gathered_linear_operator();
Operator latest_frames_operator();
Operator linear_operator();
Operator lstm_operator();
Operator max_pool_operator();
Operator norm_factors_operator();
Operator pack_keys_operator();
Operator packed_attention_operator();
Operator rowwise_operator();
Operator spectral_convolution_operator();
Operator standardize_operator();

const std::vector<Operator>& operators() {
  // A special case comes before the general operator that would also match. The list is never destroyed, as a thread
  // may still be running a kernel when the process exits.
  static const auto* const all = new std::vector<Operator>{
      attention_operator(),             //
      embedding_operator(),             //
      standardize_operator(),           //
      depthwise_operator(),             //
      depthwise_2d_operator(),          //
      convolution_2d_operator(),        //
      max_pool_operator(),              //
      lstm_operator(),                  //
      gathered_linear_operator(),       //
      linear_operator(),                //
      spectral_convolution_operator(),  //
      convolution_operator(),           //
      norm_factors_operator(),          //
      latest_frames_operator(),         //
      rowwise_operator(),               //
      pack_keys_operator(),             //
      packed_attention_operator(),      //
  };
  return *all;
}

std::string_view cpu_kind() { return kernels::gains_from_rotation() ? "dot" : "plain"; }

Graph fuse(const Graph& graph, const FusionOptions& options) {
  Graph fused = graph;
  for (const Pass pass : {Pass::layers, Pass::leftovers}) {
    std::vector<Rule> rules;
    for (const Operator& op : operators()) {
      if (op.rule != nullptr && op.pass == pass) rules.push_back(op.rule);
    }
    fused = Fuser::apply(fused, rules, options);
  }
  return fused;
}

}  // namespace voxport::fusion
