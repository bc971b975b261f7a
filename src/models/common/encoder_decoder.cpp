#include "models/common/encoder_decoder.h"

#include "graph/ops.h"
#include "models/common/config_bounds.h"

namespace voxport {

Stack read_stack(const Config& config, const std::string& side, std::string_view positions_key) {
  // The released models have up to 32 layers, 20 heads and 1876 positions.
  constexpr int64_t kMaxLayersOrHeads = 1024;
  constexpr int64_t kMaxPositions = 65536;
  return {.layers = integer_within(config[side + "_layers"], 1, kMaxLayersOrHeads),
          .heads = integer_within(config[side + "_attention_heads"], 1, kMaxLayersOrHeads),
          .hidden = config[side + "_ffn_dim"].size(),
          .positions = integer_within(config[positions_key], 4, kMaxPositions)};
}

std::string describe(const Stack& stack) {
  return fmt("{} layers, {} heads, feed-forward {}, {} positions", stack.layers, stack.heads, stack.hidden,
             stack.positions);
}

std::vector<LayerMemory> memory_inputs(Graph& graph, std::string_view name, int64_t layers, DType dtype,
                                       const Shape& shape) {
  std::vector<LayerMemory> memory;
  memory.reserve(layers);
  for (int64_t i = 0; i < layers; ++i) {
    memory.push_back({graph.input(fmt("{}.{}.keys", name, i), dtype, shape),
                      graph.input(fmt("{}.{}.values", name, i), dtype, shape)});
  }
  return memory;
}

void add_memory_outputs(Graph& graph, std::string_view name, const std::vector<LayerMemory>& layers, DType dtype) {
  for (size_t i = 0; i < layers.size(); ++i) {
    graph.output(fmt("{}.{}.keys", name, i), cast(layers[i].keys, dtype));
    graph.output(fmt("{}.{}.values", name, i), cast(layers[i].values, dtype));
  }
}

void declare_cache(Graph& graph, size_t layer, const LayerMemory& past, const LayerMemory& present) {
  graph.state(State::Kind::appended, past.keys, {fmt("present.{}.keys", layer), present.keys});
  graph.state(State::Kind::appended, past.values, {fmt("present.{}.values", layer), present.values});
}

void declare_set_once(Graph& graph, const LayerMemory& memory) {
  graph.state(State::Kind::set_once, memory.keys);
  graph.state(State::Kind::set_once, memory.values);
}

}  // namespace voxport
