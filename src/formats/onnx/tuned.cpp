#include "formats/onnx/tuned.h"

#include <array>

#include "formats/onnx/tuned/rules.h"

namespace voxport {
namespace {

// The first that replaces a value wins.
constexpr std::array kRules = {
    tuned::tune_attention,        //
    tuned::tune_depthwise,        //
    tuned::tune_convolution,      //
    tuned::tune_in_16_bits,       //
    tuned::tune_latest_frames,    //
    tuned::tune_standardize,      //
    tuned::tune_planar,           //
    tuned::tune_gathered_linear,  //
    tuned::tune_embedding,        //
    tuned::tune_linear,           //
};

}  // namespace

Graph tune_for_onnxruntime(const Graph& graph, bool int8) {
  tuned::Tuner tuner(graph, int8, kRules);
  return graph.rewritten([&](const Value& value, const Value& original) { return tuner.tune(value, original); });
}

}  // namespace voxport
