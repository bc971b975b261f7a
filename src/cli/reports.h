// The library's results as text for people.
#pragma once

#include <span>
#include <string>

#include "api/conversion.h"
#include "api/speech_to_text.h"
#include "base/profile.h"

namespace voxport {

// In aligned columns.
std::string text_table(const Table& rows);

// Each graph with the result of its check, what each precision made of the built-in sentence, the verdict, and how to
// load the files.
std::string export_report(const Manifest& manifest, const fs::path& folder);
std::string evaluation_report(const Evaluation& evaluation);
std::string evaluation_report(const SpeakerEvaluation& evaluation);

std::string inspection_report(const Inspection& inspection, bool list_tensors);

// The slowest stages first, each with its slowest operations.
std::string profile_report(const Profile& profile);

std::string cache_report(std::span<const CachedModel> models);

}  // namespace voxport
