#include "models/piper/files.h"

#include <set>

#include "base/error.h"
#include "base/utf8.h"
#include "formats/onnx/noise.h"
#include "formats/onnx/onnx.h"
#include "text/unicode/pattern.h"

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
  return PublishedGraph{*graph, {config_of(graph->filename()).string()}, license_in_folder(graph->parent_path())};
}

std::string voice_file_of(const Checkpoint& checkpoint) {
  std::string own = config_of(checkpoint.weights_name()).string();
  if (checkpoint.has_file(own)) return own;
  // That of the voice which a checkpoint was exported to, or was trained from, has the same phonemes.
  std::vector<std::string> others = checkpoint.file_names();
  std::erase_if(others, [](const std::string& name) { return !is_config(name); });
  return others.size() == 1 && !checkpoint.has_file(kVoiceFile) ? others[0] : kVoiceFile;
}

Config read_voice_config(const GraphSource& graphs) {
  const fs::path name = graphs.is_published() ? config_of(graphs.published_file().filename()) : kVoiceFile;
  return Config::parse_json(graphs.file(name.native()).view(), "its JSON file");
}

std::unique_ptr<Session> load_published_graph(const fs::path& file, const Engine& engine) {
  read_onnx_metadata(file);  // For what it says of a file that is not a model.
  return engine.load_unoptimized(with_noise_as_input(Bytes::map(file).view()));
}

std::string license_in_folder(const fs::path& folder) {
  constexpr size_t kMostCardBytes = 100'000;
  static const Pattern line(R"((?im)^[*\- ]*+licen[cs]e:\h*+([^\p{Cc}]{1,200}))");
  std::string license;
  if (std::error_code error; !fs::is_regular_file(folder / "MODEL_CARD", error)) return license;
  const std::string card = repair_utf8(Bytes::map(folder / "MODEL_CARD").view().substr(0, kMostCardBytes));
  line.for_each(replace_all(card, "\r", "\n"),
                [&](const Match& match) { license = license.empty() ? trim(match[1]) : license; });
  return license;
}

}  // namespace voxport::piper
