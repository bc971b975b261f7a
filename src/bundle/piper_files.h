// A Piper voice on disk: NAME.onnx and NAME.onnx.json, in a folder that may hold other voices too.
#pragma once

#include <optional>

#include "models/tasks/graph_source.h"

namespace voxport {

// The ONNX file of the voice that `path` names: either of its files, or a folder with one voice. Throws for several.
std::optional<fs::path> find_piper_voice(const fs::path& path);

class PiperFiles final : public GraphSource {
 public:
  PiperFiles(fs::path graph, const Engine& engine) : graph_(std::move(graph)), engine_(engine) {}

  bool has_graph(std::string_view ending) const override { return ending == "voice"; }
  // With its noise as a last input, so that a seed decides what it says.
  std::unique_ptr<Session> load(std::string_view ending) const override;
  bool has_file(std::string_view ending) const override { return ending == "config"; }
  Bytes file(std::string_view ending) const override;
  const Engine& engine() const override { return engine_; }

 private:
  fs::path graph_;
  const Engine& engine_;
};

}  // namespace voxport
