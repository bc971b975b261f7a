#include "models/qwen3/network.h"

#include <algorithm>

namespace voxport::qwen3 {
namespace {

constexpr Tolerance kTalkerBody{.outliers = true};
// At 4 bits the predictor picks another code than the original more often than not.
constexpr Tolerance kSensitive{.lowest = Precision::int8, .outliers = true};

Value self_attention(const Value& x, const Rotation& turn, const Attend& attend, const Weights& w, const Transformer& c,
                     Tolerance tolerance) {
  const std::vector<Value> qkv = query_key_value(x, w, c, tolerance);
  const Value query = rotary(rms_norm(qkv[0], w.tensor("q_norm.weight", {c.head_size}), c.epsilon), turn);
  const Value key = rotary(rms_norm(qkv[1], w.tensor("k_norm.weight", {c.head_size}), c.epsilon), turn);
  return linear(attend(query, key, qkv[2]), w["o_proj"], c.width, {.bias = false, .tolerance = tolerance});
}

Value transformer(Value x, const Value& positions, const Attend& attend, const Weights& w, const Transformer& c,
                  Tolerance tolerance) {
  const Rotation turn = rotation(positions, c.head_size, c.theta);
  for (int64_t i = 0; i < c.layers; ++i) {
    const Weights layer = w["layers"][i];
    x = x + self_attention(rms_norm(x, layer["input_layernorm"], c.epsilon), turn, attend, layer["self_attn"], c,
                           tolerance);
    x = x + gated_feed_forward(rms_norm(x, layer["post_attention_layernorm"], c.epsilon), layer["mlp"], c.hidden,
                               tolerance);
  }
  return rms_norm(x, w["norm"], c.epsilon);
}

// Tables are never rounded, which is said to bring long silences, and only the rows that are read are widened.
Value look_up(const Value& ids, const Value& table) { return cast(gather(table, 0, ids), DType::f32); }

// The tables of all groups as one.
Value code_table(const Weights& w, const Settings& c) {
  return w.derived("code_table", [&] {
    std::vector<Value> tables = {
        w.unconverted("talker.model.codec_embedding.weight", {c.talker.vocabulary, c.talker.width})};
    for (int64_t i = 0; i + 1 < c.groups; ++i) {
      const Weights table = w["talker.code_predictor.model.codec_embedding"][i];
      tables.push_back(table.unconverted("weight", {c.predictor.vocabulary, c.talker.width}));
    }
    if (std::ranges::count(tables, tables[0].dtype(), &Value::dtype) < c.groups) {
      for (Value& table : tables) table = cast(table, DType::f32);
    }
    return concat(tables, 0);
  });
}

Value head_weights(int64_t head, const Weights& w, const Settings& c) {
  return w["talker.code_predictor.lm_head"][head].tensor("weight", {c.predictor.vocabulary, c.predictor.width});
}

}  // namespace

Value embed_text(const Value& ids, const Weights& w, const Settings& c) {
  const Value x = look_up(ids, w.unconverted("talker.model.text_embedding.weight", {c.text_vocabulary, c.text_width}));
  const Weights scope = w["talker.text_projection"];
  return linear(silu(linear(x, scope["linear_fc1"], c.text_width)), scope["linear_fc2"], c.talker.width);
}

Value embed_codes(const Value& ids, const Weights& w, const Settings& c) { return look_up(ids, code_table(w, c)); }

int64_t first_row(int64_t group, const Settings& c) {
  return group == 0 ? 0 : c.talker.vocabulary + ((group - 1) * c.predictor.vocabulary);
}

Value talker(const Value& x, const Value& positions, const Attend& attend, const Weights& w, const Settings& c) {
  return transformer(x, positions, attend, w["talker.model"], c.talker, kTalkerBody);
}

Value predictor(const Value& x, const Value& positions, const Attend& attend, const Weights& w, const Settings& c) {
  const Weights scope = w["talker.code_predictor"];
  const Value narrowed = c.talker.width == c.predictor.width ? x
                                                             : linear(x, scope["small_to_mtp_projection"],
                                                                      c.predictor.width, {.tolerance = kSensitive});
  return transformer(narrowed, positions, attend, scope["model"], c.predictor, kSensitive);
}

Value talker_logits(const Value& hidden, const Weights& w, const Settings& c) {
  return linear(hidden, w["talker.codec_head"], c.talker.vocabulary, {.bias = false, .tolerance = kSensitive});
}

Value predictor_logits(const Value& hidden, int64_t head, const Weights& w, const Settings& c) {
  return linear(hidden, head_weights(head, w, c), {}, kSensitive);
}

Value predictor_logits(const Value& hidden, const Value& head, const Weights& w, const Settings& c) {
  std::vector<Value> heads;
  for (int64_t i = 0; i + 1 < c.groups; ++i) heads.push_back(head_weights(i, w, c));
  const int64_t codes = c.predictor.vocabulary;
  return linear(hidden, embedding(range_from(head * codes, codes), concat(heads, 0), kSensitive));
}

}  // namespace voxport::qwen3
