#include "formats/openvino/bpe_tokenizer.h"

#include <numeric>

#include "formats/openvino/ir.h"

namespace voxport {
namespace {

using Ports = std::vector<Ir::Port>;

Ports joined(std::initializer_list<Ports> parts) {
  Ports all;
  for (const Ports& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// The extension passes strings as three vectors: where each begins, where each ends, and all their bytes. Lists of
// strings have two more before those: where each list begins and ends among the strings.
class StringModel {
 public:
  explicit StringModel(std::string name) : name_(std::move(name)), ir_(name_) {}

  Ir::Port input(const Ir::Type& type, const std::string& name) { return ir_.add_input(type, name); }
  void output(Ir::Port port, const std::string& name) { ir_.add_output(port, name); }

  Ir::Port add(const Ir::Operation& operation, const Ir::Type& result) { return ir_.add(operation, {result}, name_); }

  Ports add_several(const Ir::Operation& operation, const std::vector<Ir::Type>& results) {
    Ports ports = {ir_.add(operation, results, name_)};
    while (ports.size() < results.size()) ports.push_back(ports.back().next_sibling());
    return ports;
  }

  Ports add_extension(const Ir::Operation& operation, const std::vector<Ir::Type>& results) {
    Ports ports = add_several(operation, results);
    Ir::layer_of(ports[0]).attribute("version") = "extension";
    return ports;
  }

  Ir::Port number(int64_t value) { return add_constant(scalar(static_cast<double>(value), DType::i32)); }
  Ir::Port numbers(const Sizes& values) { return add_constant(constant(Tensor::of(values).to(DType::i32))); }

  Ir::Port bytes(std::string_view text) {
    return add_constant(constant(Tensor::view(DType::u8, {std::ssize(text)}, Bytes(std::string(text)))));
  }

  template <class Texts>
  Ports strings(const Texts& texts) {
    Sizes begins;
    Sizes ends;
    std::string all;
    for (const auto& text : texts) {
      begins.push_back(std::ssize(all));
      ends.push_back(std::ssize(all += text));
    }
    return {numbers(begins), numbers(ends), bytes(all)};
  }

  // Without a release of the extension in its metadata, GenAI takes a model for one that has no options.
  std::map<std::string, std::string> files(int64_t end_token) {
    const std::string end = fmt("{}", end_token);
    ir_.set_metadata({{"openvino_tokenizers_version", "2025.0"},
                      {"bos_token_id", end},
                      {"eos_token_id", end},
                      {"pad_token_id", end}});
    const auto [xml, weights] = ir_.encode();
    return {{fmt("openvino_{}.xml", name_), xml}, {fmt("openvino_{}.bin", name_), weights}};
  }

 private:
  Ir::Port add_constant(const Value& value) { return ir_.add_constant(value, ir_type(value), "constant"); }

  std::string name_;
  Ir ir_;
};

// `count` vectors of places, then the bytes that they point into.
std::vector<Ir::Type> places_and_bytes(size_t count) {
  std::vector<Ir::Type> types(count, {"i32", {-1}});
  types.push_back({"u8", {-1}});
  return types;
}

Ports add_merges(StringModel& model, const BpeVocabulary& vocabulary) {
  std::vector<std::string_view> lefts;
  std::vector<std::string_view> rights;
  for (const auto& [left, right] : vocabulary.merges) {
    lefts.emplace_back(vocabulary.text_tokens[left]);
    rights.emplace_back(vocabulary.text_tokens[right]);
  }
  return joined({model.strings(lefts), model.strings(rights)});
}

// The begins and ends of lists that hold one of the texts each.
Ports add_lists_of_one(StringModel& model, Ir::Port texts) {
  const Ir::Port shape = model.add({"ShapeOf", 3, {texts}, {{"output_type", "i32"}}}, {"i32", {1}});
  const Ir::Port count = model.add({"Squeeze", 1, {shape, model.number(0)}}, {"i32", {}});
  const Ir::Port begins =
      model.add({"Range", 4, {model.number(0), count, model.number(1)}, {{"output_type", "i32"}}}, {"i32", {-1}});
  return {begins, model.add({"Add", 1, {begins, model.number(1)}, {{"auto_broadcast", "numpy"}}}, {"i32", {-1}})};
}

StringModel bpe_encoder(const BpeVocabulary& vocabulary) {
  StringModel model("tokenizer");
  const Ports texts =
      model.add_several({"StringTensorUnpack", 15, {model.input({"string", {-1}}, "texts")}}, places_and_bytes(2));
  const Ports words = model.add_extension(
      {.type = "RegexSplit",
       .inputs = joined({add_lists_of_one(model, texts[0]), texts, {model.bytes(vocabulary.word_pattern)}}),
       .attributes = {{"behaviour", "isolate"}, {"invert", "false"}, {"max_splits", "-1"}}},
      places_and_bytes(4));
  const Ports ids = model.add_extension(
      {.type = "BPETokenizer",
       .inputs = joined({words, model.strings(vocabulary.text_tokens), add_merges(model, vocabulary)}),
       .attributes = {{"fuse_unk", "false"}, {"byte_fallback", "false"}, {"cache_capacity", "1000"}}},
      {3, {"i32", {-1}}});

  const Ir::Port lengths = model.add({"Subtract", 1, {ids[1], ids[0]}, {{"auto_broadcast", "numpy"}}}, {"i32", {-1}});
  const Ir::Port longest =
      model.add({"ReduceMax", 1, {lengths, model.number(0)}, {{"keep_dims", "false"}}}, {"i32", {}});
  const Ports padded = model.add_extension({.type = "RaggedToDense",
                                            .inputs = joined({ids, {longest, model.number(vocabulary.end_token)}}),
                                            .attributes = {{"pad_right", "true"}, {"m_pad_max_length", "false"}}},
                                           {{"i32", {-1, -1}}, {"boolean", {-1, -1}}});
  const auto widened = [&](Ir::Port port) {
    return model.add({"Convert", 1, {port}, {{"destination_type", "i64"}}}, {"i64", {-1, -1}});
  };
  model.output(widened(padded[0]), "input_ids");
  model.output(widened(padded[1]), "attention_mask");
  return model;
}

StringModel bpe_decoder(const BpeVocabulary& vocabulary) {
  std::vector<std::string_view> tokens(vocabulary.text_tokens.begin(), vocabulary.text_tokens.end());
  tokens.insert(tokens.end(), vocabulary.special_tokens.begin(), vocabulary.special_tokens.end());
  Sizes skipped(vocabulary.special_tokens.size());
  std::iota(skipped.begin(), skipped.end(), std::ssize(vocabulary.text_tokens));

  StringModel model("detokenizer");
  const Ir::Port ids = model.add({"Convert", 1, {model.input({"i64", {-1, -1}}, "ids")}, {{"destination_type", "i32"}}},
                                 {"i32", {-1, -1}});
  const Ports pieces = model.add_extension({.type = "VocabDecoder",
                                            .inputs = joined({{ids}, model.strings(tokens), {model.numbers(skipped)}}),
                                            .attributes = {{"skip_tokens", ""}}},
                                           places_and_bytes(4));
  const Ports texts =
      model.add_extension({.type = "FuzeRagged", .inputs = {pieces.begin(), pieces.begin() + 4}}, {2, {"i32", {-1}}});
  // GenAI finds the tokens that end inside a character by the replacement character.
  const Ports valid = model.add_extension(
      {.type = "UTF8Validate", .inputs = joined({texts, {pieces[4]}}), .attributes = {{"replace_mode", "true"}}},
      places_and_bytes(2));
  model.output(model.add({"StringTensorPack", 15, valid}, {"string", {-1}}), "string_output");
  return model;
}

}  // namespace

std::map<std::string, std::string> bpe_ir_files(const BpeVocabulary& vocabulary) {
  std::map<std::string, std::string> files = bpe_encoder(vocabulary).files(vocabulary.end_token);
  files.merge(bpe_decoder(vocabulary).files(vocabulary.end_token));
  return files;
}

}  // namespace voxport
