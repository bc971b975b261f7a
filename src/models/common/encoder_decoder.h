// What the encoder-decoder Transformers, Whisper and SpeechT5, have in common: their sizes in transformers' configs,
// and how keys and values pass between their graphs.
#pragma once

#include "checkpoint/config/config.h"
#include "graph/graph.h"

namespace voxport {

// The encoder or the decoder.
struct Stack {
  int64_t layers;
  int64_t heads;
  int64_t hidden;
  int64_t positions;
};

// `side` is "encoder" or "decoder".
Stack read_stack(const Config& config, const std::string& side, std::string_view positions_key);
std::string describe(const Stack& stack);

// What one attention layer looks at: each [batch, positions, width].
struct LayerMemory {
  Value keys;
  Value values;
};

// The ports are <name>.<layer>.keys and <name>.<layer>.values.
std::vector<LayerMemory> memory_inputs(Graph& graph, std::string_view name, int64_t layers, DType dtype,
                                       const Shape& shape);
void add_memory_outputs(Graph& graph, std::string_view name, const std::vector<LayerMemory>& layers, DType dtype);

// These make a layer's inputs states. A cache comes out under the name "present".
void declare_cache(Graph& graph, size_t layer, const LayerMemory& past, const LayerMemory& present);
void declare_set_once(Graph& graph, const LayerMemory& memory);

}  // namespace voxport
