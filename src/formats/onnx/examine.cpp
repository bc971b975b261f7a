#include "formats/onnx/examine.h"

#include <onnx/onnx_pb.h>

#include "checkpoint/archive/failed_download.h"
#include "formats/onnx/model.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

Value lazy_constant(const OnnxFile::Initializer& stored, const fs::path& folder,
                    std::map<fs::path, Bytes>& data_files) {
  const DType dtype = stored.dtype.value_or(DType::u8);
  Sizes sizes = stored.sizes;
  Bytes bytes = stored.bytes;
  if (const fs::path& name = stored.data_file; !name.empty()) {
    if (!data_files.contains(name)) data_files[name] = map_model_file(folder / name);
    const int64_t usual = stored.dtype ? element_count(sizes) * static_cast<int64_t>(size_of(dtype)) : 0;
    bytes = data_files[name].slice(stored.offset, stored.length.value_or(usual));
  }
  if (!stored.dtype) sizes = {static_cast<int64_t>(bytes.size())};
  if (element_count(sizes) * size_of(dtype) != bytes.size())
    fail("it has the shape {} but {} bytes", to_string(sizes), bytes.size());
  return constant(dtype, sizes, [=] { return Tensor::view(dtype, sizes, bytes.transient()); }, stored.name);
}

bool is_integer_product(const std::string& type) {
  return type.find("Integer") != std::string::npos || type == "DynamicQuantizeMatMul" || type == "QLinearMatMul" ||
         type == "QLinearConv" || type == "QGemm" || type == "QAttention" || type == "DynamicQuantizeLSTM";
}

}  // namespace

std::map<std::string, std::string> read_onnx_metadata(const fs::path& file) {
  const Bytes bytes = map_model_file(file);
  return with_context(file.string(), [&] { return OnnxFile::read_metadata(bytes); });
}

GraphFile examine_onnx(const fs::path& file) {
  GraphFile found{read_onnx_metadata(file)};
  const OnnxFile contents = OnnxFile::read(Bytes::map(file));
  std::map<std::string, const OnnxFile::Initializer*> unread;
  for (const OnnxFile::Initializer& initializer : contents.initializers) unread[initializer.name] = &initializer;

  std::map<fs::path, Bytes> data_files;
  // By the name of a weight, or of the same weight transposed.
  std::map<std::string, size_t> places;
  for (const OnnxFile::Node& node : contents.nodes) {
    for (const std::string& input : node.inputs) {
      if (const auto entry = unread.extract(input)) {
        places[input] = found.weights.size();
        found.weights.push_back(
            {with_context(input, [&] { return lazy_constant(*entry.mapped(), file.parent_path(), data_files); })});
      }
      if (!places.contains(input)) continue;
      if (node.type == "Transpose" && node.outputs.size() == 1) places[node.outputs[0]] = places[input];
      if (is_integer_product(node.type)) found.weights[places[input]].in_integer_product = true;
    }
  }
  return found;
}

TappedFile tap_onnx(const fs::path& file, const std::set<std::string>& weights, const fs::path& folder) {
  const OnnxFile contents = OnnxFile::read(Bytes::map(file));
  std::set<std::string> shown(contents.outputs.begin(), contents.outputs.end());
  const std::set<std::string> readers = {"Add", "Conv", "Gemm", "LayerNormalization", "Mul"};

  TappedFile tapped{folder / file.filename()};
  onnx::ModelProto more;
  for (const OnnxFile::Node& node : contents.nodes) {
    if (!readers.contains(node.type) || node.outputs.empty()) continue;
    for (const std::string& input : node.inputs) {
      const auto weight = find_weight(weights, input);
      if (weight == weights.end() || !tapped.outputs.emplace(*weight, node.outputs[0]).second) continue;
      if (shown.insert(node.outputs[0]).second) more.mutable_graph()->add_output()->set_name(node.outputs[0]);
    }
  }
  // Messages that follow each other are merged.
  OutputFile copy(tapped.file);
  copy.write(Bytes::map(file).view());
  copy.write(more.SerializeAsString());
  // ONNX Runtime follows no link out of a model's folder.
  for (const OnnxFile::Initializer& initializer : contents.initializers) {
    const fs::path& name = initializer.data_file;
    if (name.empty() || fs::exists(folder / name)) continue;
    fs::create_directories((folder / name).parent_path());
    fs::copy_file(file.parent_path() / name, folder / name);
  }
  return tapped;
}

}  // namespace voxport
