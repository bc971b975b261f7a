#include "formats/onnx/tuned/convolution.h"

#include "base/error.h"
#include "formats/onnx/tuned/rules.h"
#include "kernels/convolution/filter_spectra.h"

namespace voxport::tuned {
namespace {

using kernels::Activation;

// `fill` takes the weight's floats, `shape` and the packed bytes.
template <class Fill>
Value packed_filters(const Value& weight, const kernels::PackedFilters& shape, Fill fill) {
  const Sizes sizes = {shape.bytes()};
  const auto pack = [weight, shape, sizes, fill] {
    const Tensor floats = make_tensor(weight).to(DType::f32);
    Tensor packed = Tensor::uninitialized(DType::u8, sizes);
    with_context(weight.name(),
                 [&] { fill(floats.values<float>(), shape, std::span(packed.data(), packed.bytes().size())); });
    return packed;
  };
  return constant(DType::u8, sizes, pack, weight.name() + "_packed");
}

Value packed_spectra(const Value& weight, const kernels::PackedFilters& filters) {
  return packed_filters(weight, kernels::spectra_shape(filters.outputs, filters.channels),
                        [taps = filters.taps](auto floats, const auto& shape, auto packed) {
                          kernels::pack_spectra(floats, taps, shape, packed);
                        });
}

// Whether `value` is its first input times a number for each channel.
bool scales_channels(const Value& value) {
  return is(value, op::Binary::multiply) && value.input(1).shape() == Shape{value.dim(-1)};
}

// x + square(sin(x * rate)) * gain
bool is_snake(const Value& value) {
  if (!is(value, op::Binary::add) || !scales_channels(value.input(1))) return false;
  const Value& wave = value.input(1).input(0);
  if (!is(wave, op::Unary::square) || !is(wave.input(0), op::Unary::sin)) return false;
  const Value& angle = wave.input(0).input(0);
  return scales_channels(angle) && angle.input(0) == value.input(0) && value.input(0).shape() == value.shape();
}

// Whether `value` is the frames of a stream's last call, and then its new ones.
bool continues(const Value& value) {
  const auto* op = value.as<op::Concat>();
  return op != nullptr && op->axis == 1 && value.rank() == 3 && value.inputs().size() == 2 &&
         value.dtype() == DType::f32;
}

}  // namespace

FusedConvolution::FusedConvolution(const Value& x, const Value& weight, Value bias, op::Window window, Shape shape,
                                   Tuner& tuner)
    : weight_(weight),
      shape_(std::move(shape)),
      x_(x),
      window_(window),
      taps_(weight.rank() > 2 ? weight.dim(2).fixed() : 1),
      groups_(x.dim(-1).fixed() / weight.dim(1).fixed()),
      bias_(std::move(bias)) {
  take_shaping();
  take_earlier_frames();
  spectral_ = suits_spectra();
  const kernels::PackedFilters sizes{
      .groups = groups_, .outputs = weight.dim(0).fixed() / groups_, .channels = weight.dim(1).fixed(), .taps = taps_};
  const auto pack = [&] {
    return spectral_ ? packed_spectra(weight, sizes) : packed_filters(weight, sizes, kernels::pack_filters);
  };
  filters_ = groups_ == 1 && !spectral_ ? tuner.packed(weight, pack) : pack();
}

// Whoever else reads it: doing it again costs less than reading its result.
void FusedConvolution::take_shaping() {
  if (const auto* op = x_.as<op::Foreign>(); op != nullptr && op->type == "LeakyRelu") {
    slope_ = std::get<float>(op->attributes.at(0).second);
  } else if (is_snake(x_)) {
    snake_rate_ = x_.input(1).input(0).input(0).input(0).input(1);
    snake_gain_ = x_.input(1).input(1);
  } else {
    return;
  }
  x_ = Value(x_.input(0));
}

// Both shapings keep zeros, so padding may come before them.
void FusedConvolution::take_earlier_frames() {
  if (continues(x_)) {
    past_ = x_.input(0);
    x_ = Value(x_.input(1));
  } else if (const auto* op = x_.as<op::Pad>(); op != nullptr && x_.rank() == 3 && op->axis == 1 &&
                                                op->mode == op::PadMode::zeros && op->before.is_fixed() &&
                                                op->after.is_fixed()) {
    window_.pad_before += op->before.fixed();
    window_.pad_after += op->after.fixed();
    x_ = Value(x_.input(0));
  }
}

// With fewer taps or channels, the transforms cost what they save. A window that looks ahead is no stream's.
bool FusedConvolution::suits_spectra() const {
  constexpr int64_t kLeastTaps = 7;
  constexpr int64_t kLeastChannels = 32;
  return taps_ >= kLeastTaps && taps_ <= kernels::kBlockFrames / 2 && window_.stride == 1 && groups_ == 1 &&
         std::min(weight_.dim(0).fixed(), weight_.dim(1).fixed()) >= kLeastChannels && window_.pad_after > 0 &&
         !past_ && !snake_rate_;
}

Value FusedConvolution::node() const {
  op::Foreign op{kDomain,
                 spectral_ ? kSpectralConvolution : kConvolution,
                 {{"outputs", shape_.back().fixed()},
                  {"window", window_attribute(window_, taps_)},
                  {"slope", slope_},
                  {"scale", scale_}}};
  std::vector inputs = {x_, filters_, bias_};
  if (!spectral_) {
    op.attributes.emplace_back("groups", groups_);
    op.attributes.emplace_back("activation", static_cast<int64_t>(activation_));
    inputs.insert(inputs.end(), {past_, snake_rate_, snake_gain_});
  }
  inputs.insert(inputs.end(), residuals_.begin(), residuals_.end());
  return {std::move(op), std::move(inputs), DType::f32, shape_, weight_.name()};
}

bool FusedConvolution::absorb(const Value& next, size_t side) {
  if (next.as<op::Binary>() != nullptr && next.shape() != shape_) return false;
  if (is(next, op::Binary::multiply)) {
    const Value& factor = next.input(1 - side);
    if (factor.as<op::Constant>() == nullptr || factor.rank() != 0) return false;
    scale_ *= make_tensor(factor).values<float>()[0];
    return true;
  }
  if (scale_ != 1) return false;
  if (is(next, op::Binary::add))
    return residuals_.emplace_back(next.input(1 - side)).shape() == shape_ && residuals_.size() <= 2;
  if (spectral_ || activation_ != Activation::none || !residuals_.empty()) return false;
  if (is(next, op::Unary::relu)) activation_ = Activation::relu;
  if (next.as<op::Gelu>() != nullptr) activation_ = Activation::gelu;
  return activation_ != Activation::none;
}

Value FusedConvolution::weights_before_relu() const {
  const bool plain = shape_.size() == 2 && !snake_rate_ && slope_ == 1 && residuals_.empty() && scale_ == 1;
  return plain && activation_ == Activation::relu ? cast(weight_, DType::f32) : Value();
}

Value tune_in_16_bits(const Value& value, Tuner& tuner) {
  const auto* convolution = value.as<op::Conv1d>();
  if (!tuner.int8() || (convolution == nullptr && value.as<op::Linear>() == nullptr)) return {};
  Value weight = value.input(1);
  // A linear layer that `quantize` left in f32 asked for that.
  if (weight.as<op::Cast>() != nullptr) {
    weight = value.input(1).input(0);
  } else if (convolution == nullptr || convolution->tolerance.lowest == Precision::fp32) {
    return {};
  }
  if (weight.as<op::Constant>() == nullptr) return {};
  const op::Window window = convolution != nullptr ? convolution->window : op::Window{};
  return tuner.add(FusedConvolution(value.input(0), weight, value.input(2), window, value.shape(), tuner));
}

Value tune_latest_frames(const Value& value, Tuner& /*tuner*/) {
  const auto* op = value.as<op::Slice>();
  if (op == nullptr || op->axis != 1 || op->step != 1 || !continues(value.input(0))) return {};
  const std::vector<Value>& parts = value.input(0).inputs();
  if (op->start != parts[1].dim(1) || value.shape() != parts[0].shape()) return {};
  return {op::Foreign{kDomain, kLatestFrames}, parts, value.dtype(), value.shape()};
}

}  // namespace voxport::tuned
