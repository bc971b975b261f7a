#include "models/qwen3/transformer.h"

#include "models/common/config_bounds.h"
#include "nn/projections.h"

namespace voxport::qwen3 {

TransformerSizes read_transformer_sizes(const Config& config, std::string_view epsilon_key) {
  // The caches of all layers are declared before any layer's weights are looked for.
  constexpr int64_t kMaxLayers = 1024;
  config["attention_bias"].expect({"false"});
  const int64_t width = config["hidden_size"].size();
  const int64_t heads = config["num_attention_heads"].size();
  const int64_t head_size = config["head_dim"].size_or(width / heads);
  require(head_size > 0 && head_size % 2 == 0, "{} is {}; expected an even number", config["head_dim"].where(),
          head_size);
  return {.layers = integer_within(config["num_hidden_layers"], 1, kMaxLayers),
          .width = width,
          .hidden = config["intermediate_size"].size(),
          .heads = heads,
          .kv_heads = config["num_key_value_heads"].size_or(heads),
          .head_size = head_size,
          .theta = number_within(config["rope_theta"], 1, 1e12),
          .epsilon = static_cast<float>(number_within(config[epsilon_key], 0, 1))};
}

std::vector<Value> query_key_value(const Value& x, const Weights& w, const TransformerSizes& c, Tolerance tolerance) {
  const int64_t keys = c.kv_heads * c.head_size;
  return project(x,
                 {{w["q_proj"], c.heads * c.head_size, false}, {w["k_proj"], keys, false}, {w["v_proj"], keys, false}},
                 tolerance);
}

Value gated_feed_forward(const Value& x, const Weights& w, int64_t hidden, Tolerance tolerance) {
  const Value both = project_jointly(x, {{w["gate_proj"], hidden, false}, {w["up_proj"], hidden, false}}, tolerance);
  return linear(swiglu(both), w["down_proj"], x.dim(-1).fixed(), {.bias = false, .tolerance = tolerance});
}

}  // namespace voxport::qwen3
