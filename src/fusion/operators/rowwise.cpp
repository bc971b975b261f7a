// What is done to each row by itself, in one pass. Any of these, in this order: a norm, rotary embeddings, a cast to
// f16, a write into a cache. Before them: a slice of a joint projection.
#include "kernels/rowwise.h"

#include <algorithm>

#include "fusion/common/fuser.h"
#include "fusion/common/neighbours.h"

namespace voxport::fusion {
namespace {

Schema rowwise_schema(DType output) {
  return {.name = output == DType::f16 ? "HalfRowwise" : "Rowwise",
          .inputs =
              {
                  required_input("x"),
                  optional_input("norm_gain"),
                  optional_input("norm_bias"),
                  optional_input("cosines"),
                  optional_input("sines"),
                  // With it, the result is the cache with the new rows, and may be in its memory.
                  optional_input("cache", output),
                  optional_input("positions", DType::i64),
              },
          .attributes =
              {
                  integer_attribute("width", 1),
                  integer_attribute("offset", 0),  // Where that width starts in the rows of x.
                  real_attribute("epsilon"),
                  flag_attribute("centred"),
              },
          .output = output};
}

// In the order in which the kernel does them.
enum class RowStage : uint8_t { none, norm, rotary, cast, scatter };

RowStage row_stage_of(const Value& value) {
  if (RowNorm::of(value).gain) return RowStage::norm;
  if (value.as<op::Rotary>() != nullptr) return RowStage::rotary;
  if (value.as<op::Cast>() != nullptr && value.dtype() == DType::f16) return RowStage::cast;
  return value.as<op::Scatter>() != nullptr ? RowStage::scatter : RowStage::none;
}

// Which of a stage's inputs has the rows.
size_t rows_input(RowStage stage) { return stage == RowStage::scatter ? 2 : 0; }

struct FusedRowwise {
  Value x;
  RowStage stage = RowStage::none;
  Value last;  // The original of that stage.
  RowNorm norm;
  Value cosines;
  Value sines;
  Value cache;
  Value positions;

  Value node() const {
    const Columns columns(x);
    return rowwise_schema(last.dtype())
        .node({{"x", columns.rows},
               {"norm_gain", norm.gain},
               {"norm_bias", norm.bias},
               {"cosines", cosines},
               {"sines", sines},
               {"cache", cache},
               {"positions", positions}},
              {{"width", x.dim(2).fixed()},
               {"offset", columns.offset},
               {"epsilon", norm.epsilon},
               {"centred", norm.centred}},
              last.shape(), last.name());
  }

  bool absorb(const Value& next, size_t side) {
    const RowStage later = row_stage_of(next);
    if (later <= stage || side != rows_input(later)) return false;
    stage = later;
    last = next;
    if (stage == RowStage::norm) {
      norm = RowNorm::of(next);
    } else if (stage == RowStage::rotary) {
      cosines = next.input(1);
      sines = next.input(2);
    } else if (stage == RowStage::scatter) {
      cache = next.input(0);
      positions = next.input(1);
    }
    return true;
  }
};

Value rowwise_rule(const Value& value, Fuser& fuser) {
  const RowStage stage = row_stage_of(value);
  if (stage == RowStage::none || value.rank() != 3 || !value.dim(2).is_fixed()) return {};
  FusedRowwise fused{.x = value.input(rows_input(stage))};
  return fused.x.dtype() == DType::f32 && fused.absorb(value, rows_input(stage)) ? fuser.add(fused) : Value();
}

// Whether the first two axes are [batch or 1, frames].
bool follows_frames(const Argument& argument, size_t rank, const kernels::Rowwise& r) {
  const std::span<const int64_t> sizes = argument.sizes;
  return sizes.size() == rank && (sizes[0] == 1 || sizes[0] == r.batch) && sizes[1] == r.frames;
}

void read_norm(const Argument& gain, const Argument& bias, kernels::Rowwise& r) {
  require(gain.count > 0 && r.width % gain.count == 0, "a norm of {} does not divide rows of {}", gain.count, r.width);
  r.norm_size = gain.count;
  r.norm.gain = gain.elements<float>();
  r.norm.bias = bias.elements<float>(gain.count);
}

void read_rotation(const Argument& cosines, const Argument& sines, kernels::Rowwise& r) {
  require(follows_frames(cosines, 3, r) && sines && cosines.sizes[2] > 0 && r.width % (2 * cosines.sizes[2]) == 0,
          "cosines and sines must be [{} or 1, {}, half of a head]", r.batch, r.frames);
  r.cosines = cosines.elements<float>();
  r.sines = sines.elements<float>(cosines.count);
  r.rotation_batch = cosines.sizes[0];
  r.head_size = 2 * cosines.sizes[2];
}

void read_positions(const Argument& cache, const Argument& positions, kernels::Rowwise& r) {
  require(cache.sizes.size() == 3 && cache.sizes[0] == r.batch && cache.sizes[2] == r.width &&
              follows_frames(positions, 2, r),
          "expected a cache [{0}, capacity, {1}] and positions [{0} or 1, {2}]", r.batch, r.width, r.frames);
  r.y_frames = cache.sizes[1];
  r.positions = positions.elements<int64_t>();
  r.positions_batch = positions.sizes[0];
  for (const int64_t position : std::span(r.positions, positions.count)) {
    require(position >= 0 && position < r.y_frames, "there is no position {} in a cache of {}", position, r.y_frames);
  }
}

class RowwiseKernel {
 public:
  explicit RowwiseKernel(const Attributes& attributes)
      : offset_(attributes.integer("offset")),
        fixed_{.width = attributes.integer("width"),
               .norm = {.epsilon = attributes.real("epsilon"), .centred = attributes.flag("centred")}} {}

  void operator()(const KernelContext& context) const {
    const Argument x = context.input("x");
    kernels::Rowwise r = fixed_;
    require(x.sizes.size() == 3 && offset_ + r.width <= x.sizes[2], "expected rows [batch, frames, {} or more]",
            offset_ + r.width);
    r.batch = x.sizes[0];
    r.y_frames = r.frames = x.sizes[1];
    r.x = x.elements<float>() + (x.count > 0 ? offset_ : 0);
    r.x_stride = x.sizes[2];
    if (const Argument gain = context.input("norm_gain")) read_norm(gain, context.input("norm_bias"), r);
    if (const Argument cosines = context.input("cosines")) read_rotation(cosines, context.input("sines"), r);
    const Argument cache = context.input("cache");
    if (cache) read_positions(cache, context.input("positions"), r);
    r.half_output = context.output_dtype() == DType::f16;
    r.y = context.output({r.batch, r.y_frames, r.width});
    if (cache && cache.data != r.y)
      std::copy_n(cache.elements<char>(), cache.count * size_of(*cache.dtype), static_cast<char*>(r.y));
    kernels::run(r, context.threads());
  }

 private:
  int64_t offset_;
  kernels::Rowwise fixed_;
};

}  // namespace

Operator rowwise_operator() {
  return {{rowwise_schema(DType::f32), rowwise_schema(DType::f16)},
          rowwise_rule,
          kernel_of<RowwiseKernel>,
          Pass::leftovers};
}

}  // namespace voxport::fusion
