// The cache of tuned builds. It can always be thrown away, and processes may share it.
#pragma once

#include <functional>

#include "base/monitor.h"
#include "bundle/source.h"
#include "formats/format.h"
#include "models/family.h"

namespace voxport {

// How an engine's tuned builds are made.
struct TunedRecipe {
  TunedRecipe(const Engine& engine, Precision precision);

  const Format& format;
  WriteOptions options;
  LayoutRequest layout;
};

// Calls `load` with the folder of the checkpoint's tuned build for `engine`, which is made first if it is missing or
// stale, and again if `load` throws on one that was there. The folder may be replaced once `load` returns.
// Before one is made, `admit` may refuse the checkpoint's family by throwing.
void with_tuned_build(const ModelSource& source, Precision precision, const Engine& engine, Monitor& monitor,
                      const std::function<void(const fs::path& folder)>& load,
                      const std::function<void(const Family& family)>& admit = {});

}  // namespace voxport
