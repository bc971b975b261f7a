#include "formats/openvino/tokenizer.h"

#include "formats/openvino/ir.h"

namespace voxport {
namespace {

// The extension's result: the places and values of a sparse matrix [texts, tokens], and its shape.
struct Sparse {
  Ir::Port places;
  Ir::Port values;
  Ir::Port shape;
};

Sparse add_tokenizer(Ir& ir, const Bytes& model) {
  const Ir::Port texts = ir.add_input({"string", {-1}}, "texts");
  const Value bytes = constant(Tensor::view(DType::u8, {static_cast<int64_t>(model.size())}, model));
  const Ir::Operation operation{
      .type = "SentencepieceTokenizer",
      .inputs = {ir.add_constant(bytes, ir_type(bytes), "sentencepiece_model"), texts},
      .attributes = {
          {"nbest_size", "1"}, {"alpha", "1"}, {"add_bos", "false"}, {"add_eos", "true"}, {"reverse", "false"}}};
  const Ir::Port places = ir.add(operation, {{"i64", {-1, 2}}, {"i32", {-1}}, {"i64", {2}}}, "tokenizer");
  Ir::layer_of(places).attribute("version") = "extension";
  return {places, places.next_sibling(), places.next_sibling().next_sibling()};
}

Ir::Port add_filled(Ir& ir, int64_t number, Ir::Port shape, const Sizes& sizes, const std::string& scope) {
  const Value value = scalar(static_cast<double>(number), DType::i32);
  const Ir::Port filler = ir.add_constant(value, ir_type(value), scope + "/filler");
  return ir.add({"Broadcast", 3, {filler, shape}, {{"mode", "numpy"}}}, {{"i32", sizes}}, scope);
}

void add_dense_output(Ir& ir, const Sparse& sparse, int64_t padding, const std::string& name) {
  const Ir::Port empty = add_filled(ir, padding, sparse.shape, {-1, -1}, name);
  const Ir::Port dense =
      ir.add({"ScatterNDUpdate", 4, {empty, sparse.places, sparse.values}}, {{"i32", {-1, -1}}}, name);
  ir.add_output(ir.add({"Convert", 1, {dense}, {{"destination_type", "i64"}}}, {{"i64", {-1, -1}}}, name), name);
}

}  // namespace

std::map<std::string, std::string> sentencepiece_ir_files(const Bytes& model, int64_t pad_token, int64_t end_token) {
  Ir ir("tokenizer");
  const Sparse ids = add_tokenizer(ir, model);
  add_dense_output(ir, ids, pad_token, "input_ids");
  const Ir::Port count = ir.add({"ShapeOf", 3, {ids.values}, {{"output_type", "i64"}}}, {{"i64", {1}}}, "count");
  add_dense_output(ir, {ids.places, add_filled(ir, 1, count, {-1}, "ones"), ids.shape}, 0, "attention_mask");
  ir.set_metadata({{"pad_token_id", fmt("{}", pad_token)}, {"eos_token_id", fmt("{}", end_token)}});

  const auto [xml, weights] = ir.encode();
  return {{"openvino_tokenizer.xml", xml}, {"openvino_tokenizer.bin", weights}};
}

}  // namespace voxport
