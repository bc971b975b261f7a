#include "models/piper/network.h"

#include <cmath>
#include <numeric>

#include "checkpoint/tensors/onnx_weights.h"

namespace voxport::piper {
namespace {

// From [batch, heads, length, offsets], where the middle offset is 0, to [batch, heads, length, length], and back. When
// rows are read one element shorter or longer, each starts one place further on.
Value by_key(const Value& by_offset) {
  const Shape& shape = by_offset.shape();
  const Dim& length = shape[2];
  const Dim wide = length + shape[3];
  const Value flat = reshape(pad(by_offset, 3, 0, length), {shape[0], shape[1], length * wide});
  const Value skewed = reshape(slice(flat, 2, 0, length * (wide - 1)), by_offset.shape_with(3, wide - 1));
  return slice(skewed, 3, shape[3] / 2, length);
}

Value by_offset(const Value& by_key, int64_t offsets) {
  const Shape& shape = by_key.shape();
  const Dim& length = shape[2];
  const Dim wide = length + offsets;
  const Value flat = reshape(pad(by_key, 3, offsets / 2, offsets / 2), {shape[0], shape[1], length * (wide - 1)});
  return slice(reshape(pad(flat, 2, 0, length), by_key.shape_with(3, wide)), 3, 0, offsets);
}

// With Shaw's relative positions, for keys and values, within a window.
Value self_attention(const Value& x, const Value& mask, const Weights& w, const Settings& c) {
  const int64_t offsets = w.size("emb_rel_k", 1);
  const int64_t size = w.size("emb_rel_k", 2);
  require(c.width % size == 0, "heads of {} do not divide the width of {}", size, c.width);
  const auto heads = [&](std::string_view name) {
    return split_heads(conv_from_weights(x, w[name], c.tolerance), c.width / size);
  };
  const auto relative = [&](std::string_view name) { return squeeze(w.tensor(name, {1, offsets, size}), 0); };
  const Value query = heads("conv_q") / std::sqrt(size);
  Value scores = matmul(query, transpose(heads("conv_k")));
  scores = scores + by_key(matmul(query, transpose(relative("emb_rel_k"))));
  if (mask) scores = scores + reshape((1 - mask) * kMaskedScore, {x.dim(0), 1, 1, x.dim(1)});
  const Value shares = softmax(scores);
  const Value values = matmul(shares, heads("conv_v"));
  return conv_from_weights(merge_heads(values + matmul(by_offset(shares, offsets), relative("emb_rel_v"))), w["conv_o"],
                           c.tolerance);
}

// Dilated, depthwise-separable convolutions.
Value separable_stack(Value x, const Conditions& given, const Weights& w) {
  int64_t dilation = 1;
  for (int64_t i = 0; i < w["convs_sep"].count(); ++i) {
    Value y = conv_from_weights(given.masked(x), w["convs_sep"][i], kExact, dilation);
    y = conv_from_weights(gelu(layer_norm(y, w["norms_1"][i])), w["convs_1x1"][i], kExact);
    x = x + gelu(layer_norm(y, w["norms_2"][i]));
    dilation *= w["convs_sep"][i].size("weight", 2);
    require(dilation < 10'000, "the duration predictor has too many layers");
  }
  return x;
}

// The inverse of a rational-quadratic spline (Durkan et al., 2019) on [-5, 5], and of the identity outside. y is
// [batch, length, 1], and `knots` has the bins' widths and heights, times `scale`, and the slopes between the bins.
Value inverse_spline(const Value& y, const Value& knots, double scale) {
  constexpr double kBound = 5;
  constexpr double kLeast = 1e-3;
  const int64_t bins = (knots.dim(2).fixed() + 1) / 3;
  const auto inner_edges = [&](int64_t first) {
    const Value shares =
        softmax(slice(knots, 2, first, bins) / scale) * (1 - (kLeast * static_cast<double>(bins))) + kLeast;
    return slice(cumulative_sum(shares, 2), 2, 0, bins - 1) * (2 * kBound) - kBound;
  };
  const Value inside = minimum(maximum(y, -kBound), kBound);
  const Value y_edges = inner_edges(bins);
  const Value is_below = cast(less(inside, y_edges), DType::f32);
  const Value bin = 1 - pad(is_below, 2, 1, 0) - pad(1 - is_below, 2, 0, 1);
  // Of a quantity that is known between the bins and at both bounds: its values at the ends of y's bin.
  const auto at_ends = [&](const Value& inner, double first, double last) {
    return std::pair(sum(pad(inner - first, 2, 1, 0) * bin, 2) + first,
                     sum(pad(inner - last, 2, 0, 1) * bin, 2) + last);
  };
  const auto [x0, x1] = at_ends(inner_edges(0), -kBound, kBound);
  const auto [y0, y1] = at_ends(y_edges, -kBound, kBound);
  const auto [d0, d1] = at_ends(softplus(slice(knots, 2, 2 * bins, bins - 1)) + kLeast, 1, 1);

  const Value height = y1 - y0;
  const Value slope = height / (x1 - x0);
  const Value rise = inside - y0;
  const Value bend = rise * (d0 + d1 - 2 * slope);
  const Value a = bend + height * (slope - d0);
  const Value b = height * d0 - bend;
  const Value root = 2 * slope * rise / (b + sqrt(maximum(b * b + 4 * a * slope * rise, 0)));
  return root * (x1 - x0) + x0 + (y - inside);
}

// The exporter stores -logs in place of logs.
Value inverse_affine(const Value& x, const Weights& root) {
  const auto first = [](const Weights& w, std::string_view name) { return rows_of(w.tensor(name, {2, 1}), 0, 1); };
  const Weights w = root["dp.flows.0"];
  const Weights folded = root[kOnnxConstants];
  const Value log_factor =
      w.has("logs") ? first(w, "logs") * -1 : first(folded, folded.has("Exp") ? "Exp" : "dp.flows.0.Exp");
  return (x - first(w, "m")) * exp(log_factor);
}

// WaveNet's gated layers, not causal and not dilated. The result is the sum of their skip connections.
Value wavenet(Value x, const Conditions& given, const Weights& w, const Settings& c) {
  const int64_t layers = w["in_layers"].count();
  require(layers > 0, "its flow is not made of WaveNet's layers");
  const std::vector<Value> speaker =
      given.speaker ? split(conv_from_weights(given.speaker, w["cond_layer"], c.tolerance), 2, 2 * layers)
                    : std::vector<Value>();
  Value total;
  for (int64_t i = 0; i < layers; ++i) {
    auto [filter, gate] = conv_halves_from_weights(x, w["in_layers"][i], c.tolerance);
    if (given.speaker) {
      filter = filter + speaker[2 * i];
      gate = gate + speaker[(2 * i) + 1];
    }
    const Value gated = tanh(filter) * sigmoid(gate);
    const Weights output = w["res_skip_layers"][i];
    const auto [residual, skip] = i + 1 < layers ? conv_halves_from_weights(gated, output, c.tolerance)
                                                 : std::array{Value(), conv_from_weights(gated, output, c.tolerance)};
    if (residual) x = given.masked(x + residual);
    total = total ? total + skip : skip;
  }
  return total;
}

Value flip_channels(const Value& x) {
  std::vector<int64_t> order(x.dim(2).fixed());
  std::iota(order.rbegin(), order.rend(), 0);
  return gather(x, 2, constant(Tensor::of(order)));
}

}  // namespace

Value speaker_vector(const Value& speakers, const Weights& w) {
  return unsqueeze(embedding(speakers, w.tensor("emb_g.weight", w.sizes("emb_g.weight"))), 1);
}

EncodedText encode_text(const Value& ids, const Conditions& given, const Weights& root, const Settings& c) {
  const Weights w = root["enc_p.encoder"];
  Value x = embedding(ids, root.tensor("enc_p.emb.weight", {c.symbols, c.width})) * std::sqrt(c.width);
  for (int64_t i = 0; i < c.layers; ++i) {
    x = layer_norm(x + self_attention(x, given.mask, w["attn_layers"][i], c), w["norm_layers_1"][i]);
    const Value hidden = relu(conv_from_weights(given.masked(x), w["ffn_layers"][i]["conv_1"], c.tolerance));
    x = layer_norm(x + conv_from_weights(given.masked(hidden), w["ffn_layers"][i]["conv_2"], c.tolerance),
                   w["norm_layers_2"][i]);
  }
  const auto [mean, log_deviation] = conv_halves_from_weights(x, root["enc_p.proj"], c.tolerance);
  return {x, mean, exp(log_deviation)};
}

Value predict_durations(const Value& hidden, const Value& noise, const Conditions& given, const Weights& root) {
  const Weights w = root["dp"];
  Value text = conv_from_weights(hidden, w["pre"], kExact);
  if (given.speaker) text = text + conv_from_weights(given.speaker, w["cond"], kExact);
  text = conv_from_weights(separable_stack(text, given, w["convs"]), w["proj"], kExact);

  // Between the splines, which have the odd numbers, the two channels change places.
  std::vector<Value> z = split(noise, 2, 2);
  for (const int64_t number : {7, 5, 3}) {
    std::swap(z[0], z[1]);
    const Weights flow = w["flows"][number];
    const Value context = separable_stack(conv_from_weights(z[0], flow["pre"], kExact) + text, given, flow["convs"]);
    z[1] = inverse_spline(z[1], conv_from_weights(context, flow["proj"], kExact), std::sqrt(context.dim(2).fixed()));
  }
  return squeeze(given.masked(exp(inverse_affine(z[1], root))), 2);
}

Value inverse_flow(const Value& prior, const Conditions& given, const Weights& root, const Settings& c) {
  Value z = prior;
  for (int64_t i = root["flow.flows"].count(/*step=*/2) - 1; i >= 0; --i) {
    const Weights w = root["flow.flows"][2 * i];
    const std::vector<Value> half = split(flip_channels(z), 2, 2);
    const Value context = wavenet(given.masked(conv_from_weights(half[0], w["pre"], c.tolerance)), given, w["enc"], c);
    z = concat({half[0], half[1] - conv_from_weights(context, w["post"], c.tolerance)}, 2);
  }
  return given.masked(z);
}

Value vocode(const Value& latent, const Value& speaker, const Weights& w, const Settings& c) {
  HifiGanConfig vocoder = c.vocoder;
  vocoder.tolerance = c.tolerance;
  return hifigan(latent, w["dec"], vocoder, speaker ? conv_from_weights(speaker, w["dec.cond"], c.tolerance) : Value());
}

}  // namespace voxport::piper
