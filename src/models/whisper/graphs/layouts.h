// Whisper's graphs as other runtimes want them. In each, the encoder gives what the decoder's cross-attention looks at.
#pragma once

#include "models/family.h"
#include "models/whisper/graphs/config.h"
#include "nn/weights.h"

namespace voxport::whisper {

// "<prefix>encoder" and "<prefix>decoder". The decoder takes and gives the whole cache of all layers.
std::vector<Graph> sherpa_graphs(const std::string& prefix, const Weights& w, const Settings& c);
// What that decoder keeps. Its files do not say so when another tool wrote them.
std::vector<State> sherpa_states();

// The encoder alone, which whisper.cpp runs in place of its own. `window` may only be the model's.
constexpr std::string_view kWhisperCppLayout = "whisper.cpp";
Layout whisper_cpp_layout(std::optional<int64_t> window, const Weights& w, const Settings& c);

}  // namespace voxport::whisper
