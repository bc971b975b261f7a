// What a model is for, by its name.
#pragma once

#include "api/models.h"
#include "models/tasks/task.h"

namespace voxport {

// Downloads whatever it must, but converts nothing.
const Task& task_of(const ModelRequest& model, const RunOptions& options, Monitor& monitor);
const Task& task_of(const ModelSource& source);

}  // namespace voxport
