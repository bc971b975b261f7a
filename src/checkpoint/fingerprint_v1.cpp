#include "checkpoint/fingerprint_v1.h"

#include <algorithm>
#include <set>

namespace voxport {
namespace {

bool counts_in_v1(std::string_view name) {
  const auto is = [&](std::string_view start, std::string_view end) {
    return name.starts_with(start) && name.substr(start.size()).ends_with(end);
  };
  return std::ranges::any_of(split(".json .nemo .safetensors .pt .pth .ckpt .onnx", ' '),
                             [&](std::string_view end) { return is("", end); }) ||
         name == "model.pt.best" || is("model.pt.avg", "") || is("pytorch_", ".bin") || is("openvino_", ".xml");
}

}  // namespace

std::string fingerprint_v1(const fs::path& model) {
  std::set<fs::path> files = {model, model.string() + ".json", fs::path(model).replace_extension()};
  if (fs::is_directory(model)) files = {fs::directory_iterator(model), fs::directory_iterator()};
  std::string identity = fs::absolute(model).string();
  for (const fs::path& file : files) {
    if (!counts_in_v1(file.filename().string()) || !fs::is_regular_file(file)) continue;
    const auto changed = static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count());
    identity += fmt(" {} {} {}", file.filename(), fs::file_size(file), changed);
  }
  return identity;
}

}  // namespace voxport
