#include "models/piper/files.h"

#include <set>

#include "base/error.h"
#include "formats/onnx/noise.h"
#include "formats/onnx/onnx.h"

namespace voxport::piper {
namespace {

fs::path config_of(const fs::path& graph) { return graph.string() + ".json"; }

bool is_config(const fs::path& file) { return file.string().ends_with(".onnx.json"); }

std::optional<fs::path> find_graph_file(const fs::path& path) {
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

}  // namespace

std::optional<PublishedGraph> find_voice(const fs::path& path) {
  const std::optional<fs::path> graph = find_graph_file(path);
  if (!graph) return std::nullopt;
  return PublishedGraph{*graph, {config_of(graph->filename()).string()}};
}

Config read_voice_config(const GraphSource& graphs) {
  const fs::path name = config_of(graphs.published_file().filename());
  return Config::parse_json(graphs.file(name.native()).view(), "its JSON file");
}

std::unique_ptr<Session> load_voice_graph(const GraphSource& graphs) {
  const fs::path file = graphs.published_file();
  read_onnx_metadata(file);  // For what it says of a file that is not a model.
  return graphs.engine().load_unoptimized(with_noise_as_input(Bytes::map(file).view()));
}

}  // namespace voxport::piper
