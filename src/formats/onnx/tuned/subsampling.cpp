// The convolutions over time and frequency of nn/subsampling.cpp.
#include <algorithm>
#include <optional>

#include "formats/onnx/tuned/convolution.h"
#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

// A convolution of [batch, channels, frames, bands] that runs with the channels last. Its node ends in a transposition,
// which the next such layer looks through.
struct Planar {
  Value layer;
  Value x;       // [batch, frames, bands, channels]
  Value x_mask;  // [batch, 1, frames, 1]
  std::optional<FusedConvolution> pointwise;
  int64_t relu = 0;

  Value depthwise() const {
    const Value& weight = layer.input(1);
    const std::vector<op::Window>& windows = layer.as<op::Conv>()->windows;
    op::Foreign op{kDomain,
                   kDepthwise2d,
                   {{"window", window_attribute(windows[0], weight.dim(2).fixed())},
                    {"across", window_attribute(windows[1], weight.dim(3).fixed())},
                    {"channels", weight.dim(0).fixed()},
                    {"relu", relu}}};
    const Value filters = transpose(reshape(weight, {weight.dim(0), weight.dim(2) * weight.dim(3)}));
    return {std::move(op), {x, filters, layer.input(2), x_mask}, DType::f32, channels_last(), layer.name()};
  }

  Shape channels_last() const { return {layer.dim(0), layer.dim(2), layer.dim(3), layer.dim(1)}; }
  Value node() const { return transpose(pointwise ? pointwise->node() : depthwise(), {0, 3, 1, 2}); }

  bool absorb(const Value& next, size_t side) {
    if (!is(next, op::Unary::relu)) return false;
    relu = 1;
    return !pointwise || pointwise->absorb(next, side);
  }
};

bool is_plain(const op::Window& window) {
  return window.stride == 1 && window.pad_before == 0 && window.pad_after == 0;
}

// An int8 linear layer whose rows are each several rows of a table.
struct GatheredLinear {
  Value layer;
  Value table;
  Value places;
  Value weights;
  int64_t relu = 0;

  Value node() const {
    op::Foreign op{kDomain, kGatheredLinear, {{"outputs", layer.dim(1).fixed()}, {"relu", relu}}};
    return {std::move(op), {table, places, weights, layer.input(2)}, DType::f32, layer.shape(), layer.name()};
  }

  bool absorb(const Value& next, size_t /*side*/) {
    relu = 1;
    return is(next, op::Unary::relu);
  }
};

}  // namespace

Value tune_planar(const Value& value, Tuner& tuner) {
  const auto* op = value.as<op::Conv>();
  if (op == nullptr || op->windows.size() != 2 || value.input(1).as<op::Constant>() == nullptr) return {};
  Planar planar{.layer = value};
  Value x = value.input(0);
  if (is(x, op::Binary::multiply) && x.input(0).shape() == x.shape() &&
      x.input(1).shape() == Shape{x.dim(0), 1, x.dim(2), 1}) {
    planar.x_mask = x.input(1);
    x = value.input(0).input(0);
  }
  if (x.dim(1) == 1) planar.x = reshape(x, {x.dim(0), x.dim(2), x.dim(3), 1});
  if (tuner.layer_of<Planar>(x) != nullptr) planar.x = x.input(0);
  if (!planar.x) return {};

  const Value& weight = value.input(1);
  if (weight.dim(1) == 1 && (x.dim(1) == 1 || x.dim(1) == weight.dim(0))) return tuner.add(planar);
  const bool pointwise = weight.dim(2) == 1 && weight.dim(3) == 1 && std::ranges::all_of(op->windows, is_plain);
  if (!pointwise || planar.x_mask || !tuner.int8() || op->tolerance.lowest == Precision::fp32) return {};
  planar.pointwise.emplace(planar.x, weight, value.input(2), op::Window{}, planar.channels_last(), tuner);
  return tuner.add(planar);
}

Value tune_gathered_linear(const Value& value, Tuner& tuner) {
  if (value.as<op::Linear>() == nullptr || value.rank() != 2 || !is_rounded(value.input(1))) return {};
  Value rows = value.input(0);
  while (rows.as<op::Reshape>() != nullptr) rows = Value(rows.input(0));
  const auto* gather = rows.as<op::Gather>();
  if (gather == nullptr || gather->axis != 0 || rows.rank() != 3 || rows.dim(0) != value.dim(0)) return {};
  const Value& padded = rows.input(0);
  const auto* pad = padded.as<op::Pad>();
  if (pad == nullptr || padded.rank() != 2 || pad->axis != 0 || pad->before != 1 || pad->after != 0 ||
      pad->mode != op::PadMode::zeros) {
    return {};
  }
  const Value& weight = value.input(1);
  return tuner.add(GatheredLinear{value, padded.input(0), cast(rows.input(1), DType::i64),
                                  packed_weights(weight, weight.as<op::Dequantize>()->unrounded)});
}

}  // namespace voxport::tuned
