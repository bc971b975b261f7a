// Loads the models that a server is to have, through the library's facade.
#pragma once

#include <span>

#include "api/models.h"
#include "server/service/models.h"

namespace voxport {

// A speaker vector, a recording or a saved voice, which requests can then ask for by name.
struct NamedVoice {
  std::string name;
  fs::path file;
};

// A model's id is the name that it was given by, or the last part of that if it is a path. Each voice goes to the
// models that take voice files, and the first becomes their usual one. A vocoder goes only to models that speak.
// A diarization model that is named is loaded now, and the default one when a request first asks for speakers.
ServedModels load_models(std::span<const ModelRequest> requests, std::span<const NamedVoice> voices,
                         const std::string& diarization_model, const RunOptions& options, Monitor& monitor);

}  // namespace voxport
