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
    tuned::tune_gate,             //
};

// For what no layer took in.
constexpr std::array kLastRules = {tuned::tune_rowwise};

Graph tune(const Graph& graph, bool int8, bool int4, std::span<const tuned::Tuner::Rule> rules) {
  tuned::Tuner tuner(graph, int8, int4, rules);
  return graph.rewritten([&](const Value& value, const Value& original) { return tuner.tune(value, original); });
}

}  // namespace

Graph tune_for_onnxruntime(const Graph& graph, bool int8, bool int4) {
  return tune(tune(graph, int8, int4, kRules), int8, int4, kLastRules);
}

}  // namespace voxport
