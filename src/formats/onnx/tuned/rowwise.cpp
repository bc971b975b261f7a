#include <optional>

#include "formats/onnx/tuned/norm.h"
#include "formats/onnx/tuned/rules.h"

namespace voxport::tuned {
namespace {

// In the order in which the kernel does them.
enum class Stage : uint8_t { norm, rotary, cast, scatter };

std::optional<Stage> stage_of(const Value& value) {
  if (FusedNorm::of(value).gain) return Stage::norm;
  if (value.as<op::Rotary>() != nullptr) return Stage::rotary;
  if (value.as<op::Cast>() != nullptr && value.dtype() == DType::f16) return Stage::cast;
  if (value.as<op::Scatter>() != nullptr) return Stage::scatter;
  return std::nullopt;
}

struct FusedRowwise {
  Value x;
  Stage stage = Stage::norm;
  Value last;  // The original of that stage.
  FusedNorm norm;
  Value rotary;

  Value node() const {
    const Columns columns(x);
    op::Foreign op{kDomain,
                   last.dtype() == DType::f16 ? kHalfRowwise : kRowwise,
                   {{"width", x.dim(2).fixed()},
                    {"offset", columns.offset},
                    {"epsilon", norm.epsilon},
                    {"centred", norm.centred}}};
    std::vector<Value> inputs = {columns.rows, norm.gain, norm.bias, {}, {}};
    if (rotary) std::copy_n(&rotary.input(1), 2, &inputs[3]);
    if (stage == Stage::scatter) inputs.insert(inputs.end(), {last.input(0), last.input(1)});
    return {std::move(op), std::move(inputs), last.dtype(), last.shape(), last.name()};
  }

  // The rule finds what follows.
  bool absorb(const Value& /*next*/, size_t /*side*/) { return false; }
};

}  // namespace

Value tune_rowwise(const Value& value, Tuner& tuner) {
  const std::optional<Stage> stage = stage_of(value);
  if (!stage || value.rank() != 3 || !value.dim(2).is_fixed()) return {};
  const Value& x = value.input(stage == Stage::scatter ? 2 : 0);
  const auto* before = tuner.layer_of<FusedRowwise>(x);
  FusedRowwise fused = before != nullptr && before->stage < stage && tuner.readers(x) == 1 ? *before : FusedRowwise{x};
  if (fused.x.dtype() != DType::f32) return {};
  fused.stage = *stage;
  fused.last = value;
  if (stage == Stage::norm) fused.norm = FusedNorm::of(value);
  if (stage == Stage::rotary) fused.rotary = value;
  return tuner.add(fused);
}

}  // namespace voxport::tuned
