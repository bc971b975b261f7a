// The options that choose a runtime and a device.
#pragma once

#include <array>

#include "base/options/table.h"
#include "engine/engine.h"

namespace voxport {

constexpr int kMostThreads = 1024;

// In the order of Compilation.
constexpr std::array<std::string_view, 3> kCompilationNames = {"from_files", "now", "later"};
inline std::string_view name_of(Compilation when) { return kCompilationNames.at(static_cast<size_t>(when)); }

const OptionTable<EngineOptions>& engine_options();

}  // namespace voxport
