// The facade's results as JSON, for the command line and the C API alike. Each ends in a newline.
#pragma once

#include <span>

#include "api/conversion.h"
#include "pipeline/jobs/job.h"
#include "pipeline/jobs/recording_list.h"

namespace voxport {

std::string to_json(const Verification& verification);
std::string to_json(const Inspection& inspection);
std::string to_json(std::span<const CachedModel> models);

// In these a path can be opened again, even one that is not UTF-8: a stray byte is a lone surrogate, as in Python.
std::string to_json(std::span<const ManifestItem> recordings);
std::string to_json(const JobReport& report, std::span<const std::string> errors);
std::string to_json(const ModelSource& source, const Task& task, const RunOptions& options);

}  // namespace voxport
