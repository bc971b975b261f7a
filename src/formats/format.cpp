#include "formats/format.h"

#include <algorithm>

#include "formats/coreml/coreml.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "formats/tables/ctranslate2.h"
#include "formats/tables/ggml.h"

namespace voxport {

void Format::check(const WriteOptions& options) const {
  if (std::ranges::count(precisions, options.precision) == 0)
    fail_usage("{} has no {}; choose from {}", title, name_of(options.precision), precision_list(precisions));
  check_options(options);
}

const std::vector<Format>& formats() {
  static const std::vector<Format> all = {onnx_format(), openvino_format(), coreml_format(), ctranslate2_format(),
                                          ggml_format()};
  return all;
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const Format& format : formats()) names.push_back(format.name);
  return names;
}

const Format* find_format(std::string_view name) {
  const auto found = std::ranges::find(formats(), name, &Format::name);
  return found == formats().end() ? nullptr : &*found;
}

const Format* find_format_of(const fs::path& file) {
  if (!file.has_extension()) return nullptr;
  const auto found = std::ranges::find(formats(), file.extension().native(), &Format::extension);
  return found == formats().end() ? nullptr : &*found;
}

const Format& format_named(std::string_view name) {
  if (const Format* format = find_format(ascii_lower(name))) return *format;
  fail_usage("unknown format '{}'; choose from: {}", name, join(format_names()));
}

std::string file_stem(std::string_view graph_name, Precision precision) {
  return precision == Precision::fp32 ? std::string(graph_name) : fmt("{}.{}", graph_name, name_of(precision));
}

}  // namespace voxport
