// Which of a folder's files are part of a model. Recordings, transcripts and the state of training are not.
#pragma once

#include "checkpoint/archive/file_set.h"
#include "checkpoint/fingerprint.h"

namespace voxport {

// Whether it is named like a config, a tokenizer or a front end's statistics. A family that reads a file of another
// name must add it here, or a change to that file goes unnoticed.
bool is_side_file_name(std::string_view name);

// A model keeps the voices that it speaks in in this folder, or in one file such as "voices-v1.0.bin".
constexpr std::string_view kVoicesFolder = "voices";
bool is_voice_file_name(std::string_view name);
bool is_voice_archive_name(std::string_view name);

// The side files of a folder, those that its configs name, its voices, and any tokenizer or codec in a subfolder.
NamedFiles side_files_in(const FileSet& folder);

}  // namespace voxport
