#include "formats/format.h"

#include "formats/coreml/coreml.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"

namespace voxport {

const Format& format_named(std::string_view name) {
  static const std::vector<Format> formats = {
      onnx_format(),
      openvino_format(),
      coreml_format(),
  };
  std::vector<std::string_view> names;
  for (const Format& format : formats) {
    if (format.name == ascii_lower(name)) return format;
    names.push_back(format.name);
  }
  fail_usage("unknown format '{}'; choose from: {}", name, join(names));
}

std::string file_stem(std::string_view graph_name, Precision precision) {
  return precision == Precision::fp32 ? std::string(graph_name) : fmt("{}.{}", graph_name, name_of(precision));
}

}  // namespace voxport
