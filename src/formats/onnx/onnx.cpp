#include "formats/onnx/onnx.h"

#include <optional>

#include "formats/onnx/translate.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

void check_options(const WriteOptions& options) {
  if (options.precision == Precision::int4) fail_usage("ONNX files cannot be written at int4; use int8, or OpenVINO");
  const int opset = options.opset.value_or(kDefaultOpset);
  if (opset < kLowestOpset || opset > kHighestOpset) {
    fail_usage("opset {} is not supported; choose one from {} to {}", opset, kLowestOpset, kHighestOpset);
  }
}

std::vector<std::string> write(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                               Monitor& monitor) {
  return write_onnx(quantize(graph, options.precision), folder / (file_stem(graph.name(), options.precision) + ".onnx"),
                    {.opset = options.opset.value_or(kDefaultOpset),
                     .tuned = options.tuned,
                     .int8 = options.precision == Precision::int8},
                    monitor);
}

}  // namespace

Format onnx_format() { return {"onnx", check_options, write}; }

std::vector<std::string> write_onnx(const Graph& graph, const fs::path& file, const OnnxOptions& options,
                                    Monitor& monitor) {
  OnnxModel model = translate_to_onnx(graph, options);
  model.name = file.filename().string();
  std::vector<std::string> names = {model.name};
  OutputFile output(file);
  OnnxSink sink{.write = [&](std::string_view bytes) { output.write(bytes); }};
  std::optional<OutputFile> data;
  if (options.tuned || model.weight_bytes() > options.max_inline_bytes) {
    sink.data_name = names.emplace_back(model.name + ".data");
    sink.data = &data.emplace(file.parent_path() / sink.data_name);
  }
  encode_onnx(model, sink, monitor);
  if (data) data->finish();
  output.finish();
  return names;
}

std::string onnx_bytes(const Graph& graph, const OnnxOptions& options) {
  std::string content;
  Monitor silent;
  encode_onnx(translate_to_onnx(graph, options), {.write = [&](std::string_view bytes) { content += bytes; }}, silent);
  return content;
}

}  // namespace voxport
