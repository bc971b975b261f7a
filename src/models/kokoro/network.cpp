#include "models/kokoro/network.h"

#include <cmath>
#include <numbers>

#include "models/kokoro/blocks.h"
#include "models/kokoro/generator.h"
#include "nn/recurrent.h"

namespace voxport::kokoro {
namespace {

Value timbre_of(const Value& style) { return split(style, 1, 2)[0]; }
Value manner_of(const Value& style) { return split(style, 1, 2)[1]; }

Value table_of(const Weights& w) { return w.tensor("weight", {w.size("weight", 0), w.size("weight", 1)}); }

Value lstm_layer(const Value& x, const Weights& w, const Settings& c) {
  return bidirectional_lstm(x, w, w.size("weight_hh_l0", 1), 1, c.tolerance);
}

// GELU in its approximation by tanh.
Value tanh_gelu(const Value& x) {
  const double rate = 2 * std::sqrt(2 / std::numbers::pi);
  return x * sigmoid(x * (x * x * (0.044715 * rate) + rate));
}

// ALBERT: all its layers have the same weights.
Value albert(const Value& ids, const Weights& w, const Settings& c) {
  constexpr float kBertEpsilon = 1e-12F;
  const Weights tables = w["embeddings"];
  Value x =
      embedding(ids, table_of(tables["word_embeddings"])) + rows_of(table_of(tables["token_type_embeddings"]), 0, 1);
  x = x + embedding(range(ids.dim(1)), table_of(tables["position_embeddings"]));
  x = linear_from_weights(layer_norm(x, tables["LayerNorm"], kBertEpsilon), w["encoder.embedding_hidden_mapping_in"],
                          c.tolerance);
  const Weights layer = w["encoder.albert_layer_groups.0.albert_layers.0"];
  const auto dense = [&](const Value& input, std::string_view name) {
    return linear_from_weights(input, layer[name], c.tolerance);
  };
  for (int64_t i = 0; i < c.layers; ++i) {
    const Value query = dense(x, "attention.query");
    const Value key = dense(x, "attention.key");
    const Value attended = attention(query, key, dense(x, "attention.value"), {.heads = c.heads});
    x = layer_norm(x + dense(attended, "attention.dense"), layer["attention.LayerNorm"], kBertEpsilon);
    x = layer_norm(x + dense(tanh_gelu(dense(x, "ffn")), "ffn_output"), layer["full_layer_layer_norm"], kBertEpsilon);
  }
  return x;
}

Value prosody_encoder(Value x, const Value& style, const Weights& w, const Settings& c) {
  const Value beside = broadcast(style, x.shape_with(2, style.dim(1)));
  x = concat({x, beside}, 2);
  for (int64_t i = 0; i < w.count(); i += 2)
    x = concat({adaptive_layer_norm(lstm_layer(x, w[i], c), style, w[i + 1], c.tolerance), beside}, 2);
  return x;
}

Value content_encoder(const Value& ids, const Weights& w, const Settings& c) {
  Value x = embedding(ids, table_of(w["embedding"]));
  for (int64_t i = 0; i < w["cnn"].count(); ++i)
    x = leaky_relu(layer_norm(conv_from_weights(x, w["cnn"][i][0], c.tolerance), w["cnn"][i][1]), 0.2);
  return lstm_layer(x, w["lstm"], c);
}

}  // namespace

EncodedText encode_text(const Value& ids, const Value& style, const Weights& w, const Settings& c) {
  const Value context = linear_from_weights(albert(ids, w["bert"], c), w["bert_encoder"], c.tolerance);
  const Value prosody = prosody_encoder(context, manner_of(style), w["predictor.text_encoder.lstms"], c);
  // Each output is the chance that the token lasts at least so many frames.
  const Value chances = sigmoid(linear_from_weights(lstm_layer(prosody, w["predictor.lstm"], c),
                                                    w["predictor.duration_proj.linear_layer"], kExact));
  return {squeeze(sum(chances, 2), 2), prosody, content_encoder(ids, w["text_encoder"], c)};
}

Contours predict_contours(const Value& prosody, const Value& style, const Weights& root, const Settings& c) {
  const Weights w = root["predictor"];
  const Value shared = lstm_layer(prosody, w["shared"], c);
  const auto contour = [&](std::string_view name) {
    Value x = shared;
    for (int64_t i = 0; i < w[name].count(); ++i) x = adain_block(x, manner_of(style), w[name][i], c.tolerance);
    return conv_from_weights(x, w[fmt("{}_proj", name)], kExact);
  };
  return {contour("F0"), contour("N")};
}

Value decode(const Value& content, const Contours& contours, const Value& source, const Value& style,
             const Weights& root, const Settings& c) {
  const Weights w = root["decoder"];
  const Value timbre = timbre_of(style);
  const ConvOptions halving{.window = {.stride = 2, .pad_before = 1, .pad_after = 1}, .tolerance = kExact};
  const Value pitch = conv1d(contours.pitch, w["F0_conv"], 1, 3, halving);
  const Value energy = conv1d(contours.energy, w["N_conv"], 1, 3, halving);
  const Value skip = concat({conv_from_weights(content, w["asr_res.0"], c.tolerance), pitch, energy}, 2);
  Value x = adain_block(concat({content, pitch, energy}, 2), timbre, w["encode"], c.tolerance);
  for (int64_t i = 0; i < w["decode"].count(); ++i)
    x = adain_block(concat({x, skip}, 2), timbre, w["decode"][i], c.tolerance);
  return generate(x, source, timbre, w["generator"], c);
}

}  // namespace voxport::kokoro
