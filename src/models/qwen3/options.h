// From what a user asks for, and the checkpoint's defaults, to how a script is read. Each throws a usage error for what
// this model cannot honour.
#pragma once

#include "models/qwen3/reading.h"

namespace voxport::qwen3 {

// `defaults` is generation_config.json, which may be absent.
Drawing choose_drawing(const SynthesisOptions& options, const Config& defaults);
LengthBounds choose_bounds(const SynthesisOptions& options, const Config& defaults);
// All but a voice that comes from a file.
Manner choose_manner(const SynthesisOptions& options, const Settings& c);

std::vector<std::string> preset_names(const Settings& c);

}  // namespace voxport::qwen3
