// A Piper voice on disk: NAME.onnx and NAME.onnx.json, in a folder that may hold other voices too.
#pragma once

#include "models/family.h"

namespace voxport::piper {

// The voice that `path` names: either of its files, or a folder with one voice. Throws for a folder with several.
std::optional<PublishedGraph> find_voice(const fs::path& path);

Config read_voice_config(const GraphSource& graphs);
// With its noise as a last input, so that a seed decides what it says.
std::unique_ptr<Session> load_voice_graph(const GraphSource& graphs);

}  // namespace voxport::piper
