// A Piper voice on disk: NAME.onnx and NAME.onnx.json, in a folder that may hold other voices too; or a checkpoint of
// its training, with config.json.
#pragma once

#include "models/family.h"

namespace voxport::piper {

// What a bundle calls the voice's JSON file.
constexpr const char* kVoiceFile = "config.json";

// The voice that `path` names: either of its files, or a folder with one voice. Throws for a folder with several.
std::optional<PublishedGraph> find_voice(const fs::path& path);

// The name of the JSON file.
std::string voice_file_of(const Checkpoint& checkpoint);
Config read_voice_config(const GraphSource& graphs);
// A graph as Piper exports it, with its noise as a last input, so that a seed decides what it says.
std::unique_ptr<Session> load_published_graph(const fs::path& file, const Engine& engine);

constexpr const char* kUnstatedLicense = "see the voice's MODEL_CARD";
// What the voice's model card gives as the licence of its recordings; empty if there is no card, or it does not say.
std::string license_in_folder(const fs::path& folder);

}  // namespace voxport::piper
