#include "kernels/rowwise.h"

#include <algorithm>

#include "engine/onnxruntime/operators/operators.h"

namespace voxport::ort {
namespace {

// Whether the first two axes are [batch or 1, frames].
bool follows_frames(const Argument& argument, size_t rank, const kernels::Rowwise& r) {
  const std::span<const int64_t> sizes = argument.sizes;
  return sizes.size() == rank && (sizes[0] == 1 || sizes[0] == r.batch) && sizes[1] == r.frames;
}

void read_norm(const Argument& gain, const Argument& bias, kernels::Rowwise& r) {
  require(gain.count > 0 && r.width % gain.count == 0, "a norm of {} does not divide rows of {}", gain.count, r.width);
  r.norm_size = gain.count;
  r.norm.gain = static_cast<const float*>(gain.data);
  r.norm.bias = bias.elements<float>(gain.count, "the norm's bias");
}

void read_rotation(const Argument& cosines, const Argument& sines, kernels::Rowwise& r) {
  require(follows_frames(cosines, 3, r) && sines && cosines.sizes[2] > 0 && r.width % (2 * cosines.sizes[2]) == 0,
          "cosines and sines must be [{} or 1, {}, half of a head]", r.batch, r.frames);
  r.cosines = static_cast<const float*>(cosines.data);
  r.sines = sines.elements<float>(cosines.count, "the sines");
  r.rotation_batch = cosines.sizes[0];
  r.head_size = 2 * cosines.sizes[2];
}

void read_positions(const Argument& cache, const Argument& positions, kernels::Rowwise& r) {
  require(cache.sizes.size() == 3 && cache.sizes[0] == r.batch && cache.sizes[2] == r.width &&
              follows_frames(positions, 2, r),
          "expected a cache [{0}, capacity, {1}] and positions [{0} or 1, {2}]", r.batch, r.width, r.frames);
  r.y_frames = cache.sizes[1];
  r.positions = static_cast<const int64_t*>(positions.data);
  r.positions_batch = positions.sizes[0];
  for (const int64_t position : std::span(r.positions, positions.count)) {
    require(position >= 0 && position < r.y_frames, "there is no position {} in a cache of {}", position, r.y_frames);
  }
}

template <bool kHalfOutput>
class RowwiseOp {
 public:
  explicit RowwiseOp(const Attributes& attributes)
      : offset_(attributes.integer("offset", 0)),
        fixed_{.width = attributes.integer("width", 1),
               .norm = {.epsilon = attributes.real("epsilon"), .centred = attributes.integer("centred", 0, 1) == 1},
               .half_output = kHalfOutput} {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    kernels::Rowwise r = fixed_;
    require(x.sizes.size() == 3 && offset_ + r.width <= x.sizes[2], "expected rows [batch, frames, {} or more]",
            offset_ + r.width);
    r.batch = x.sizes[0];
    r.y_frames = r.frames = x.sizes[1];
    r.x = static_cast<const float*>(x.data) + (x.count > 0 ? offset_ : 0);
    r.x_stride = x.sizes[2];
    if (const Argument gain = call.input(1)) read_norm(gain, call.input(2), r);
    if (const Argument cosines = call.input(3)) read_rotation(cosines, call.input(4), r);
    const Argument cache = call.input(5);
    if (cache) read_positions(cache, call.input(6), r);
    r.y = call.output({r.batch, r.y_frames, r.width});
    if (cache && cache.data != r.y) {
      std::copy_n(static_cast<const char*>(cache.data), cache.count * (kHalfOutput ? 2 : 4), static_cast<char*>(r.y));
    }
    kernels::run(r, call.threads());
  }

 private:
  int64_t offset_;
  kernels::Rowwise fixed_;
};

}  // namespace

Operator rowwise_operator() {
  return Operator::of<RowwiseOp<false>>({tuned::kRowwise, {kF32, kF32, kF32, kF32, kF32, kF32, kI64}, 1, kF32});
}

Operator half_rowwise_operator() {
  return Operator::of<RowwiseOp<true>>({tuned::kHalfRowwise, {kF32, kF32, kF32, kF32, kF32, kF16, kI64}, 1, kF16});
}

}  // namespace voxport::ort
