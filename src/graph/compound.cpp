#include "graph/compound.h"

#include <cmath>
#include <numbers>

#include "graph/check.h"

namespace voxport {
namespace {

// bool [batch or 1, 1, queries or 1, keys]; no value if every query sees every key.
Value visible_keys(const op::Attention& op, const Dim& queries, const Dim& keys, const Value& key_lengths) {
  if (!op.causal && !key_lengths) return {};
  const Value key = reshape(range(keys), {1, 1, 1, keys});
  const Value length = key_lengths ? key_lengths : range(1, keys);
  Value end = reshape(length, {length.dim(0), 1, 1, 1});
  if (op.causal) end = end + reshape(range(queries, 1 - queries), {queries, 1});
  return op.window > 0 ? logical_and(less(key, end), less(end - (op.window + 1), key)) : less(key, end);
}

// [batch, keys, kv_heads * size] to f32 [batch, heads, keys, size].
Value keys_by_head(const op::Attention& op, const Value& keys) {
  const Value x = split_heads(cast(keys, DType::f32), op.kv_heads);
  const Value shared = broadcast(unsqueeze(x, 2), {x.dim(0), op.kv_heads, op.heads / op.kv_heads, x.dim(2), x.dim(3)});
  return reshape(shared, x.shape_with(1, op.heads));
}

Value define(const op::Attention& op, const Value& node) {
  const auto [query, key, value, mask] = head_operands(node);
  Value scores = matmul(query * op.scale, transpose(key));
  if (const Value& bias = node.input(4)) scores = scores + bias;
  if (mask) scores = scores + mask;
  return merge_heads(matmul(softmax(scores), value));
}

Value define(const op::Linear& /*op*/, const Value& node) {
  const Value& x = node.input(0);
  const Value product = reshape(matmul(x.rank() == 1 ? unsqueeze(x, 0) : x, transpose(node.input(1))), node.shape());
  return node.input(2) ? product + node.input(2) : product;
}

Value define(const op::Conv1d& op, const Value& node) {
  return transpose(conv(transpose(node.input(0)), node.input(1), node.input(2), {op.window}, op.groups, op.tolerance));
}

Value define(const op::Dequantize& op, const Value& node) {
  Value steps(op::Cast{}, {node.input(0)}, DType::f32, node.shape());
  if (op.zero_point != 0) steps = steps - op.zero_point;
  const Value& scale = node.input(1);
  Shape per_row(node.rank(), 1);
  if (scale.rank() > 0) per_row[0] = scale.dim(0);
  return steps * reshape(scale, per_row);
}

// Rows are looked up as they are stored, so that the whole table is never widened.
Value define(const op::Embedding& /*op*/, const Value& node) {
  const Value& ids = node.input(0);
  const Value& table = node.input(1);
  const auto* quantized = table.as<op::Dequantize>();
  if (quantized == nullptr && table.as<op::Cast>() == nullptr) return gather(table, 0, ids);
  Value rows = cast(gather(table.input(0), 0, ids), DType::f32);
  if (quantized == nullptr) return rows;
  const Value& scale = table.input(1);
  if (scale.rank() == 0) return (rows - quantized->zero_point) * scale;
  return rows * unsqueeze(gather(scale, 0, ids), -1);
}

Value define(const op::RangeFrom& /*op*/, const Value& node) { return range(node.dim(0)) + node.input(0); }

Value define(const op::GatherRows& /*op*/, const Value& node) {
  return reshape(gather(pad(node.input(0), 0, 1, 0), 0, node.input(1)), node.shape());
}

Value define(const op::LayerNorm& op, const Value& node) {
  const Value centred = node.input(0) - mean(node.input(0), -1);
  return centred / sqrt(mean(square(centred), -1) + op.epsilon) * node.input(1) + node.input(2);
}

Value define(const op::RmsNorm& op, const Value& node) {
  const Value& gain = node.input(1);
  Shape runs = node.shape();
  if (gain.dim(0) != node.dim(-1)) {
    runs.back() = node.dim(-1) / gain.dim(0).fixed();
    runs.push_back(gain.dim(0));
  }
  const Value x = reshape(node.input(0), runs);
  return reshape(x / sqrt(mean(square(x), -1) + op.epsilon) * gain, node.shape());
}

Value define(const op::InstanceNorm& op, const Value& node) {
  const auto average = [&](const Value& frames) {
    return node.input(1) ? matmul(transpose(node.input(1)), frames) / node.input(2) : mean(frames, 1);
  };
  const Value centred = node.input(0) - average(node.input(0));
  const Operand gain = node.input(3) ? Operand(node.input(3)) : Operand(1);
  const Value scaled = centred * (gain / sqrt(average(centred * centred) + op.epsilon));
  return node.input(4) ? scaled + node.input(4) : scaled;
}

Value define(const op::MaxPool& op, const Value& node) {
  const Value whole = slice(node.input(0), 1, 0, node.dim(1) * op.size);
  return squeeze(max(reshape(whole, {node.dim(0), node.dim(1), op.size, node.dim(2)}), 2), 2);
}

// Each query's keys start one place earlier than the last one's, so rows that are read one element shorter line them
// up.
Value define(const op::RelativeShift& /*op*/, const Value& node) {
  const Dim& frames = node.dim(2);
  const Value flat = reshape(node.input(0), {node.dim(0), node.dim(1), frames * frames * 2});
  const Value shifted = slice(flat, -1, frames - 1, frames * (frames * 2 - 1));
  return slice(reshape(shifted, node.shape_with(3, frames * 2 - 1)), -1, 0, frames);
}

Value define(const op::Rotary& /*op*/, const Value& node) {
  const Value cosine = unsqueeze(node.input(1), 2);
  const Value sine = unsqueeze(node.input(2), 2);
  const int64_t size = 2 * sine.dim(3).fixed();
  const auto half = split(reshape(node.input(0), {node.dim(0), node.dim(1), node.dim(2) / size, size}), 3, 2);
  return reshape(concat({half[0] * cosine - half[1] * sine, half[1] * cosine + half[0] * sine}, 3), node.shape());
}

Value define(const op::Gelu& /*op*/, const Value& node) {
  const Value& x = node.input(0);
  return x * (erf(x / std::numbers::sqrt2) + 1) * 0.5;
}

Value define(const op::Silu& /*op*/, const Value& node) { return node.input(0) * sigmoid(node.input(0)); }

Value define(const op::LeakyRelu& op, const Value& node) { return maximum(node.input(0), node.input(0) * op.slope); }

Value define(const op::Snake& /*op*/, const Value& node) {
  const Value& x = node.input(0);
  return x + square(sin(x * node.input(1))) * node.input(2);
}

Value define(op::Gated kind, const Value& node) {
  const std::vector<Value> half = split(node.input(0), -1, 2);
  return kind == op::Gated::glu ? half[0] * sigmoid(half[1]) : silu(half[0]) * half[1];
}

Value define(const op::MaskFrames& /*op*/, const Value& node) { return node.input(0) * node.input(1); }

Value define(const op::PrependPast& /*op*/, const Value& node) { return concat(node.inputs(), 1); }

Value define(const op::NextPast& /*op*/, const Value& node) {
  return slice(node.input(0), 1, node.input(0).dim(1) - node.dim(1), node.dim(1));
}

Value define(const op::Once& /*op*/, const Value& node) { return node.input(0); }

template <class Simple>
Value define(const Simple& /*op*/, const Value& /*node*/) {
  return {};
}

Value gated(op::Gated kind, const Value& x) { return {kind, {x}, x.dtype(), split(x, -1, 2)[0].shape()}; }

}  // namespace

Value definition_of(const Value& value) {
  return std::visit([&](const auto& op) { return define(op, value); }, value.op());
}

Value linear(const Value& x, const Value& weight, const Value& bias, Tolerance tolerance) {
  check(x.dtype() == DType::f32 && weight.rank() == 2 && weight.dim(1) == x.dim(-1) &&
            (!bias || bias.shape() == Shape{weight.dim(0)}),
        "the linear layer's weights do not fit its input", {x, weight, bias});
  return {op::Linear{tolerance}, {x, weight, bias}, x.dtype(), x.shape_with(-1, weight.dim(0)), scope_of(weight)};
}

Value conv1d(const Value& x, const Value& weight, const Value& bias, op::Window window, int64_t groups,
             Tolerance tolerance) {
  const Value channels_first = conv(transpose(x), weight, bias, {window}, groups);
  if (weight.dim(2) == 1 && groups == 1 && window.stride == 1 && window.pad_before == 0 && window.pad_after == 0) {
    return linear(x, squeeze(weight, 2), bias, tolerance);
  }
  return {op::Conv1d{window, groups, tolerance},
          {x, weight, bias},
          x.dtype(),
          transpose(channels_first).shape(),
          scope_of(weight)};
}

Value embedding(const Value& ids, const Value& table, Tolerance tolerance) {
  check(table.rank() == 2, "a table has two axes", {table});
  return {op::Embedding{tolerance}, {ids, table}, table.dtype(), gather(table, 0, ids).shape(), scope_of(table)};
}

Value range_from(const Value& first, int64_t count) {
  check(first.dtype() == DType::i64 && first.shape() == Shape{1}, "a range starts from i64 [1]", {first});
  return {op::RangeFrom{}, {first}, DType::i64, {count}};
}

Value gather_rows(const Value& table, const Value& indices) {
  check(table.rank() == 2 && indices.rank() == 2 && indices.dtype() == DType::i64,
        "rows are gathered from [any, width] by i64 [count, taps]", {table, indices});
  return {op::GatherRows{}, {table, indices}, table.dtype(), {indices.dim(0), indices.dim(1) * table.dim(1)}};
}

Value dequantize(const Value& quantized, const Value& scale, int zero_point) {
  check(scale.rank() == 0 || (scale.shape() == Shape{quantized.dim(0)} && zero_point == 0),
        "weights have one scale, or one for each row and no zero point", {quantized, scale});
  return {op::Dequantize{zero_point}, {quantized, scale}, DType::f32, quantized.shape(), quantized.name()};
}

Value layer_norm(const Value& x, const Value& gain, const Value& bias, float epsilon) {
  check(gain.shape() == Shape{x.dim(-1)} && bias.shape() == gain.shape(), "the norm's weights do not fit its input",
        {x, gain, bias});
  return {op::LayerNorm{epsilon}, {x, gain, bias}, x.dtype(), x.shape(), scope_of(gain)};
}

Value rms_norm(const Value& x, const Value& gain, float epsilon) {
  check(gain.rank() == 1 && gain.dim(0) != 0 && x.dim(-1).fixed() % gain.dim(0).fixed() == 0,
        "the norm's weights do not fit its input", {x, gain});
  return {op::RmsNorm{epsilon}, {x, gain}, x.dtype(), x.shape(), scope_of(gain)};
}

Value instance_norm(const Value& x, const Value& mask, const Value& counts, const Value& gain, const Value& bias,
                    float epsilon) {
  check(x.rank() == 3 && (!mask || (mask.shape() == x.shape_with(2, 1) && counts.shape() == Shape{x.dim(0), 1, 1})),
        "the norm's mask and counts do not fit its input", {x, mask, counts});
  const Shape channels = {x.dim(2)};
  check((!gain || gain.shape() == channels) && (!bias || bias.shape() == channels),
        "the norm's weights do not fit its input", {x, gain, bias});
  return {op::InstanceNorm{epsilon}, {x, mask, counts, gain, bias}, x.dtype(), x.shape()};
}

Value max_pool(const Value& x, int64_t size) {
  check(x.rank() == 3 && size > 0, "pooling takes [batch, frames, channels]", {x});
  return {op::MaxPool{size}, {x}, x.dtype(), x.shape_with(1, x.dim(1) / size)};
}

Rotation rotation(const Value& positions, int64_t head_size, double theta) {
  check(positions.rank() == 2 && head_size > 0 && head_size % 2 == 0,
        fmt("rotary embeddings need positions [batch, count] and heads of even size, not {}", head_size), {positions});
  const auto frequency = [=](int64_t, int64_t pair) { return std::pow(theta, -2.0 * pair / head_size); };
  const Value angles = unsqueeze(cast(positions, DType::f32), 2) * table(1, head_size / 2, frequency);
  return {cos(angles), sin(angles)};
}

Value rotary(const Value& x, const Rotation& rotation) {
  const Value& sine = rotation.sin;
  check(x.rank() == 3 && (sine.dim(0) == 1 || sine.dim(0) == x.dim(0)) && sine.dim(1) == x.dim(1) &&
            x.dim(2).fixed() % (2 * sine.dim(2).fixed()) == 0,
        "the rotation does not fit its input", {x, sine});
  return {op::Rotary{}, {x, rotation.cos, sine}, x.dtype(), x.shape()};
}

Value relative_shift(const Value& scores) {
  check(scores.rank() == 4 && scores.dim(3) == scores.dim(2) * 2,
        "scores by distance are [batch, heads, frames, 2 frames]", {scores});
  return {op::RelativeShift{}, {scores}, scores.dtype(), scores.shape_with(3, scores.dim(2))};
}

Value gelu(const Value& x) { return {op::Gelu{}, {x}, x.dtype(), x.shape()}; }
Value silu(const Value& x) { return {op::Silu{}, {x}, x.dtype(), x.shape()}; }
Value glu(const Value& x) { return gated(op::Gated::glu, x); }
Value swiglu(const Value& x) { return gated(op::Gated::swiglu, x); }

Value leaky_relu(const Value& x, double slope) {
  require(slope >= 0 && slope <= 1, "a leaky ReLU has a slope from 0 to 1, not {}", slope);
  return {op::LeakyRelu{static_cast<float>(slope)}, {x}, x.dtype(), x.shape()};
}

Value snake(const Value& x, const Value& rate, const Value& gain) {
  check(rate.shape() == Shape{x.dim(-1)} && gain.shape() == rate.shape(), "Snake's weights do not fit its input",
        {x, rate, gain});
  return {op::Snake{}, {x, rate, gain}, x.dtype(), x.shape()};
}

Value mask_frames(const Value& x, const Value& mask) {
  check(mask.rank() == x.rank() && (x * mask).shape() == x.shape(), "the mask does not fit its input", {x, mask});
  return {op::MaskFrames{}, {x, mask}, x.dtype(), x.shape()};
}

Value prepend_past(const Value& past, const Value& x) {
  check(x.rank() == 3, "a stream's frames are [batch, frames, channels]", {x});
  return {op::PrependPast{}, {past, x}, x.dtype(), concat({past, x}, 1).shape()};
}

Value next_past(const Value& extended) {
  check(extended.as<op::PrependPast>() != nullptr, "only frames that have a past give the next one", {extended});
  return {op::NextPast{}, {extended}, extended.dtype(), extended.input(0).shape()};
}

Value once(const Value& x) { return {op::Once{}, {x}, x.dtype(), x.shape()}; }

Value attention(const Value& query, const Value& key, const Value& value, const AttentionOptions& options) {
  const int64_t heads = options.heads;
  const int64_t kv_heads = options.kv_heads > 0 ? options.kv_heads : heads;
  check(query.rank() == 3 && heads > 0 && heads % kv_heads == 0 && query.dim(2).fixed() % heads == 0,
        fmt("the width does not divide into {} heads", heads), {query});
  const int64_t size = query.dim(2).fixed() / heads;
  check(key.shape() == Shape{query.dim(0), key.dim(1), kv_heads * size} && value.shape() == key.shape() &&
            value.dtype() == key.dtype(),
        "the keys and values do not fit the queries", {query, key, value});
  const Value& lengths = options.key_lengths;
  check(!lengths ||
            (lengths.dtype() == DType::i64 && (lengths.shape() == Shape{1} || lengths.shape() == Shape{key.dim(0)})),
        "key lengths are i64 [batch or 1]", {lengths});
  require(options.window == 0 || options.causal, "an attention window needs causality");
  if (options.bias) {
    check(options.bias.rank() == 4 && options.bias.dim(2) == query.dim(1) && options.bias.dim(3) == key.dim(1),
          "a score bias is [batch or 1, heads or 1, queries, keys]", {options.bias});
    broadcast(options.bias, {query.dim(0), heads, query.dim(1), key.dim(1)});
  }
  const float scale = options.scale.value_or(1 / std::sqrt(static_cast<float>(size)));
  return {op::Attention{heads, kv_heads, scale, options.causal, options.window},
          {query, key, value, lengths, options.bias},
          query.dtype(),
          query.shape()};
}

HeadOperands head_operands(const Value& attention) {
  const auto& op = std::get<op::Attention>(attention.op());
  const Value visible = visible_keys(op, attention.dim(1), attention.input(1).dim(1), attention.input(3));
  return {split_heads(attention.input(0), op.heads), keys_by_head(op, attention.input(1)),
          keys_by_head(op, attention.input(2)),
          visible ? where(visible, scalar(0, DType::f32), kMaskedScore) : Value()};
}

Value split_heads(const Value& x, int64_t heads) {
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Value merge_heads(const Value& x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

}  // namespace voxport
