// Which of a folder's files are part of a model. Recordings, transcripts and the state of training are not.
#pragma once

#include "checkpoint/archive/file_set.h"
#include "checkpoint/fingerprint.h"

namespace voxport {

// Whether it is named like a config, a tokenizer or a front end's statistics. A family that reads a file of another
// name must add it here, or a change to that file goes unnoticed.
bool is_side_file_name(std::string_view name);

// The side files of a folder, those that its configs name, and any codec in a subfolder.
NamedFiles side_files_in(const FileSet& folder);

}  // namespace voxport
