// CTranslate2's and whisper.cpp's files, and all that Whisper makes of them before it runs.
#include "bundle/source_model.h"
#include "checkpoint/tensors/ggml_file.h"
#include "formats/format.h"
#include "fuzz/targets.h"
#include "models/whisper/tables/tensor_names.h"
#include "support/support.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::fuzz {
namespace {

// Tables of positions would be most of a seed.
Value with_few_positions(const std::string& name, const Value& values) {
  return name.find("position") == name.npos || values.rank() != 2 ? values : constant(make_tensor(values).rows(0, 4));
}

Files table_files(TensorTable table, Precision precision, Files files) {
  for (TableTensor& tensor : table.tensors) tensor.values = with_few_positions(tensor.name, tensor.values);
  const TemporaryFolder folder;
  Monitor silent;
  format_named(table.format).write_table(table, folder.path(), {.precision = precision}, silent);
  files.merge(read_folder(folder.path()));
  return files;
}

// The family writes no such file for the tiny model, since whisper.cpp could not run it.
TensorTable tiny_ggml_table(const Checkpoint& checkpoint) {
  TensorTable table{.format = "ggml",
                    .name = "model",
                    .header = {1864, 4, 32, 2, 1, 4, 32, 2, 1, 80},
                    .tokens = ByteBpe::from_checkpoint(checkpoint, 347).tokens(),
                    .tensors = {{std::string(kGgmlFilters), constant(random_tensor({80, 1}, 1))}}};
  for (const whisper::TensorNames& names : whisper::tensor_names(1, 1)) {
    if (names.openai.empty()) continue;
    const Tensor values = checkpoint.tensors().at(names.transformers).load();
    const bool has_blocks = names.kind == whisper::TensorNames::Kind::matrix && values.size(-1) % kGgmlBlock == 0;
    table.tensors.push_back({names.openai, constant(values), has_blocks ? Precision::int4 : Precision::fp16});
  }
  return table;
}

std::map<std::string, Files> table_seeds() {
  Monitor silent;
  const fs::path path = source_path("tests/fixtures/whisper/checkpoint");
  const Checkpoint checkpoint = Checkpoint::open(path, std::nullopt, silent);
  Layout layout = SourceModel({.path = path}, checkpoint).layout({.layout = "faster-whisper"});
  const Files beside = {{"config.json", layout.files["config.json"]},
                        {"vocabulary.json", layout.files["vocabulary.json"]}};
  std::map<std::string, Files> seeds;
  seeds["ctranslate2"] = table_files(layout.table.value_or(TensorTable()), Precision::int8, beside);
  for (const Precision precision : {Precision::int8, Precision::int5, Precision::int4})
    seeds[fmt("ggml-{}", name_of(precision))] = table_files(tiny_ggml_table(checkpoint), precision, {});
  return seeds;
}

void try_table(const fs::path& folder, const fs::path& /*scratch*/) {
  Monitor silent;
  const Checkpoint checkpoint = Checkpoint::open(folder, std::nullopt, silent);
  for (const auto& [name, stored] : checkpoint.tensors()) {
    if (stored.foreign_type.empty() && stored.load().sizes() != stored.sizes) throw std::logic_error(name + " changed");
  }
  const SourceModel model({.path = folder}, checkpoint);
  model.digest();
  const TensorTable table = model.layout({.layout = "faster-whisper"}).table.value_or(TensorTable());
  for (const TableTensor& tensor : table.tensors) make_tensor(tensor.values);
}

}  // namespace

Target table_target() { return {"table", table_seeds, try_table}; }

}  // namespace voxport::fuzz
