// Each operator checks the sizes that it is given, since a file can say anything and the kernels trust their callers.
#include "engine/onnxruntime/custom_ops.h"

#include <array>

#include "engine/onnxruntime/custom_ops_glue.h"
#include "formats/onnx/tuned_ops.h"
#include "kernels/attention.h"
#include "kernels/depthwise.h"
#include "kernels/linear.h"

namespace voxport::ort {
namespace {

constexpr auto kAny = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
constexpr auto kF32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
constexpr auto kF16 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
constexpr auto kI64 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
constexpr auto kU8 = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;

class SlidingWindow {
 public:
  explicit SlidingWindow(const Attributes& attributes) {
    const Sizes list = attributes.integers("window", 5);
    window_ = {.taps = list[0], .stride = list[1], .dilation = list[2], .padding = list[3]};
    pad_after_ = list[4];
    require(window_.taps > 0 && window_.stride > 0, "a window needs taps and a stride");
  }

  kernels::Window over(int64_t frames) const {
    kernels::Window window = window_;
    const int64_t starts = frames + window.padding + pad_after_ - (window.dilation * (window.taps - 1));
    require(starts >= 0, "{} frames are too few for a window of {}", frames, window.taps);
    window.input_frames = frames;
    window.output_frames = kernels::parts(starts, window.stride);
    return window;
  }

 private:
  kernels::Window window_;
  int64_t pad_after_;
};

template <bool kHalfOutput>
class LinearOp {
 public:
  explicit LinearOp(const Attributes& attributes)
      : window_(attributes),
        fixed_{.norm_epsilon = attributes.real("epsilon"),
               .weights = {.outputs = attributes.integer("outputs", 1)},
               .activation = static_cast<kernels::Activation>(
                   attributes.integer("activation", 0, static_cast<int64_t>(kernels::Activation::silu))),
               .scale = attributes.real("scale"),
               .half_output = kHalfOutput} {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(!x.sizes.empty() && x.sizes.back() > 0, "a linear layer's input has no channels");
    kernels::Linear linear = fixed_;
    const size_t rank = x.sizes.size();
    linear.window = window_.over(rank > 1 ? x.sizes[rank - 2] : 1);
    const int64_t outputs = linear.weights.outputs;
    const int64_t inputs = linear.weights.inputs = x.sizes.back() * linear.window.taps;
    Sizes sizes(x.sizes.begin(), x.sizes.end());
    sizes.back() = outputs;
    if (rank > 1) sizes[rank - 2] = linear.window.output_frames;

    linear.rows = element_count(sizes) / outputs;
    linear.x = static_cast<const float*>(x.data);
    linear.weights.data = call.input(1).elements<char>(kernels::packed_bytes(outputs, inputs), "the packed weights");
    linear.bias = call.input(2).elements<float>(outputs, "the bias");
    linear.norm_weight = call.input(3).elements<float>(inputs, "the norm's gain");
    linear.norm_bias = call.input(4).elements<float>(inputs, "the norm's bias");
    linear.residual = call.input(5).elements<float>(linear.rows * outputs, "the residual");
    linear.y = call.output(sizes);
    kernels::run(linear, call.threads());
  }

 private:
  SlidingWindow window_;
  kernels::Linear fixed_;
};

class EmbeddingOp {
 public:
  explicit EmbeddingOp(const Attributes& attributes)
      : rows_(attributes.integer("rows", 1)), width_(attributes.integer("width", 1)) {}

  void operator()(const Call& call) const {
    const Argument ids = call.input(0);
    const kernels::PackedWeights table{
        call.input(1).elements<char>(kernels::packed_bytes(rows_, width_), "the packed table"), rows_, width_};
    Sizes sizes(ids.sizes.begin(), ids.sizes.end());
    sizes.push_back(width_);
    auto* y = static_cast<float*>(call.output(sizes));
    for (int64_t i = 0; i < ids.count; ++i)
      kernels::unpack_row(table, static_cast<const int64_t*>(ids.data)[i], y + (i * width_));
  }

 private:
  int64_t rows_;
  int64_t width_;
};

class DepthwiseOp {
 public:
  explicit DepthwiseOp(const Attributes& attributes)
      : window_(attributes), channels_(attributes.integer("channels", 1)), offset_(attributes.integer("offset", 0)) {}

  void operator()(const Call& call) const {
    const Argument x = call.input(0);
    require(x.sizes.size() == 3 && offset_ + channels_ <= x.sizes[2],
            "a convolution expected [batch, frames, {} or more]", offset_ + channels_);
    kernels::Depthwise d{
        .batch = x.sizes[0], .channels = channels_, .window = window_.over(x.sizes[1]), .x_stride = x.sizes[2]};
    d.x = static_cast<const float*>(x.data) + (x.count > 0 ? offset_ : 0);
    d.weights = call.input(1).elements<float>(d.window.taps * channels_, "the filters");
    d.bias = call.input(2).elements<float>(channels_, "the bias");
    d.x_mask = call.input(3).elements<float>(d.batch * d.window.input_frames, "the input's mask");
    d.y_mask = call.input(4).elements<float>(d.batch * d.window.output_frames, "the result's mask");
    d.y = static_cast<float*>(call.output({d.batch, d.window.output_frames, channels_}));
    kernels::run(d, call.threads());
  }

 private:
  SlidingWindow window_;
  int64_t channels_;
  int64_t offset_;
};

// `width` columns of [batch, positions, any width], from `offset`.
kernels::Sequence columns(const Argument& rows, int64_t batch, int64_t positions, int64_t offset, int64_t width) {
  require(rows.sizes[0] == batch && rows.sizes[1] == positions && offset + width <= rows.sizes[2],
          "attention expected [{}, {}, {} or more], found [{}, {}, {}]", batch, positions, offset + width,
          rows.sizes[0], rows.sizes[1], rows.sizes[2]);
  const char* first = static_cast<const char*>(rows.data) + (rows.count > 0 ? offset * (rows.type == kF16 ? 2 : 4) : 0);
  return {first, positions * rows.sizes[2], rows.sizes[2]};
}

kernels::ScoreBias score_bias(const Argument& bias, const kernels::Attention& a) {
  if (!bias) return {};
  const std::span<const int64_t> sizes = bias.sizes;
  require(sizes.size() == 4 && (sizes[0] == 1 || sizes[0] == a.batch) && (sizes[1] == 1 || sizes[1] == a.heads) &&
              sizes[2] == a.queries && sizes[3] == a.keys,
          "a score bias must be [{} or 1, {} or 1, {}, {}]", a.batch, a.heads, a.queries, a.keys);
  const int64_t matrix = a.queries * a.keys;
  return {static_cast<const float*>(bias.data), sizes[0] == 1 ? 0 : sizes[1] * matrix, sizes[1] == 1 ? 0 : matrix,
          a.keys};
}

class AttentionOp {
 public:
  explicit AttentionOp(const Attributes& attributes)
      : offsets_(attributes.integers("offsets", 3)),
        fixed_{.heads = attributes.integer("heads", 1),
               .kv_heads = attributes.integer("kv_heads", 1),
               .head_size = attributes.integer("head_size", 1),
               .causal = attributes.integer("causal", 0, 1) == 1,
               .scale = attributes.real("scale"),
               .rounded = attributes.integer("rounded", 0, 1) == 1} {
    require(fixed_.heads % fixed_.kv_heads == 0, "{} heads cannot share {}", fixed_.heads, fixed_.kv_heads);
  }

  void operator()(const Call& call) const {
    const Argument q = call.input(0);
    const Argument k = call.input(1);
    const Argument v = call.input(2);
    require(q.sizes.size() == 3 && k.sizes.size() == 3 && v.sizes.size() == 3, "attention's inputs need three axes");
    require(k.type == v.type && (k.type == kF32 || k.type == kF16), "keys and values must both be f32 or both f16");
    kernels::Attention a = fixed_;
    a.batch = q.sizes[0];
    a.queries = q.sizes[1];
    a.keys = k.sizes[1];
    a.half_kv = k.type == kF16;
    a.q = columns(q, a.batch, a.queries, offsets_[0], a.heads * a.head_size);
    a.k = columns(k, a.batch, a.keys, offsets_[1], a.kv_heads * a.head_size);
    a.v = columns(v, a.batch, a.keys, offsets_[2], a.kv_heads * a.head_size);
    Sizes lengths;
    if (const Argument given = call.input(3)) {
      const auto* first = given.elements<int64_t>(given.count == 1 ? 1 : a.batch, "the key lengths");
      lengths = given.count == 1 ? Sizes(a.batch, *first) : Sizes(first, first + a.batch);
      a.lengths = lengths.data();
    }
    a.bias = score_bias(call.input(4), a);
    a.y = static_cast<float*>(call.output({a.batch, a.queries, a.heads * a.head_size}));
    kernels::run(a, call.threads());
  }

 private:
  Sizes offsets_;
  kernels::Attention fixed_;
};

// Never released, like the environment: sessions refer to it.
OrtCustomOpDomain* make_domain() {
  static const std::array operators = {
      Operator::of<LinearOp<false>>({tuned::kLinear, {kF32, kU8, kF32, kF32, kF32, kF32}, 2, kF32}),
      Operator::of<LinearOp<true>>({tuned::kHalfLinear, {kF32, kU8, kF32, kF32, kF32, kF32}, 2, kF16}),
      Operator::of<EmbeddingOp>({tuned::kEmbedding, {kI64, kU8}, 2, kF32}),
      Operator::of<AttentionOp>({tuned::kAttention, {kF32, kAny, kAny, kI64, kF32}, 3, kF32}),
      Operator::of<DepthwiseOp>({tuned::kDepthwise, {kF32, kF32, kF32, kF32, kF32}, 2, kF32}),
  };
  auto* domain = get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, tuned::kDomain);
  for (const Operator& op : operators) check(api().CustomOpDomain_Add(domain, &op));
  return domain;
}

}  // namespace

void add_custom_ops(OrtSessionOptions* options) {
  static OrtCustomOpDomain* const domain = make_domain();
  check(api().AddCustomOpDomain(options, domain));
}

}  // namespace voxport::ort
