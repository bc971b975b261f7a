// Rows of an int8 table. It is packed as a linear layer's weights are, so that a tied output layer can share it.
#include "fusion/common/fuser.h"
#include "fusion/common/weights.h"
#include "graph/ops.h"

namespace voxport::fusion {
namespace {

Schema embedding_schema() {
  return {.name = "Embedding",
          .inputs = {required_input("ids", DType::i64), required_input("table", DType::u8)},
          .attributes = {integer_attribute("rows", 1), integer_attribute("width", 1)}};
}

Value embedding_rule(const Value& value, Fuser& fuser) {
  if (value.as<op::Embedding>() == nullptr || !is_int8(value.input(1))) return {};
  const Value& table = value.input(1);
  const Value packed = shared_packed_weights(table, kernels::WeightBits::eight, fuser);
  return embedding_schema().node({{"ids", cast(value.input(0), DType::i64)}, {"table", packed}},
                                 {{"rows", table.dim(0).fixed()}, {"width", table.dim(1).fixed()}}, value.shape(),
                                 value.name());
}

class EmbeddingKernel {
 public:
  explicit EmbeddingKernel(const Attributes& attributes)
      : rows_(attributes.integer("rows")), width_(attributes.integer("width")) {}

  void operator()(const KernelContext& context) const {
    const Argument ids = context.input("ids");
    const kernels::PackedWeights table{context.input("table").elements<char>(kernels::packed_bytes(rows_, width_)),
                                       rows_, width_};
    Sizes sizes(ids.sizes.begin(), ids.sizes.end());
    sizes.push_back(width_);
    auto* y = static_cast<float*>(context.output(sizes));
    for (int64_t i = 0; i < ids.count; ++i) kernels::unpack_row(table, ids.elements<int64_t>()[i], y + (i * width_));
  }

 private:
  int64_t rows_;
  int64_t width_;
};

}  // namespace

Operator embedding_operator() { return {{embedding_schema()}, embedding_rule, kernel_of<EmbeddingKernel>}; }

}  // namespace voxport::fusion
