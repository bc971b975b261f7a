#include "formats/onnx/onnx.h"

#include <bit>

#include "formats/onnx/int4.h"
#include "formats/onnx/noise.h"
#include "formats/onnx/translate.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

void check_options(const WriteOptions& options) {
  const int64_t size = options.group_size.value_or(kDefaultGroupSize);
  if (size < kSmallestInt4Block || size > kLargestInt4Block || !std::has_single_bit(static_cast<uint64_t>(size))) {
    fail_usage("the group size is {}; for ONNX, choose a power of two from {} to {}", size, kSmallestInt4Block,
               kLargestInt4Block);
  }
  const int opset = options.opset.value_or(kDefaultOpset);
  if (opset < kLowestOpset || opset > kHighestOpset) {
    fail_usage("opset {} is not supported; choose one from {} to {}", opset, kLowestOpset, kHighestOpset);
  }
}

// What int4 leaves alone goes as far as int8. A tuned build quantizes to four bits in its own way, later.
Graph stored_form(const Graph& graph, const WriteOptions& options) {
  if (options.precision != Precision::int4) return quantize(graph, options.precision);
  if (options.tuned) return quantize(graph, Precision::int8);
  return quantize(with_int4_layers(graph, options.group_size.value_or(kDefaultGroupSize)), Precision::int8);
}

OnnxOptions onnx_options(const WriteOptions& options) {
  return {.opset = options.opset.value_or(kDefaultOpset),
          .tuned = options.tuned,
          .int8 = options.precision >= Precision::int8,
          .int4 = options.precision == Precision::int4,
          .data_suffix = options.naming.data_suffix};
}

fs::path file_of(const Graph& graph, const fs::path& folder, const WriteOptions& options) {
  if (const auto suffix = options.naming.precision_suffix)
    return folder / fmt("{}{}.onnx", graph.name(), suffix(options.precision));
  return folder / (file_stem(graph.name(), options.precision) + ".onnx");
}

// Returns the names of the model's files.
std::vector<std::string> write_model(OnnxModel model, const fs::path& file, OnnxDataFile* data, Monitor& monitor) {
  model.name = file.filename().string();
  OutputFile output(file);
  encode_onnx(model, {.write = [&](std::string_view bytes) { output.write(bytes); }, .data = data}, monitor);
  output.finish();
  if (data == nullptr) return {model.name};
  return {model.name, data->name()};
}

std::vector<std::string> write(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                               Monitor& monitor) {
  return write_onnx(stored_form(graph, options), file_of(graph, folder, options), onnx_options(options), monitor);
}

std::vector<std::vector<std::string>> write_together(const std::vector<Graph>& graphs, const fs::path& folder,
                                                     const WriteOptions& options, Monitor& monitor) {
  OnnxDataFile data(file_of(graphs.at(0), folder, options) += options.naming.data_suffix, /*shared=*/true);
  std::vector<std::vector<std::string>> names;
  names.reserve(graphs.size());
  for (const Graph& graph : graphs) {
    names.push_back(write_model(translate_to_onnx(stored_form(graph, options), onnx_options(options)),
                                file_of(graph, folder, options), &data, monitor));
  }
  data.finish();
  return names;
}

bool is_onnx_graph(const fs::path& name, const std::set<fs::path>& /*names*/) {
  return name.extension() == kOnnxExtension;
}

// By a name such as "encoder.int8.onnx".
NamedGraph identify_onnx(const fs::path& file) {
  const fs::path stem = file.stem();
  const std::optional<Precision> precision =
      stem.has_extension() ? find_precision(stem.extension().string().substr(1)) : std::nullopt;
  return {(precision ? stem.stem() : stem).string(), precision.value_or(Precision::fp32)};
}

}  // namespace

Format onnx_format() {
  return {.name = "onnx",
          .title = "ONNX",
          .extension = kOnnxExtension,
          .python_loader = "onnxruntime.InferenceSession",
          .precisions = {Precision::fp32, Precision::fp16, Precision::uint8, Precision::int8, Precision::int4},
          .check_options = check_options,
          .write = write,
          .has_own_kernels = true,
          .quantizes_inputs = true,
          .write_together = write_together,
          .with_noise_input = with_noise_as_input,
          .foreign = {.is_graph = is_onnx_graph,
                      .identify = identify_onnx,
                      .metadata = read_onnx_metadata,
                      .data_extensions = {".data", ".onnx_data", ".weights"}}};
}

std::vector<std::string> write_onnx(const Graph& graph, const fs::path& file, const OnnxOptions& options,
                                    Monitor& monitor) {
  OnnxModel model = translate_to_onnx(graph, options);
  if (!options.tuned && model.weight_bytes() <= options.max_inline_bytes)
    return write_model(std::move(model), file, nullptr, monitor);
  OnnxDataFile data(fs::path(file) += options.data_suffix, /*shared=*/false);
  std::vector<std::string> names = write_model(std::move(model), file, &data, monitor);
  data.finish();
  return names;
}

std::string onnx_bytes(const Graph& graph, const OnnxOptions& options) {
  std::string content;
  Monitor silent;
  encode_onnx(translate_to_onnx(graph, options), {.write = [&](std::string_view bytes) { content += bytes; }}, silent);
  return content;
}

}  // namespace voxport
