#include "bundle/piper_files.h"

#include <set>

#include "base/error.h"
#include "formats/onnx/noise.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

fs::path config_of(const fs::path& graph) { return graph.string() + ".json"; }

bool is_config(const fs::path& file) { return file.string().ends_with(".onnx.json"); }

}  // namespace

std::optional<fs::path> find_piper_voice(const fs::path& path) {
  if (!fs::is_directory(path)) {
    const fs::path graph = is_config(path) ? fs::path(path).replace_extension() : path;
    return graph.extension() == ".onnx" && fs::exists(config_of(graph)) ? std::optional(graph) : std::nullopt;
  }
  std::set<fs::path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const fs::path name = entry.path().filename();
    if (is_config(name) && !name.string().starts_with('.')) names.insert(name.stem());
  }
  if (names.size() > 1) fail("{} holds several Piper voices; name one of its files: {}", path, join(names));
  return names.empty() ? std::nullopt : std::optional(path / *names.begin());
}

std::unique_ptr<Session> PiperFiles::load(std::string_view ending) const {
  require(has_graph(ending), "it has no graph named {}", ending);
  read_onnx_metadata(graph_);  // For what it says of a file that is not a model.
  const std::string onnx = with_noise_as_input(Bytes::map(graph_).view());
  return engine_.load_unoptimized(onnx);
}

Bytes PiperFiles::file(std::string_view ending) const {
  require(has_file(ending), "{} is missing", ending);
  return Bytes::map(config_of(graph_));
}

}  // namespace voxport
