#include "models/common/optimum.h"

#include "formats/openvino/openvino.h"

namespace voxport {
namespace {

// transformers.js has two names for signed 8 bits. A browser asks for this one unless it is told otherwise.
std::string_view transformers_js_suffix(Precision precision) {
  switch (precision) {
    case Precision::fp32:
      return "";
    case Precision::fp16:
      return "_fp16";
    case Precision::int8:
      return "_quantized";
    case Precision::uint8:
      return "_uint8";
    case Precision::int5:  // Not in ONNX.
    case Precision::int4:
      break;
  }
  return "_q4";
}

}  // namespace

bool is_for_optimum_intel(const LayoutRequest& request) { return request.format == kOpenVinoFormat; }

std::string optimum_graph_name(const LayoutRequest& request, std::string_view name) {
  return fmt("{}{}", is_for_optimum_intel(request) ? "openvino_" : "", name);
}

// optimum searches every subfolder, so the names that transformers.js insists on serve both.
FileNaming optimum_file_naming(const LayoutRequest& request) {
  if (is_for_optimum_intel(request)) return {};
  return {.folder = "onnx", .precision_suffix = transformers_js_suffix, .data_suffix = "_data"};
}

}  // namespace voxport
