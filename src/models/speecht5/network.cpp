#include "models/speecht5/network.h"

#include <cmath>

#include "nn/batch_norm.h"
#include "nn/projections.h"

namespace voxport::speecht5 {
namespace {

// A scale for each frame also keeps a row's result apart from the rest of its batch.
constexpr Tolerance kBody{.outliers = true};
// The small layers that read or write mel frames, whose errors the next step is fed.
constexpr Tolerance kEdge{.lowest = Precision::fp16};

Value dense(const Value& x, const Weights& w, int64_t outputs, Tolerance tolerance = kBody) {
  return linear(x, w, outputs, {.tolerance = tolerance});
}

std::vector<Value> query_key_value(const Value& x, const Weights& w, int64_t width) {
  return project(x, {{w["q_proj"], width}, {w["k_proj"], width}, {w["v_proj"], width}}, kBody);
}

Value feed_forward(const Value& x, const Weights& w, const Stack& stack, const Settings& c) {
  const Value hidden = gelu(dense(x, w["feed_forward.intermediate_dense"], stack.hidden));
  return layer_norm(x + dense(hidden, w["feed_forward.output_dense"], c.width), w["final_layer_norm"], c.epsilon);
}

Value with_positions(const Value& x, const Value& positions, const Weights& w, const Stack& stack) {
  const int64_t width = x.dim(-1).fixed();
  // In floats, as PyTorch does it: late angles differ from the exact ones by 1e-4.
  const auto sinusoid = [decay = static_cast<float>(-std::log(10000.0) / static_cast<double>(width))](
                            int64_t position, int64_t channel) -> double {
    const float angle = static_cast<float>(position) * std::exp(static_cast<float>(channel & ~1) * decay);
    return channel % 2 == 0 ? std::sin(angle) : std::cos(angle);
  };
  w.ignore("pe");  // The same table, which early releases of transformers saved.
  const Value alpha = w.tensor("alpha", {});
  return x + alpha * embedding(positions, table(stack.positions, width, sinusoid, alpha.name() + "_sinusoids"));
}

// The score of a query for a key gains the query's product with a vector for their distance.
class RelativeBias {
 public:
  RelativeBias(const Dim& tokens, const Weights& w, const Settings& c)
      : heads_(c.encoder.heads), vectors_(w.tensor("pe_k.weight", {2 * c.relative_range, c.width / heads_})) {
    const Value query = unsqueeze(range(tokens), 1);
    const Value distance = minimum(maximum(query - range(tokens), -c.relative_range), c.relative_range - 1);
    places_ = query * (2 * c.relative_range) + distance + c.relative_range;
  }

  Value operator()(const Value& queries) const {
    const Value scaled = split_heads(queries, heads_) * (1 / std::sqrt(vectors_.dim(1).fixed()));
    const Value products = linear(scaled, vectors_, {}, kEdge);
    return gather(reshape(products, {queries.dim(0), heads_, queries.dim(1) * vectors_.dim(0)}), 2, places_);
  }

 private:
  int64_t heads_;
  Value vectors_;
  Value places_;  // [queries, keys]: where in the products of all queries each score is.
};

Value encoder_layer(Value x, const Value& lengths, const RelativeBias& bias, const Weights& w, const Settings& c) {
  const std::vector<Value> qkv = query_key_value(x, w["attention"], c.width);
  const Value attended =
      attention(qkv[0], qkv[1], qkv[2], {.heads = c.encoder.heads, .key_lengths = lengths, .bias = bias(qkv[0])});
  x = layer_norm(x + dense(attended, w["attention.out_proj"], c.width), w["layer_norm"], c.epsilon);
  return feed_forward(x, w, c.encoder, c);
}

Value decoder_prenet(const StepInputs& in, const Weights& w, const Settings& c) {
  Value x = in.frame;
  for (int64_t i = 0; i < c.prenet_layers; ++i) {
    const Value kept = cast(less(slice(in.noise, 1, i, 1), c.prenet_keep), DType::f32);
    x = relu(dense(x, w["layers"][i], c.prenet_units, kEdge)) * kept * (1 / (1 - c.prenet_keep));
  }
  x = dense(x, w["final_layer"], c.width, kEdge);
  x = with_positions(x, unsqueeze(in.offset, 1), w["encode_positions"], c.decoder);
  const Value speaker = in.speaker / maximum(sqrt(sum(square(in.speaker), 1)), 1e-12);
  return relu(dense(concat({x, unsqueeze(speaker, 1)}, 2), w["speaker_embeds_layer"], c.width, kEdge));
}

Value attend_to_past(const Value& x, const Value& offset, LayerMemory& cache, const Weights& w, const Settings& c) {
  const std::vector<Value> qkv = query_key_value(x, w["self_attn"], c.width);
  const Value position = unsqueeze(offset, 1);
  const DType type = cache.keys.dtype();
  cache = {scatter(cache.keys, position, cast(qkv[1], type)), scatter(cache.values, position, cast(qkv[2], type))};
  const Value past = attention(qkv[0], cache.keys, cache.values,
                               {.heads = c.decoder.heads, .key_lengths = offset + 1, .causal = true});
  return layer_norm(x + dense(past, w["self_attn.out_proj"], c.width), w["self_attn_layer_norm"], c.epsilon);
}

}  // namespace

Value encoder(const Value& ids, const Value& lengths, const Weights& w, const Settings& c) {
  const Weights prenet = w["speecht5.encoder.prenet"];
  const Weights stack = w["speecht5.encoder.wrapped_encoder"];
  Value x = embedding(ids, prenet.tensor("embed_tokens.weight", {c.vocabulary, c.width}));
  x = with_positions(x, range(ids.dim(1)), prenet["encode_positions"], c.encoder);
  x = layer_norm(x, stack["layer_norm"], c.epsilon);
  const RelativeBias bias(ids.dim(1), stack["embed_positions"], c);
  for (int64_t i = 0; i < c.encoder.layers; ++i) x = encoder_layer(x, lengths, bias, stack["layers"][i], c);
  return x;
}

std::vector<LayerMemory> cross_attention_memory(const Value& encoded, const Weights& w, const Settings& c) {
  std::vector<LayerMemory> memory;
  for (int64_t i = 0; i < c.decoder.layers; ++i) {
    const Weights scope = w["speecht5.decoder.wrapped_decoder.layers"][i]["encoder_attn"];
    memory.push_back({dense(encoded, scope["k_proj"], c.width), dense(encoded, scope["v_proj"], c.width)});
  }
  return memory;
}

StepOutputs decoder_step(const StepInputs& inputs, const Weights& w, const Settings& c) {
  Value x = decoder_prenet(inputs, w["speecht5.decoder.prenet"], c);
  std::vector<LayerMemory> cache = inputs.cache;
  std::vector<Value> queries;
  for (int64_t i = 0; i < c.decoder.layers; ++i) {
    const Weights layer = w["speecht5.decoder.wrapped_decoder.layers"][i];
    x = attend_to_past(x, inputs.offset, cache.at(i), layer, c);
    queries.push_back(dense(x, layer["encoder_attn.q_proj"], c.width));
    const Value text = attention(queries.back(), inputs.text.at(i).keys, inputs.text.at(i).values,
                                 {.heads = c.decoder.heads, .key_lengths = inputs.text_lengths});
    x = layer_norm(x + dense(text, layer["encoder_attn.out_proj"], c.width), layer["encoder_attn_layer_norm"],
                   c.epsilon);
    x = feed_forward(x, layer, c.decoder, c);
  }
  const Weights heads = w["speech_decoder_postnet"];
  const Value frames = dense(x, heads["feat_out"], c.step_frames * c.mels, kEdge);
  return {.spectrum = reshape(frames, {x.dim(0), c.step_frames, c.mels}),
          .stop = sigmoid(dense(squeeze(x, 1), heads["prob_out"], c.step_frames, kEdge)),
          .queries = concat(queries, 1),
          .cache = std::move(cache)};
}

Value postnet(const Value& frames, const Weights& w, const Settings& c) {
  const op::Window window{.pad_before = c.postnet_kernel / 2, .pad_after = c.postnet_kernel / 2};
  Value x = frames;
  for (int64_t i = 0; i < c.postnet_layers; ++i) {
    const Weights layer = w["speech_decoder_postnet.layers"][i];
    const bool last = i + 1 == c.postnet_layers;
    const int64_t outputs = last ? c.mels : c.postnet_units;
    const Value weight = layer.tensor("conv.weight", {outputs, x.dim(2).fixed(), c.postnet_kernel});
    const BatchNorm norm(layer["batch_norm"], outputs);
    x = conv1d(x, norm.weight(weight), norm.bias(constant(Tensor::zeros(DType::f32, {outputs}))), window, 1, kEdge);
    if (!last) x = tanh(x);
  }
  return frames + x;
}

Value vocoder(const Value& frames, const Weights& w, const VocoderSettings& c) {
  const Sizes bins = {frames.dim(2).fixed()};
  const Value centre = w.tensor("mean", bins);
  const Value scale = w.tensor("scale", bins);
  return hifigan(c.normalizes ? (frames - centre) / scale : frames, w, c.generator);
}

}  // namespace voxport::speecht5
