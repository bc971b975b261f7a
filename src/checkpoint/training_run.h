// The output folder of transformers' Trainer, which holds a folder for each save.
#pragma once

#include "base/monitor.h"
#include "checkpoint/archive/file_set.h"

namespace voxport {

// Its best save, or else its last; `monitor` is told which. None if the folder has weights of its own, or no saves.
std::optional<fs::path> choose_save(const FileSet& run, Monitor& monitor);

}  // namespace voxport
